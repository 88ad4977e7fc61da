"""Rollouts with a random policy on each kind of TorchRL env."""

from functools import partial
from typing import Any, ClassVar

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.skips import require_device, require_workers
from torchrl_asv_runtime.workload import DEVICES, Core, Workload, baseline, expect, per

from . import baselines
from .support import compat
from .support.compat import early
from .support.simulators import (
    BY_PARAMETER,
    CARTPOLE,
    PENDULUM,
    PONG,
    POOLED_CHEETAH,
    SIMULATORS,
    STACKED_PONG,
    WORKER_COUNTS,
    envpool_options,
    make_env,
    make_pixel_env,
    make_serial_env,
    verify_frames,
    verify_resets,
)

# Fewer steps than the shortest CartPole episode, and enough resets to time.
STEPS_WITHOUT_RESET = 7
RESETS = 3


class _Rollout(Workload):
    needs = BY_PARAMETER
    needs_extension = False

    def use(self, name: str, env: Any, seed: bool = True) -> None:
        self.name, self.env = name, env
        self.steps = SIMULATORS[name].steps_for(env.batch_size)
        self.options = early.rollout_options(env, partial(make_env, CARTPOLE))
        self.defer(env.close)
        if seed:
            env.set_seed(SEED)

    def rollout(self) -> Any:
        return self.env.rollout(self.steps, **self.options)

    def verify(self, frames: Any) -> int:
        count = verify_frames(self.name, frames, (*self.env.batch_size, self.steps))
        verify_resets(self.name, frames)
        return count


class Single(_Rollout):
    """One GymEnv. Its cost per step is under everything else that TorchRL does."""

    version = "1"
    since = "0.0.1a0"
    params = [[CARTPOLE, PENDULUM, PONG], DEVICES]
    param_names = ["env", "device"]

    def setup(self, name: str, device: str) -> None:
        require_device(device)
        self.use(name, make_env(name, device))
        self.prepare_steps()

    @baseline(baselines.Gymnasium)
    def time_rollout(self, *params: object) -> Any:
        return self.rollout()

    def time_step(self, *params: object) -> list[Any]:
        return [self.env.step(action) for action in self.actions]

    def verify_step(self, steps: list[Any]) -> int:
        frames = sum(verify_frames(self.name, step, ()) for step in steps)
        expect("steps", frames, STEPS_WITHOUT_RESET)
        self.prepare_steps()
        return frames

    def prepare_steps(self) -> None:
        """Resets and draws the actions, so that `time_step` times neither."""
        start = self.env.reset()
        self.actions = [
            early.with_random_action(self.env, start.clone()) for _ in range(STEPS_WITHOUT_RESET)
        ]

    @per("reset")
    def time_reset(self, *params: object) -> list[Any]:
        return [self.env.reset() for _ in range(RESETS)]

    def verify_reset(self, starts: list[Any]) -> int:
        expect("new episodes", sum(not start["done"].any() for start in starts), RESETS)
        return RESETS


class Transformed(_Rollout):
    """A GymEnv under the transforms that nearly every training script adds."""

    version = "1"
    since = "0.0.4a0"
    params = [[CARTPOLE, PONG]]
    param_names = ["env"]

    def setup(self, name: str) -> None:
        from torchrl.envs import Compose, TransformedEnv

        if name == PONG:
            self.use(name, make_pixel_env())
        else:
            chain = Compose(compat.find("StepCounter")(), compat.find("RewardSum")())
            self.use(name, TransformedEnv(make_env(name), chain))

    @baseline(baselines.Gymnasium)
    def time_rollout(self, *params: object) -> Any:
        return self.rollout()

    def verify(self, frames: Any) -> int:
        if self.name == PONG:
            expect("stacked frames", frames["next", "pixels"].shape, (self.steps, *STACKED_PONG))
            return self.steps
        # CartPole pays 1 a step, so the two transforms must agree.
        following = frames["next"]
        agree = (following["episode_reward"].flatten() == following["step_count"].flatten()).all()
        expect("the reward sum equals the step count", bool(agree), True)
        return super().verify(frames)


class Serial(_Rollout):
    """SerialEnv: the cost of batching, with no other process involved."""

    version = "1"
    since = "0.0.1a0"
    params = [[CARTPOLE, PONG], WORKER_COUNTS, DEVICES]
    param_names = ["env", "workers", "device"]

    def setup(self, name: str, workers: int, device: str) -> None:
        require_device(device)
        self.use(name, make_serial_env(name, workers, device))

    @baseline(baselines.SyncVector)
    def time_rollout(self, *params: object) -> Any:
        return self.rollout()


class Parallel(_Rollout):
    """ParallelEnv: one process an env, in step through shared memory."""

    version = "1"
    since = "0.0.1a0"
    params = [[CARTPOLE, PONG], WORKER_COUNTS, DEVICES]
    param_names = ["env", "workers", "device"]
    in_process = False

    def setup(self, name: str, workers: int, device: str) -> None:
        from torchrl.envs import ParallelEnv

        require_device(device)
        require_workers(workers)
        options = compat.options_for(ParallelEnv, num_threads=1)
        self.use(name, ParallelEnv(workers, partial(make_env, name, device), **options))

    @baseline(baselines.AsyncVector)
    def time_rollout(self, *params: object) -> Any:
        return self.rollout()


