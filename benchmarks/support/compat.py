"""Every difference between versions of TorchRL. Features are detected, versions never compared."""

import importlib
from typing import Any

from .skips import Skip

# Each name as it is spelled today, with the places where it has lived, newest first.
_LOCATIONS = {
    "Collector": ("collectors:Collector", "collectors:SyncDataCollector"),
    "MultiSyncCollector": ("collectors:MultiSyncCollector", "collectors:MultiSyncDataCollector"),
    "MultiAsyncCollector": ("collectors:MultiAsyncCollector", "collectors:MultiaSyncDataCollector"),
    "RandomPolicy": (
        "modules:RandomPolicy",
        "envs.utils:RandomPolicy",
        "collectors.collectors:RandomPolicy",
    ),
    "GymEnv": ("envs:GymEnv", "envs.libs.gym:GymEnv"),
    "set_gym_backend": ("envs.libs.gym:set_gym_backend",),
    "DMControlEnv": ("envs:DMControlEnv", "envs.libs.dm_control:DMControlEnv"),
    "MultiThreadedEnv": ("envs:MultiThreadedEnv", "envs.libs.envpool:MultiThreadedEnv"),
}


def apply_shims() -> None:
    """TorchRL 0.3 to 0.5 import ForkingPickler from a module of torch that no longer has it."""
    from multiprocessing.reduction import ForkingPickler

    from torch.multiprocessing import reductions

    vars(reductions).setdefault("ForkingPickler", ForkingPickler)


def find(name: str) -> Any:
    """A class or function of TorchRL, wherever this version keeps it. Skips if it has none."""
    for location in _LOCATIONS[name]:
        module, attribute = f"torchrl.{location}".split(":")
        try:
            found = getattr(importlib.import_module(module), attribute, None)
        except ModuleNotFoundError as error:
            # Only the absence of the module itself means that the feature is absent.
            if not f"{module}.".startswith(f"{error.name}."):
                raise
        else:
            if found is not None:
                return found
    raise Skip(f"this TorchRL has no {name}")
