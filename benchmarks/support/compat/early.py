"""The envs of TorchRL before 0.1.1: legacy gym, other keys, and rollouts that don't reset.

Up to 0.0.3 there is no StepCounter, and up to 0.0.4a0 no MultiThreadedEnv. In 0.0.4b0 and 0.0.4 the
transformed env fails its check, since RewardSum carries the last reward into the next episode.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from torchrl_asv_runtime.skips import Skip

# Longer than a random policy keeps CartPole up.
PROBE_STEPS = 200


def legacy_gym_env(library: Any, name: str, **options: object) -> Any:
    """Returns an env of a TorchRL that can't be pointed at gymnasium."""
    import gym

    if name not in gym.envs.registry:
        raise Skip(f"this TorchRL takes its envs from legacy gym, which has no {name}")
    if _expects_the_old_step(library):
        return library.GymWrapper(_with_the_old_step(name), **options)
    return library.GymEnv(name, **options)


def following(frames: Any, key: str) -> Any:
    """Returns what a step gave under a key, or None. It has not always been under "next"."""
    keys = set(frames.keys())
    if "next" in keys and (value := frames["next"].get(key, None)) is not None:
        return value
    if key in ("reward", "done"):
        # Today's frames have a "done" of their own too, so only an old one may stand in.
        return frames[key] if "reward" in keys and key in keys else None
    return frames.get(f"next_{key}", None)


def require_truncation(frames: Any) -> None:
    """Skips if no episode has ended, on a TorchRL whose frames have no place for truncation."""
    if "reward" in set(frames.keys()) and not following(frames, "done").any():
        raise Skip("this TorchRL ignores gym's truncation, so these episodes never end")


def with_random_action(env: Any, start: Any) -> Any:
    if hasattr(type(env), "rand_action"):
        return env.rand_action(start)
    return start.set("action", env.action_spec.rand())


def rollout_options(env: Any, make_cartpole: Callable[[], Any]) -> dict[str, Any]:
    """Returns what makes a rollout go on across the ends of episodes."""
    options: dict[str, Any] = {"break_when_any_done": False}
    # Rollouts learned it before envs got `rand_action`, so most versions are spared the probe.
    if not hasattr(type(env), "rand_action") and not _rollout_resets(make_cartpole()):
        resetter = _Resetter(env)
        options |= {"policy": resetter.act, "callback": resetter.reset_where_done}
    return options


class _Resetter:
    """A random policy that keeps the last step, since a callback is not told who is done."""

    def __init__(self, env: Any) -> None:
        self._spec = env.action_spec
        # A batch's spec came to include the batch size.
        self._shape = env.batch_size if len(self._spec.shape) < 2 else ()

    def act(self, state: Any) -> Any:
        self._step = state
        return state.set("action", self._spec.rand(self._shape))

    def reset_where_done(self, env: Any, state: Any) -> None:
        done = self._step.get("done")
        if done.any():
            chosen = None
            if env.batch_size:
                chosen = state.select().set("reset_workers", done).set("_reset", done.squeeze(-1))
            start = env.reset(chosen).get("observation")
            state.set("observation", start.where(done, state.get("observation")))


def _rollout_resets(cartpole: Any) -> bool:
    """Probes whether a rollout begins a new episode. Else the pole stays down, or a step fails."""
    with contextlib.closing(cartpole), contextlib.suppress(AssertionError, RuntimeError):
        done = following(cartpole.rollout(PROBE_STEPS, break_when_any_done=False), "done")
        return bool((done[:-1] & ~done[1:]).any())
    return False


@functools.cache
def _expects_the_old_step(library: Any) -> bool:
    """Probes whether TorchRL fails on gym 0.26's `reset`, and works with the one before it."""
    try:
        library.GymEnv("CartPole-v1").close()
    except Exception:
        library.GymWrapper(_with_the_old_step("CartPole-v1")).close()
        return True
    return False


def _with_the_old_step(name: str) -> Any:
    import gym

    class OldStep(gym.Wrapper):
        def reset(self, **options: Any) -> Any:
            return self.env.reset(**options)[0]

        def step(self, action: Any) -> Any:
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward, terminated or truncated, info

    return OldStep(gym.make(name, disable_env_checker=True))
