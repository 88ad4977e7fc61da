"""Sampling several agents at once. A frame is one step of one env, with all its agents."""

from functools import cached_property
from typing import Any

from torchrl_asv_runtime.skips import require_device, require_memory
from torchrl_asv_runtime.workload import DEVICES, expect, per, split

from .support import compat
from .support.collecting import Collecting

NETWORKS = ["mlp", "lstm"]
IN_PARTS = split("env", "policy", rest="data")


class Vmas(Collecting):
    """100 steps of a vectorized simulator: the cost per step is shared by all of its envs."""

    version = "1"
    needs_extension = False
    params = [[1, 10, 100, 1000, 30_000], DEVICES]
    param_names = ["envs", "device"]
    needs = ("vmas",)
    warmup_bursts = 1
    timeout = 900

    def setup(self, envs: int, device: str) -> None:
        from .support import actors, agents

        require_device(device)
        require_memory(envs * 180_000, device=device)
        self.shape = (envs, agents.STEPS, agents.SCENARIO_AGENTS)
        options = {**agents.SCENARIO_OPTIONS, "num_envs": envs, "device": device}
        env = compat.find("VmasEnv")(agents.SCENARIO, **options)
        sizes = agents.SCENARIO_FEATURES, agents.SCENARIO_ACTIONS
        actor = actors.mlp_actor(("agents", "observation"), *sizes, env.action_key).to(device)
        self.start("Collector", env, actor, envs * agents.STEPS, device)

    def time_collect(self, *params: object) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        expect("actions", batch["agents", "action"].shape, self.shape)
        expect("episodes ended", int(batch["next", "done"].sum()), self.shape[0])
        return int(batch.numel())


class Policy(Collecting):
    """Where sampling time goes with wide observations: env, policy or data handling. Then PPO."""

    version = "1"
    needs_extension = False
    params = [NETWORKS]
    param_names = ["network"]

    def setup(self, network: str) -> None:
        from .support import actors, agents

        simulator = agents.marked_simulator(self.sections)
        self.learner = actors.Learner(recurrent=network == "lstm")
        env, actor = self.learner.adapt(actors.NoiseEnv(simulator)), self.learner.actor
        actor.forward = self.sections.wrap("policy", actor.forward)
        self.start("Collector", env, actor, agents.ENVS * agents.AGENTS * agents.STEPS)

    @IN_PARTS
    def time_collect(self, *params: object) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        from .support.agents import AGENTS, ENVS, FEATURES, STEPS

        expect("observations", batch["observation"].shape, (ENVS * AGENTS, STEPS, FEATURES))
        paid = batch["next", "reward"].squeeze(-1)
        expect("the simulator got the policy's actions", paid.equal(batch["action"].float()), True)
        return ENVS * STEPS

    @cached_property
    def training_batch(self) -> Any:
        # The second batch holds the end of an episode and the start of the next.
        batch = self.take(2)[-1].clone()
        self.learner.prepare_updates()
        return batch

    @per("update")
    def time_update(self, *params: object) -> Any:
        return self.learner.update(self.training_batch)

    def verify_update(self, loss: Any) -> int:
        expect("the loss is finite", bool(loss.isfinite()), True)
        expect("every weight has a gradient", self.learner.has_gradients(), True)
        return 1
