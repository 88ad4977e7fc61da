"""Replay buffers and their contents. Import this inside `setup`: it imports torch."""

from typing import Any

import torch
from tensordict import TensorDict
from torchrl.data import (
    LazyMemmapStorage,
    LazyTensorStorage,
    ListStorage,
    ReplayBuffer,
    TensorDictReplayBuffer,
)

from torchrl_asv_runtime.workload import expect

OBSERVATION_FLOATS = 32
# Large buffers are filled in pieces, so that their contents are never held twice.
PIECE = 250_000
SCREEN = (1, 84, 84)


def make_storage(kind: str, capacity: int, folder: str | None = None) -> Any:
    if kind == "memmap":
        return LazyMemmapStorage(capacity, scratch_dir=folder)
    return {"list": ListStorage, "tensor": LazyTensorStorage}[kind](capacity)


def transitions(count: int) -> Any:
    following = {"reward": torch.rand(count, 1), "done": torch.zeros(count, 1, dtype=torch.bool)}
    contents = {"observation": torch.rand(count, OBSERVATION_FLOATS), "next": following}
    return TensorDict(contents, [count])


def numbered(count: int) -> Any:
    """Returns transitions that know their step, in trajectories of 64."""
    frames, steps = transitions(count), torch.arange(count)
    frames["step"], frames["trajectory"] = steps, steps // 64
    frames["next", "terminated"] = frames["next", "done"].clone()
    return frames


def trajectory_ids(steps: int, shortest: int, longest: int) -> Any:
    """Returns each step's trajectory number. Their lengths are uneven."""
    lengths = torch.randint(shortest, longest + 1, (steps // shortest + 1,))
    return torch.repeat_interleave(lengths)[:steps]


def with_trajectories(capacity: int, ids: Any, sampler: Any, batch_size: int) -> Any:
    storage = make_storage("tensor", capacity)
    buffer = TensorDictReplayBuffer(storage=storage, sampler=sampler, batch_size=batch_size)
    ends = torch.cat([ids[1:] != ids[:-1], torch.tensor([True])])
    template = transitions(min(PIECE, len(ids)))
    for steps in torch.arange(len(ids)).split(PIECE):
        piece = template[: len(steps)].clone(False)
        piece["step"], piece["trajectory"] = steps, ids[steps]
        piece["next", "done"] = ends[steps, None]
        buffer.extend(piece)
    expect("transitions stored", len(buffer), len(ids))
    return buffer


def verify_slices(batch: Any, slices: int, length: int) -> None:
    expect("transitions sampled", batch.numel(), slices * length)
    steps, ids = (batch[key].reshape(slices, length) for key in ("step", "trajectory"))
    expect("each slice is consecutive", bool((steps.diff() == 1).all()), True)
    expect("each slice is of one trajectory", bool((ids.diff() == 0).all()), True)


def clips(count: int, length: int) -> Any:
    """Returns short sequences of single grey frames."""
    pixels = torch.randint(256, (count, length + 1, *SCREEN), dtype=torch.uint8)
    done = torch.zeros(count, length, 1, dtype=torch.bool)
    contents = {"pixels": pixels[:, :-1], "next": {"pixels": pixels[:, 1:], "done": done}}
    return TensorDict(contents, [count, length], names=[None, "time"]).clone()


def shared_buffer(capacity: int) -> Any:
    """Returns a buffer that workers write to, with one row for each env of their batches."""
    return ReplayBuffer(storage=LazyTensorStorage(capacity, ndim=2), shared=True)
