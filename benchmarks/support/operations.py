"""The operations of tensordict that TorchRL leans on. Import this inside `setup`.

Each takes a batch of frames. It returns a call to measure, and a check of what that returns.
"""

import inspect
from collections.abc import Callable
from typing import Any

import tensordict
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential

from torchrl_asv_runtime.skips import Skip

from . import networks

Operation = tuple[Callable[[], Any], Callable[[Any], object]]
KEY = ("next", "observation")


def _holds(values: Any) -> Callable[[Any], object]:
    return lambda result: result[KEY].equal(values)


def _are_copies(frames: Any) -> Callable[[Any], object]:
    return lambda copy: copy[KEY].equal(frames[KEY]) and not copy[KEY].is_set_to(frames[KEY])


def _build(frames: Any) -> Operation:
    contents = frames.to_dict()
    return lambda: TensorDict(contents, frames.batch_size), _holds(frames[KEY])


def _get(frames: Any) -> Operation:
    return lambda: frames.get(KEY), lambda values: values is frames[KEY]


def _set(frames: Any) -> Operation:
    values = frames[KEY] + 1
    return lambda: frames.set(KEY, values), _holds(values)


def _index(frames: Any) -> Operation:
    rows = torch.randperm(len(frames))[:32]
    return lambda: frames[rows], _holds(frames[KEY][rows])


def _stack(frames: Any) -> Operation:
    steps = [frames[row].clone() for row in range(16)]
    # Stacks were once lazy.
    return lambda: torch.stack(steps, 0).contiguous(), _holds(frames[KEY][:16])


def _select(frames: Any) -> Operation:
    return lambda: frames.select("action", KEY), lambda kept: len(kept.flatten_keys().keys()) == 2


def _update(frames: Any) -> Operation:
    news = frames.clone().zero_()
    return lambda: frames.update(news), _holds(news[KEY])


def _clone(frames: Any) -> Operation:
    return frames.clone, _are_copies(frames)


def _to(frames: Any) -> Operation:
    # A real move that needs no GPU.
    return lambda: frames.to("meta"), lambda moved: moved[KEY].is_meta


def _lock(frames: Any) -> Operation:
    def lock_and_unlock() -> bool:
        was_locked = frames.lock_()["next"].is_locked
        return bool(was_locked and not frames.unlock_().is_locked)

    return lock_and_unlock, bool


def _module(frames: Any) -> Operation:
    chain = TensorDictSequential(
        TensorDictModule(torch.nn.Tanh(), in_keys=["observation"], out_keys=["hidden"]),
        TensorDictModule(torch.nn.Identity(), in_keys=["hidden"], out_keys=[KEY]),
    )
    return lambda: chain(frames), _holds(frames["observation"].tanh())


def _to_module(frames: Any) -> Operation:
    to_module = getattr(frames, "to_module", None)
    if not to_module or "return_swap" not in inspect.signature(to_module).parameters:
        raise Skip("this tensordict can't swap the weights of a module")
    network = networks.mlp(4, 4)
    zeros = TensorDict.from_module(network).detach().clone().zero_()

    def swap_in_and_out() -> Any:
        own = zeros.to_module(network, return_swap=True)
        swapped = network[0].weight
        own.to_module(network)
        return swapped

    return swap_in_and_out, lambda swapped: network[0].weight.any() and not swapped.any()


def _tensorclass(frames: Any) -> Operation:
    class Frame:
        observation: torch.Tensor
        action: torch.Tensor

    kind = tensordict.tensorclass(Frame)
    fields = frames.select("observation", "action").to_dict()

    def build_and_index() -> Any:
        return kind(**fields, batch_size=frames.batch_size)[:32].action

    return build_and_index, frames["action"][:32].equal


def make_operation(name: str) -> Operation:
    operations = (
        *(_build, _get, _set, _index, _stack, _select, _update, _clone, _to, _lock, _module),
        *(_to_module, _tensorclass),
    )
    (make,) = (operation for operation in operations if operation.__name__ == f"_{name}")
    return make(networks.transitions())
