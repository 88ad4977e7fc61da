"""The policies that collectors run. Import this inside `setup`: it imports torch."""

from math import prod
from typing import Any

import torch

from . import compat
from .simulators import SIMULATORS, STACKED_PONG

HIDDEN_UNITS = 64
# The policy sees every eighth row and column of an image, so that it stays small.
PIXEL_STRIDE = 8
PONG_ACTIONS = 6


class SmallMlp(torch.nn.Module):
    def __init__(self, inputs: int, actions: int, one_hot: bool) -> None:
        super().__init__()
        self.one_hot = one_hot
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(inputs, HIDDEN_UNITS),
            torch.nn.Tanh(),
            torch.nn.Linear(HIDDEN_UNITS, actions),
        )

    def forward(self, *observations: Any) -> Any:
        output = self.layers(torch.cat([features(part) for part in observations], dim=-1))
        if self.one_hot:
            return torch.nn.functional.one_hot(output.argmax(-1), output.shape[-1])
        return output.tanh()


class SmallConvNet(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution = torch.nn.Conv2d(STACKED_PONG[0], 16, PIXEL_STRIDE, PIXEL_STRIDE)
        self.head = SmallMlp(16, PONG_ACTIONS, one_hot=True)

    def forward(self, pixels: Any) -> Any:
        return self.head(self.convolution(pixels).relu().mean((-2, -1)))


def make_pixel_policy() -> Any:
    return compat.tensordict_module(SmallConvNet(), in_keys=["pixels"], out_keys=["action"])


def features(observation: Any) -> Any:
    if observation.dtype == torch.uint8:
        return observation[..., ::PIXEL_STRIDE, ::PIXEL_STRIDE, :].flatten(-3) / 255
    return observation.float()


def make_policy(kind: str, name: str, env: Any, device: str = "cpu") -> Any:
    spec = env.action_spec
    if kind == "random":
        return compat.find("RandomPolicy")(spec.to(device))
    example = env.observation_spec.zero() if hasattr(env.observation_spec, "zero") else env.reset()
    keys = ["pixels"] if "pixels" in set(example.keys()) else list(SIMULATORS[name].observations)
    inputs = sum(prod(features(example[key]).shape) for key in keys)
    mlp = SmallMlp(inputs, spec.shape[-1], one_hot=not spec.dtype.is_floating_point)
    return compat.tensordict_module(mlp, in_keys=keys, out_keys=["action"]).to(device)
