"""Small networks and batches to learn from. Import this inside `setup`: it imports torch."""

from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator

from torchrl_asv_runtime.workload import expect

from . import compat

FEATURES, ACTIONS, BATCH_SIZE = 8, 2, 256
# So narrow that the matrix products are a small part of the time.
WIDTH = 32


def mlp(inputs: int, outputs: int | tuple[int, ...]) -> Any:
    return MLP(in_features=inputs, out_features=outputs, num_cells=[WIDTH, WIDTH])


def module(inputs: int, outputs: int, in_keys: list[str], out_key: str) -> Any:
    return TensorDictModule(mlp(inputs, outputs), in_keys=in_keys, out_keys=[out_key])


def action_spec(actions: int = ACTIONS) -> Any:
    return compat.find("Bounded")(-1, 1, (actions,))


class Deterministic(torch.nn.Sequential):
    def __init__(self) -> None:
        super().__init__(mlp(FEATURES, ACTIONS), torch.nn.Tanh())


def deterministic_actor() -> Any:
    return TensorDictModule(Deterministic(), in_keys=["observation"], out_keys=["action"])


def gaussian_actor(features: int = FEATURES, actions: int = ACTIONS) -> Any:
    network = torch.nn.Sequential(mlp(features, 2 * actions), NormalParamExtractor())
    return ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["loc", "scale"]),
        in_keys=["loc", "scale"],
        spec=action_spec(actions),
        distribution_class=TanhNormal,
        return_log_prob=True,
    )


def state_value(features: int = FEATURES) -> Any:
    return ValueOperator(mlp(features, 1), in_keys=["observation"])


def action_value(features: int = FEATURES, actions: int = ACTIONS, outputs: int = 1) -> Any:
    return module(features + actions, outputs, ["observation", "action"], "state_action_value")


def trajectories(count: int, steps: int) -> Any:
    """Returns rows of consecutive frames, in which one step in twenty ends an episode."""
    observations, ends = torch.randn(count, steps + 1, FEATURES), torch.rand(count, steps, 1) < 0.05
    following = {"observation": observations[:, 1:], "reward": torch.rand(count, steps, 1)}
    contents = {
        "observation": observations[:, :-1],
        "action": torch.randn(count, steps, ACTIONS).tanh() * 0.9,
        "next": following | {"done": ends, "terminated": ends},
    }
    return TensorDict(contents, [count, steps], names=[None, "time"]).clone()


def transitions() -> Any:
    return trajectories(BATCH_SIZE, 1)[:, 0].clone()


def total(losses: Any) -> Any:
    """Returns the sum of what a loss module has to minimize."""
    # An early CQL gives an integer for a part that is turned off.
    return sum(
        value.mean(dtype=torch.float32) for key, value in losses.items() if key.startswith("loss")
    )


def verify_gradients(loss: Any, trained: Any) -> None:
    """Checks a loss and the gradients that it left in a module, and clears them."""
    expect("the loss is finite", bool(loss.isfinite()), True)
    weights = {name: w for name, w in trained.named_parameters() if w.requires_grad}
    missed = [n for n, w in weights.items() if w.grad is None or not w.grad.isfinite().all()]
    expect("weights with no finite gradient", missed, [])
    expect("some gradient is not zero", any(w.grad.any() for w in weights.values()), True)
    trained.zero_grad()