class MultiThreaded(_Rollout):
    """MultiThreadedEnv: EnvPool's C++ threads behind TorchRL's interface."""

    version = "1"
    since = "0.0.4b0"
    params = [[CARTPOLE, PONG, POOLED_CHEETAH], WORKER_COUNTS, DEVICES]
    param_names = ["env", "workers", "device"]
    needs = ("envpool",)
    # Its calls repeat exactly, but its time depends on the scheduler as a process pool's does.
    threshold = 0.1

    def setup(self, name: str, workers: int, device: str) -> None:
        require_device(device)
        options = envpool_options(name)
        env = compat.multithreaded_env(workers, name, create_env_kwargs=options, device=device)
        self.use(name, env, seed=False)

    @baseline(baselines.EnvPool)
    def time_rollout(self, *params: object) -> Any:
        return self.rollout()


class _Counting(Workload):
    """A rollout on envs of plain torch, whose own cost is next to nothing."""

    needs_extension = False
    core: ClassVar[Core] = False
    STEPS = 25

    def use(self, env: Any) -> None:
        self.env = env
        self.defer(env.close)

    def rollout(self) -> Any:
        return self.env.rollout(self.STEPS, break_when_any_done=False)

    def verify(self, frames: Any) -> int:
        from .support.native import verify_episodes

        return verify_episodes(frames, self.STEPS)


class Native(_Counting):
    """An env written for TorchRL, with no Gymnasium beneath it: the cost of EnvBase itself."""

    version = "1"
    params = [["flat", "nested", "non-tensor"]]
    param_names = ["observations"]
    core = {"observations": ["nested"]}

    def setup(self, observations: str) -> None:
        from .support.native import CountingEnv

        self.use(CountingEnv(observations))
        self.has_text = observations == "non-tensor"

    def time_rollout(self, observations: str) -> Any:
        return self.rollout()

    def verify(self, frames: Any) -> int:
        if self.has_text:
            expect("the text of the third step", frames[2]["next"].get_non_tensor("text"), "step 3")
        return super().verify(frames)


class PartialResets(_Counting):
    """Four envs whose episodes end at different steps, so that most steps reset only some."""

    version = "1"
    params = [["one env", "SerialEnv"]]
    param_names = ["batched_by"]

    LENGTHS = [2, 3, 5, 7]

    def setup(self, batched_by: str) -> None:
        from torchrl.envs import SerialEnv

        from .support.native import CountingEnv

        if batched_by == "SerialEnv":
            each = [{"lengths": length} for length in self.LENGTHS]
            self.use(SerialEnv(len(each), CountingEnv, create_env_kwargs=each))
        else:
            self.use(CountingEnv(lengths=self.LENGTHS))

    def time_rollout(self, batched_by: str) -> Any:
        return self.rollout()


class LazilyStacked(_Counting):
    """A SerialEnv of two envs whose observations differ in shape, and so are stacked lazily."""

    version = "1"

    FEATURES = [4, 6]

    def setup(self) -> None:
        from torchrl.envs import SerialEnv

        from .support.native import CountingEnv

        self.use(SerialEnv(2, [partial(CountingEnv, features=n) for n in self.FEATURES]))

    def time_rollout(self) -> Any:
        return self.env.rollout(self.STEPS, break_when_any_done=False, return_contiguous=False)

    def verify(self, frames: Any) -> int:
        rows = [row.contiguous() for row in frames.unbind(0)]
        expect("features", [row["observation"].shape[-1] for row in rows], self.FEATURES)
        return sum(map(super().verify, rows))


class Unbuffered(_Counting):
    """ParallelEnv with no shared buffers, as varying shapes need: each step goes through a pipe."""

    version = "1"
    since = "0.5.0"
    in_process = False

    def setup(self) -> None:
        from torchrl.envs import ParallelEnv

        from .support.native import CountingEnv

        compat.require_option(ParallelEnv, "use_buffers")
        require_workers(2)
        self.use(ParallelEnv(2, CountingEnv, use_buffers=False, num_threads=1))

    def time_rollout(self) -> Any:
        return self.rollout()


class AsyncPool(_Counting):
    """AsyncEnvPool with two envs, stepped together."""

    version = "1"
    since = "0.8.0"
    params = [["threading", "multiprocessing"]]
    param_names = ["backend"]
    in_process = False

    def setup(self, backend: str) -> None:
        pool = compat.find("envs:AsyncEnvPool")
        from .support.native import CountingEnv

        require_workers(2 if backend == "multiprocessing" else 0)
        self.use(pool([CountingEnv] * 2, backend=backend))

    def time_rollout(self, backend: str) -> Any:
        return self.rollout()
