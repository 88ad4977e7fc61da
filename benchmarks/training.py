"""Whole training loops on Pendulum. A frame's time includes its share of the learning."""

from typing import Any

from torchrl_asv_runtime.skips import require_device
from torchrl_asv_runtime.workload import DEVICES, expect, split

from .support import compat
from .support.collecting import Collecting, OneBatch
from .support.simulators import PENDULUM, make_env

IN_PARTS = split("collecting", "buffer", "loss", "optimizer")
FEATURES, ACTIONS = 3, 1


class _Loop(Collecting):
    params = [DEVICES]
    param_names = ["device"]
    needs_extension = False
    warmup_bursts = 1

    def prepare(self, actor: Any, loss: Any, buffer: Any, frames: int, device: str) -> None:
        import torch

        from .support import networks

        self.start("Collector", make_env(PENDULUM), actor, frames, device)
        self.loss = compat.loss_on(device, loss)
        self.optimizer = torch.optim.Adam(loss.parameters(), lr=1e-4)
        self.weights = self.copy_weights()

        def backward(batch: Any) -> Any:
            (total := networks.total(loss(batch))).backward()
            return total.detach()

        def finished(section: str, function: Any) -> Any:
            """Marks a section, and keeps in it the work that it has queued on a GPU."""

            def and_wait(*args: object) -> Any:
                result = function(*args)
                torch.cuda.synchronize()
                return result

            return self.sections.wrap(section, and_wait if device == "cuda" else function)

        self.in_section = finished
        self.collect = finished("collecting", lambda: next(self.batches))
        self.store, self.sample = (
            finished("buffer", buffer.extend),
            finished("buffer", buffer.sample),
        )
        self.backward, self.descend = finished("loss", backward), finished("optimizer", self.step)

    def step(self) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()

    def learn(self, updates: int) -> list[Any]:
        losses = []
        for _ in range(updates):
            losses.append(self.backward(self.sample()))
            self.descend()
        return losses

    def copy_weights(self) -> list[Any]:
        return [w.detach().clone() for w in self.loss.parameters() if w.requires_grad]

    def verify(self, output: tuple[Any, list[Any]]) -> int:
        frames, losses = output
        expect("the losses are finite", all(loss.isfinite() for loss in losses), True)
        self.verify_learning()
        return int(frames.numel())

    def verify_learning(self) -> None:
        before, self.weights = self.weights, self.copy_weights()
        unmoved = sum(old.equal(new) for old, new in zip(before, self.weights, strict=True))
        expect("weights that did not move", unmoved, 0)
        expect("the weights are finite", all(w.isfinite().all() for w in self.weights), True)


def _buffer(capacity: int, batch_size: int, device: str, **options: object) -> Any:
    from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer

    storage = LazyTensorStorage(capacity, device=device)
    return TensorDictReplayBuffer(storage=storage, batch_size=batch_size, **options)


class PPO(_Loop):
    """Collect 128 frames, estimate advantages, and learn for four epochs of two minibatches."""

    version = "1"
    core = False

    FRAMES, MINIBATCH, UPDATES = 128, 64, 8

    def setup(self, device: str) -> None:
        from torchrl.objectives import ClipPPOLoss
        from torchrl.objectives.value import GAE

        from .support import networks

        require_device(device)
        actor = networks.gaussian_actor(FEATURES, ACTIONS).to(device)
        critic = networks.state_value(FEATURES).to(device)
        sampler = compat.find("data.replay_buffers:SamplerWithoutReplacement")()
        buffer = _buffer(self.FRAMES, self.MINIBATCH, device, sampler=sampler)
        self.prepare(actor, ClipPPOLoss(actor, critic), buffer, self.FRAMES, device)
        estimator = GAE(gamma=0.99, lmbda=0.95, value_network=critic).to(device)
        self.estimate = self.in_section("loss", lambda frames: estimator(frames).detach())

    @IN_PARTS
    def time_loop(self, device: str) -> tuple[Any, list[Any]]:
        self.store(self.estimate(frames := self.collect()))
        return frames, self.learn(self.UPDATES)


class _SAC(_Loop):
    FRAMES, UPDATES = 32, 4

    def setup(self, device: str) -> None:
        from torchrl.objectives import SACLoss, SoftUpdate

        from .support import networks

        require_device(device)
        actor = networks.gaussian_actor(FEATURES, ACTIONS).to(device)
        loss = SACLoss(actor, networks.action_value(FEATURES, ACTIONS).to(device))
        self.buffer = _buffer(10_000, networks.BATCH_SIZE, device)
        self.prepare(actor, loss, self.buffer, self.FRAMES, device)
        self.targets = SoftUpdate(loss, eps=0.995)


class SAC(_SAC):
    """Collect 32 frames into a buffer, and learn from four batches of 256."""

    version = "1"
    core = False

    def step(self) -> None:
        super().step()
        self.targets.step()

    @IN_PARTS
    def time_loop(self, device: str) -> tuple[Any, list[Any]]:
        self.store(frames := self.collect())
        return frames, self.learn(self.UPDATES)


class Trainer(_SAC):
    """SAC under TorchRL's Trainer, whose hooks fill the buffer, sample and move the targets."""

    version = "1"
    core = False

    def setup(self, device: str) -> None:
        from torchrl import trainers

        super().setup(device)
        self.trainer = trainers.Trainer(
            collector=OneBatch(self.collector, self.batches),
            total_frames=2**62,
            frame_skip=1,
            optim_steps_per_batch=self.UPDATES,
            loss_module=self.loss,
            optimizer=self.optimizer,
            progress_bar=False,
        )
        trainers.ReplayBufferTrainer(self.buffer, flatten_tensordicts=False).register(self.trainer)
        self.trainer.register_op("post_optim", self.targets.step)

    def time_train(self, device: str) -> int:
        before = self.trainer.collected_frames
        self.trainer.train()
        return int(self.trainer.collected_frames - before)

    def verify_train(self, frames: int) -> int:
        expect("frames", frames, self.FRAMES)
        self.verify_learning()
        return frames
