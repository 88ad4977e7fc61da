"""The frames of envs.py without TorchRL: what the simulators cost by themselves."""

from functools import partial
from typing import Any

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.skips import require_workers
from torchrl_asv_runtime.workload import Workload, expect

from .support.simulators import (
    BY_PARAMETER,
    CARTPOLE,
    PENDULUM,
    PONG,
    POOLED_CHEETAH,
    SIMULATORS,
    WORKER_COUNTS,
    envpool_options,
    make_gymnasium_env,
)


class _Raw(Workload):
    uses_torchrl = False
    needs = BY_PARAMETER

    def use(self, name: str, env: Any, batch: tuple[int, ...] = ()) -> None:
        self.simulator, self.env, self.batch = SIMULATORS[name], env, batch
        self.steps = self.simulator.steps_for(batch)
        self.defer(env.close)

    def use_gymnasium(self, name: str, env: Any, batch: tuple[int, ...] = ()) -> None:
        self.use(name, env, batch)
        env.reset(seed=SEED)
        env.action_space.seed(SEED)

    def step_vector_env(self) -> list[Any]:
        """Steps a vector env, which resets by itself when an episode ends."""
        self.env.reset()
        sample = self.env.action_space.sample
        return [self.env.step(sample())[0] for _ in range(self.steps)]

    def verify(self, observations: list[Any]) -> int:
        expect("steps", len(observations), self.steps)
        for key, shape in self.simulator.observations.items():
            last = observations[-1][key] if isinstance(observations[-1], dict) else observations[-1]
            expect(f"shape of {key}", sorted(last.shape), sorted(self.batch + shape))
        return len(observations) * max(self.batch, default=1)


class Gymnasium(_Raw):
    """A plain Gymnasium loop: the floor for a single env."""

    version = "1"
    params = [[CARTPOLE, PENDULUM, PONG]]
    param_names = ["env"]

    def setup(self, name: str) -> None:
        self.use_gymnasium(name, make_gymnasium_env(name))

    def time_loop(self, name: str) -> list[Any]:
        env, observations = self.env, []
        env.reset()
        for _ in range(self.steps):
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            observations.append(observation)
            if terminated or truncated:
                env.reset()
        return observations


class SyncVector(_Raw):
    """Gymnasium's SyncVectorEnv: the floor for SerialEnv."""

    version = "1"
    params = [[CARTPOLE, PONG], WORKER_COUNTS]
    param_names = ["env", "workers"]

    def setup(self, name: str, workers: int) -> None:
        from gymnasium.vector import SyncVectorEnv

        env = SyncVectorEnv([partial(make_gymnasium_env, name)] * workers)
        self.use_gymnasium(name, env, (workers,))

    def time_loop(self, *params: object) -> list[Any]:
        return self.step_vector_env()


class AsyncVector(_Raw):
    """Gymnasium's AsyncVectorEnv: the floor for ParallelEnv."""

    version = "1"
    params = [[CARTPOLE, PONG], WORKER_COUNTS]
    param_names = ["env", "workers"]
    in_process = False

    def setup(self, name: str, workers: int) -> None:
        from gymnasium.vector import AsyncVectorEnv

        require_workers(workers)
        env = AsyncVectorEnv([partial(make_gymnasium_env, name)] * workers, context="spawn")
        self.use_gymnasium(name, env, (workers,))

    def time_loop(self, *params: object) -> list[Any]:
        return self.step_vector_env()


class EnvPool(_Raw):
    """EnvPool by itself: the floor for MultiThreadedEnv."""

    version = "1"
    params = [[CARTPOLE, PONG, POOLED_CHEETAH], WORKER_COUNTS]
    param_names = ["env", "workers"]
    needs = ("envpool",)

    def setup(self, name: str, workers: int) -> None:
        import envpool
        import numpy as np

        task = name.removeprefix("ALE/")
        env = envpool.make_gymnasium(task, num_envs=workers, **envpool_options(name))
        self.use(name, env, (workers,))
        # A pool's action space describes one env, and sampling it for each would cost the most.
        space, generator = env.action_space, np.random.default_rng(SEED)
        if space.shape:
            self.sample = partial(generator.uniform, -1, 1, (workers, *space.shape))
        else:
            self.sample = partial(generator.integers, space.n, size=workers)

    def time_loop(self, *params: object) -> list[Any]:
        self.env.reset()
        return [self.env.step(self.sample())[0] for _ in range(self.steps)]
