"""An env in plain torch that costs almost nothing. Import this inside `setup`: it imports torch."""

import time
from typing import Any

import torch
from tensordict import TensorDict
from torchrl.envs import EnvBase

from torchrl_asv_runtime.workload import expect

from . import compat

compat.require_done_keys()

FEATURES, ACTIONS, EPISODE_STEPS, REWARD = 8, 2, 10, 2.0
SCREEN = (16, 16, 3)
# What a layout observes beside "observation": the shape and the type of each entry.
_EXTRAS: dict[str, dict[Any, tuple[tuple[int, ...], Any]]] = {
    "flat": {},
    "nested": {
        (limb, joint, reading): ((3,), torch.float32)
        for limb in ("left", "right")
        for joint in ("hip", "knee")
        for reading in ("angle", "speed")
    },
    "non-tensor": {},
    "two keys": {"position": ((3,), torch.float32)},
    "double": {"position": ((3,), torch.float64)},
    "pixels": {"pixels": (SCREEN, torch.uint8)},
    "image": {"pixels": (SCREEN[::-1], torch.float32)},
}


class CountingEnv(EnvBase):
    """Every observation is the number of steps in the episode so far, so a frame can be checked.

    With a list of episode lengths, it is a batch of that many envs.
    """

    def __init__(
        self,
        layout: str = "flat",
        lengths: int | list[int] = EPISODE_STEPS,
        features: int = FEATURES,
        sleep: float = 0,
    ) -> None:
        ends = torch.tensor(lengths)
        super().__init__(device="cpu", batch_size=ends.shape)
        self._lengths, self._sleep = ends[..., None], sleep
        self._has_text = layout == "non-tensor"
        self._count = torch.zeros_like(self._lengths)
        self._entries = {"observation": ((features,), torch.float32), **_EXTRAS[layout]}
        batch, unbounded = self.batch_size, compat.find("Unbounded")
        observations = compat.find("Composite")(shape=batch)
        for key, (shape, dtype) in self._entries.items():
            observations[key] = compat.find("Bounded")(0, 255, (*batch, *shape), dtype=dtype)
        if self._has_text:
            observations["text"] = compat.find("NonTensor")(shape=batch)
        self.observation_spec = observations
        self.action_spec = compat.find("Bounded")(-1, 1, (*batch, ACTIONS))
        self.reward_spec = unbounded(shape=(*batch, 1))

    def _reset(self, tensordict: Any = None, **options: object) -> Any:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        self._count = self._count * (0 if chosen is None else ~chosen.view_as(self._count))
        return self._frame()

    def _step(self, tensordict: Any) -> Any:
        if self._sleep:
            time.sleep(self._sleep)
        self._count = self._count + 1
        return self._frame().set("reward", torch.full(self._count.shape, REWARD))

    def _frame(self) -> Any:
        done = self._count == self._lengths
        frame = TensorDict({"done": done, "terminated": done.clone()}, self.batch_size, "cpu")
        for key, (shape, dtype) in self._entries.items():
            count = self._count.view((*self.batch_size, *(1 for _ in shape)))
            frame.set(key, torch.zeros(*self.batch_size, *shape, dtype=dtype).copy_(count))
        if self._has_text:
            frame.set_non_tensor("text", f"step {int(self._count)}")
        return frame

    def _set_seed(self, seed: int) -> None:
        torch.manual_seed(seed)


def verify_episodes(frames: Any, steps: int) -> int:
    """Checks that each env went on step by step, and began anew at each end. Returns the frames."""
    expect("steps", frames.shape[-1], steps)
    before, after = frames["observation"][..., 0], frames["next", "observation"][..., 0]
    ended = frames["next", "done"].squeeze(-1)
    expect("each frame is one step", after.equal(before + 1), True)
    expect("episodes ended", bool(ended.any(-1).all()), True)
    expect("ends are reset", before[..., 1:].equal((after * ~ended)[..., :-1]), True)
    return int(frames.numel())
