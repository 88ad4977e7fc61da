"""The multi-agent simulators and networks, in plain torch, so that TorchRL and RLlib share them.

Import this inside `setup`.
"""

from typing import Any

import torch

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.sections import Sections

from .policies import HIDDEN_UNITS

SCENARIO, SCENARIO_AGENTS, SCENARIO_FEATURES, SCENARIO_ACTIONS = "simple_spread", 3, 14, 5
STEPS = 100
SCENARIO_OPTIONS = {"continuous_actions": False, "max_steps": STEPS, "seed": SEED}

ENVS, AGENTS, FEATURES, ACTIONS, EPISODE_STEPS = 8, 2, 700, 2, 104


class NoiseSimulator:
    """Wide random observations that cost almost nothing to make, for every agent of every env."""

    def reset(self) -> Any:
        self._steps = 0
        return self._observe()

    def step(self, actions: Any) -> tuple[Any, Any, bool]:
        """Returns the observations, the rewards, and whether the episodes have ended."""
        self._steps += 1
        return self._observe(), actions.float(), self._steps == EPISODE_STEPS

    def _observe(self) -> Any:
        return torch.rand(ENVS * AGENTS, FEATURES)


def marked_simulator(sections: Sections) -> Any:
    """Returns a NoiseSimulator whose time belongs to the section `env`."""
    simulator: Any = NoiseSimulator()
    simulator.step = sections.wrap("env", simulator.step)
    simulator.reset = sections.wrap("env", simulator.reset)
    return simulator


def make_encoder(features: int) -> Any:
    return torch.nn.Sequential(torch.nn.Linear(features, HIDDEN_UNITS), torch.nn.Tanh())


def make_head(outputs: int) -> Any:
    return torch.nn.Linear(HIDDEN_UNITS, outputs)
