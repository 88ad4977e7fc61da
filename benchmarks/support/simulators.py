"""The simulators, set up to produce the same frames in TorchRL, Gymnasium and EnvPool."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.workload import Needs, expect

from . import compat
from .compat.early import following, require_truncation

CARTPOLE, PENDULUM, PONG = "CartPole-v1", "Pendulum-v1", "ALE/Pong-v5"
CHEETAH, POOLED_CHEETAH = "cheetah-run", "CheetahRun-v1"
CHEETAH_STEP_LIMIT = 50
CARTPOLE_START_BOUND, CARTPOLE_FALLEN_ANGLE = 0.0501, 0.2095
WORKER_COUNTS = [1, 2, 4, 8, 16]
STACKED_PONG = (4, 210, 160)
SLEEP_SECONDS = 0.045
# For a workload's `needs`, where a parameter chooses the simulator.
BY_PARAMETER: Needs = ((PONG, "ale-py"), (CHEETAH, "dm-control"))


@dataclass(frozen=True)
class Simulator:
    # The length of one env's rollout, and that of a batch's. Short bursts pair better: on 2 cores,
    # ParallelEnv's ratios scatter three times as much with 100 steps as with 25.
    steps: int
    batch_steps: int
    # The shape of each observation in a frame.
    observations: dict[str, tuple[int, ...]]
    envpool_options: dict[str, object] = field(default_factory=dict)

    def steps_for(self, batch_size: tuple[int, ...]) -> int:
        return self.batch_steps if batch_size else self.steps


_CHEETAH = Simulator(50, 50, {"position": (8,), "velocity": (9,)})
SIMULATORS = {
    CARTPOLE: Simulator(100, 25, {"observation": (4,)}),
    # An episode is cut off after 200 steps.
    PENDULUM: Simulator(210, 210, {"observation": (3,)}),
    PONG: Simulator(
        50,
        50,
        {"observation": (210, 160, 3)},
        # EnvPool's default is a stack of four small grey frames, after up to 30 idle ones.
        envpool_options={
            "img_height": 210,
            "img_width": 160,
            "gray_scale": False,
            "stack_num": 1,
            "noop_max": 1,
            "use_fire_reset": False,
            "repeat_action_probability": 0.25,
        },
    ),
    CHEETAH: _CHEETAH,
    POOLED_CHEETAH: _CHEETAH,
}


def make_env(name: str, device: str = "cpu", **gym_options: object) -> Any:
    """Returns a TorchRL env. Workers call this too, so it imports all that it needs."""
    if name == CHEETAH:
        from torchrl.envs import TransformedEnv

        counter = compat.find("StepCounter")(CHEETAH_STEP_LIMIT)
        env = compat.find("DMControlEnv")("cheetah", "run", device=device)
        return TransformedEnv(env, counter)
    _register_atari(name)
    return compat.gym_env(name, device=device, **gym_options)


def make_seeded_env(name: str, index: int) -> Any:
    env = make_env(name)
    env.set_seed(SEED + index)
    return env


def make_serial_env(name: str, envs: int, device: str = "cpu") -> Any:
    from torchrl.envs import SerialEnv

    return SerialEnv(envs, partial(make_env, name, device))


def make_sleeping_env() -> Any:
    """Returns a CartPole env that sleeps at every step, as a slow simulator waits."""
    import gymnasium

    class Sleeping(gymnasium.Wrapper):
        def step(self, action: Any) -> Any:
            time.sleep(SLEEP_SECONDS)
            return self.env.step(action)

    with compat.gymnasium_backend():
        return compat.find("GymWrapper")(Sleeping(make_gymnasium_env(CARTPOLE)))


def make_pixel_env() -> Any:
    """Returns Pong under the usual Atari chain, less Resize, which needs torchvision."""
    from torchrl import envs

    env = make_env(PONG, from_pixels=True)
    chain = envs.Compose(
        envs.ToTensorImage(in_keys=["pixels"]),
        envs.GrayScale(in_keys=["pixels"]),
        envs.CatFrames(N=4, dim=-3, in_keys=["pixels"]),
        envs.RewardClipping(-1, 1),
        envs.StepCounter(),
    )
    return envs.TransformedEnv(env, chain)


def make_gymnasium_env(name: str) -> Any:
    import gymnasium

    _register_atari(name)
    return gymnasium.make(name)


def envpool_options(name: str) -> dict[str, object]:
    # A pool takes its seed only when it is made.
    return {"seed": SEED, **SIMULATORS[name].envpool_options}


def verify_frames(name: str, frames: Any, batch_size: tuple[int, ...]) -> int:
    """Check a tensordict of transitions, and return how many it holds."""
    expect("batch size", tuple(frames.batch_size), batch_size)
    expect("rewards", following(frames, "reward").numel(), frames.numel())
    for key, shape in SIMULATORS[name].observations.items():
        observation = following(frames, key)
        if observation is None:
            observation = following(frames, "pixels")
        # Sorted, because EnvPool puts the colour channels first.
        expect(f"shape of {key}", sorted(observation.shape[len(batch_size) :]), sorted(shape))
    return int(frames.numel())


def verify_resets(name: str, frames: Any) -> None:
    """Check that a rollout went on from a new episode wherever one ended."""
    ended = following(frames, "done").reshape(frames.batch_size)[..., :-1]
    if name == PENDULUM:
        require_truncation(frames)
        expect("episodes ended", bool(ended.any()), True)
    if name == CARTPOLE:
        # Newer versions of MultiThreadedEnv leave the reset to EnvPool, which spends a step on it.
        now, later = (
            (observation[..., 1:, :][ended].abs() <= CARTPOLE_START_BOUND).all(-1)
            for observation in (frames["observation"], following(frames, "observation"))
        )
        expect("the pole is upright after a reset", bool((now | later).all()), True)


def _register_atari(name: str) -> None:
    if name == PONG:
        import ale_py  # noqa: F401
