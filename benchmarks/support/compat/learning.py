"""How the modules, the losses and the buffers differ between versions."""

import importlib.util
import inspect
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torchrl_asv_runtime.skips import Skip

from .names import find

# It traces, guards and breaks graphs as the default does, but writes no kernels. Those are torch's.
BACKEND = "aot_eager"


def tensordict_module(module: Any, **keys: list[str]) -> Any:
    if importlib.util.find_spec("tensordict") is None:
        return find("TensorDictModule")(module, spec=None, **keys)
    return importlib.import_module("tensordict.nn").TensorDictModule(module, **keys)


def sequence_mode() -> AbstractContextManager[Any]:
    """Makes recurrent modules read whole sequences, with `for_sequences` for older versions."""
    switch = getattr(importlib.import_module("torchrl.modules"), "set_recurrent_mode", None)
    return switch(True) if switch else nullcontext()


def for_sequences(lstm: Any) -> Any:
    return lstm.set_recurrent_mode(True) if isinstance(sequence_mode(), nullcontext) else lstm


def state_primer(lstm: Any, batch_size: tuple[int, ...]) -> Any:
    primer = lstm.make_tensordict_primer()
    if not hasattr(type(primer), "_expand_shape"):
        # It doesn't take its env's batch size by itself.
        for key, spec in list(primer.primers.items()):
            primer.primers[key] = spec.expand(*batch_size, *spec.shape)
    return primer


def exploring(policy: Any, kind: str, **options: object) -> Any:
    """Returns the policy with exploration after it. Each such module began as a wrapper."""
    from tensordict.nn import TensorDictSequential

    try:
        return TensorDictSequential(policy, find(f"modules:{kind}Module")(**options))
    except Skip:
        return find(f"modules:{kind}Wrapper")(policy, **options)


def random_actions() -> Any:
    """Returns a context in which actors sample, and exploration modules add their noise."""
    return find("envs.utils:set_exploration_type")(find("envs.utils:ExplorationType").RANDOM)


def log_probability(frames: Any) -> Any:
    """Returns what an actor wrote of its action's probability, whose key has been renamed."""
    return frames[
        "action_log_prob" if "action_log_prob" in set(frames.keys()) else "sample_log_prob"
    ]


def name_of_ends(estimate: Any) -> str:
    """Returns the argument by which a value function must be told where episodes end."""
    parameters = inspect.signature(estimate).parameters
    return next(name for name in parameters if name in ("done", "terminated"))


def compiled(loss: Any) -> Any:
    """Returns a loss module under torch.compile."""
    import torch

    # tensordict 0.5 insists on it. It is the default of today's torch.
    os.environ["TORCHDYNAMO_INLINE_INBUILT_NN_MODULES"] = "1"
    tanh_normal = find("modules:TanhNormal")
    for part in getattr(loss, "actor_network", loss).modules():
        is_tanh = getattr(part, "distribution_class", None) is tanh_normal
        if is_tanh and "safe_tanh" in inspect.signature(tanh_normal).parameters:
            # Some versions refuse to compile their default.
            part.distribution_kwargs["safe_tanh"] = False
    return torch.compile(loss, backend=BACKEND)


def weights_for(collector: Any, policy: Any) -> Any:
    """Returns a policy's weights in the form that this collector takes for an update."""
    from tensordict import TensorDict

    weights = TensorDict.from_module(policy).detach()
    try:
        collector.update_policy_weights_(weights)
    except KeyError:
        return weights.flatten_keys(".")
    return weights


def loss_on(device: str, loss: Any) -> Any:
    loss = loss.to(device)
    # In 0.2 and 0.3, moving a loss deletes a cache that it still reads.
    vars(loss).setdefault("_cache", {})
    return loss


def require_checkpoints() -> None:
    if not hasattr(find("ReplayBuffer"), "dumps"):
        raise Skip("this TorchRL can't save a replay buffer to a folder")


def require_stacking_sampler() -> None:
    if not hasattr(find("envs:CatFrames"), "make_rb_transform_and_sampler"):
        raise Skip("this TorchRL's CatFrames makes no sampler for a replay buffer")


def save_with_torch() -> None:
    """Turns off the default of 0.2, torchsnapshot, which the stack lacks."""
    os.environ["CKPT_BACKEND"] = "torch"
