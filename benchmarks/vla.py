"""Vision-language-action policies, which act and learn in chunks of four actions."""

from typing import Any

from torchrl_asv_runtime.workload import Workload, expect, per

from .support import compat

ACTIONS, CHUNK, BINS = 4, 4, 256
CHUNK_KEY, TOKENS_KEY = ("vla_action", "chunk"), ("vla_action", "tokens")
# Of the actions in a data set, which a policy sees standardized.
MEAN, DEVIATION = 0.1, 0.5


class _OnRobot(Workload):
    """On TorchRL's toy robot, whose state repeats the action that it has just taken."""

    needs_extension = False
    core = False

    def make_robot(self, *transforms: Any) -> Any:
        from torchrl.envs import Compose, TransformedEnv

        robot = compat.find("envs:ToyVLAEnv")(ACTIONS, batch_size=[2], seed=0)
        env = TransformedEnv(robot, Compose(*transforms))
        self.defer(env.close)
        return env

    def make_policy(self, **options: object) -> Any:
        kind = compat.find("modules.vla:TinyVLA")
        return kind(action_dim=ACTIONS, chunk_size=CHUNK, hidden_dim=32, **options)

    def make_tokenizer(self) -> Any:
        return compat.find("data.vla:UniformActionTokenizer")(BINS, low=-1.0, high=1.0)

    def make_scaling(self, **options: object) -> Any:
        kind = compat.find("envs.transforms:ActionScaling")
        return kind(loc=MEAN, scale=DEVIATION, **options)


class Acting(_OnRobot):
    """A rollout in which the policy's wrapper deals out each chunk, or the env takes it whole."""

    version = "1"
    since = "0.14.0"
    params = [["step by step", "whole chunks", "tokens"]]
    param_names = ["actions"]

    STEPS = 16

    def setup(self, actions: str) -> None:
        from torchrl import envs, modules

        self.tokenizer = self.make_tokenizer()
        self.policy = self.make_policy(
            action_head="tokens" if actions == "tokens" else "continuous"
        )
        if actions == "step by step":
            self.env = self.make_robot(self.make_scaling(), envs.InitTracker())
            self.policy = modules.MultiStepActorWrapper(self.policy, CHUNK)
        elif actions == "whole chunks":
            self.env = self.make_robot(self.make_scaling(), envs.MultiAction.from_vla())
        else:
            decoding = envs.transforms.ActionTokenizerTransform(self.tokenizer)
            chunks = envs.MultiAction(action_key=TOKENS_KEY, chunk_key=TOKENS_KEY)
            self.env = self.make_robot(decoding, chunks)
        self.way = actions

    def time_rollout(self, actions: str) -> Any:
        import torch

        with torch.no_grad():
            steps = self.STEPS if actions == "step by step" else self.STEPS // CHUNK
            return self.env.rollout(steps, self.policy)

    def verify(self, frames: Any) -> int:
        if self.way == "tokens":
            meant = self.tokenizer.decode(frames[TOKENS_KEY][:, :, -1])
        elif self.way == "whole chunks":
            meant = frames[CHUNK_KEY][:, :, -1] * DEVIATION + MEAN
        else:
            meant = frames[CHUNK_KEY][:, ::CHUNK].flatten(1, 2) * DEVIATION + MEAN
        taken = frames["next", "observation", "state"][..., :ACTIONS]
        expect("the robot did as the policy meant", taken.allclose(meant, atol=1e-5), True)
        return len(frames) * self.STEPS


class Imitation(_OnRobot):
    """A gradient from demonstrations, whose actions the buffer scales, chunks and tokenizes."""

    version = "1"
    since = "0.14.0"

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage, ReplayBuffer
        from torchrl.envs import Compose, transforms

        self.tokenizer, self.policy = self.make_tokenizer(), self.make_policy(action_head="tokens")
        targets = Compose(
            self.make_scaling(in_keys_inv=[], in_keys=["action"], out_keys=["scaled"]),
            transforms.ActionChunkTransform(CHUNK, action_key="scaled"),
            transforms.ActionTokenizerTransform(self.tokenizer, in_key=CHUNK_KEY),
        )
        self.buffer = ReplayBuffer(storage=LazyTensorStorage(2), transform=targets, batch_size=2)
        self.buffer.extend(self.make_robot().rollout(16))

    @per("batch")
    def time_pass(self) -> tuple[Any, Any]:
        batch = self.buffer.sample()
        frames = batch.reshape(-1)
        loss = -self.policy.get_dist(frames).log_prob(frames[TOKENS_KEY]).mean()
        loss.backward()
        return batch, loss

    def verify(self, output: tuple[Any, Any]) -> int:
        from .support.networks import verify_gradients

        batch, loss = output
        verify_gradients(loss, self.policy)
        first = self.tokenizer.encode((batch["action"][:, :CHUNK] - MEAN) / DEVIATION)
        expect("the targets are the next actions", batch[TOKENS_KEY][:, 0].equal(first), True)
        return 1
