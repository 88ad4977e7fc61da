"""RLlib's sampler beside TorchRL's, on the same work. It needs TORCHRL_ASV_STACK=peers."""

from collections.abc import Callable
from typing import Any

from torchrl_asv_runtime.skips import require_rllib
from torchrl_asv_runtime.workload import Workload

from . import multiagent
from .support.collecting import Collecting
from .support.simulators import CARTPOLE, make_env, verify_frames

LIBRARIES = ["torchrl", "rllib"]


class _Beside(Workload):
    # RLlib's metrics read the clock, so its calls don't repeat exactly.
    in_process = False
    warmup_bursts = 1
    collect: Callable[[], Any]

    def use_torchrl(self, workload: Any, *params: object) -> None:
        workload.sections = self.sections
        self.defer(workload.teardown)
        workload.setup(*params)
        self.collect, self.verify = lambda: next(workload.batches), workload.verify

    def use_rllib(self, sampler: Any) -> None:
        self.defer(sampler.close)
        self.collect, self.verify = sampler.collect, sampler.verify


class Vmas(_Beside):
    """The work of multiagent.Vmas: how each library scales with the number of envs."""

    version = "1"
    needs_extension = False
    # RLlib's time grows with each env, and one burst of 30,000 would take many minutes.
    params = [LIBRARIES, [1, 10, 100, 1000]]
    param_names = ["library", "envs"]
    needs = ("vmas",)
    timeout = 1200

    def setup(self, library: str, envs: int) -> None:
        require_rllib()
        if library == "torchrl":
            self.use_torchrl(multiagent.Vmas(), envs, "cpu")
        else:
            from .support import agents, rllib

            simulator = rllib.VmasSimulator(envs)
            self.use_rllib(rllib.vectorized_sampler(simulator, agents.SCENARIO_ACTIONS))

    def time_collect(self, *params: object) -> Any:
        return self.collect()


class Policy(_Beside):
    """The work of multiagent.Policy: where each library's sampling time goes."""

    version = "1"
    needs_extension = False
    params = [LIBRARIES, multiagent.NETWORKS]
    param_names = ["library", "network"]

    def setup(self, library: str, network: str) -> None:
        require_rllib()
        if library == "torchrl":
            self.use_torchrl(multiagent.Policy(), network)
        else:
            from .support import agents, rllib

            options = {"recurrent": network == "lstm", "rows_a_frame": agents.AGENTS}
            simulator = agents.marked_simulator(self.sections)
            sampler = rllib.vectorized_sampler(simulator, agents.ACTIONS, **options)
            sampler.mark_policy(self.sections)
            self.use_rllib(sampler)

    @multiagent.IN_PARTS
    def time_collect(self, *params: object) -> Any:
        return self.collect()


class _TorchRLOnCartPole(Collecting):
    def setup(self) -> None:
        from .support import actors, agents

        env = make_env(CARTPOLE, categorical_action_encoding=True)
        self.start("Collector", env, actors.mlp_actor("observation", 4, 2), agents.STEPS)

    def verify(self, batch: Any) -> int:
        from .support.agents import STEPS

        return verify_frames(CARTPOLE, batch, (STEPS,))


class CartPole(_Beside):
    """One CartPole and a small MLP: each library's fixed cost per step."""

    version = "1"
    needs_extension = False
    params = [LIBRARIES]
    param_names = ["library"]

    def setup(self, library: str) -> None:
        require_rllib()
        if library == "torchrl":
            self.use_torchrl(_TorchRLOnCartPole())
        else:
            from .support.rllib import Sampler

            self.use_rllib(Sampler(CARTPOLE, rows=1, actions=2))

    def time_collect(self, *params: object) -> Any:
        return self.collect()
