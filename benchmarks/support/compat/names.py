"""Where each version of TorchRL keeps a class or a function."""

import importlib
from typing import Any

from torchrl_asv_runtime.skips import Skip

# Each name as it is spelled today, with the places where it has lived, newest first. The runtime
# reads it too, to run a user's code across a rename.
_LOCATIONS = {
    "Collector": ("collectors:Collector", "collectors:SyncDataCollector"),
    "MultiSyncCollector": ("collectors:MultiSyncCollector", "collectors:MultiSyncDataCollector"),
    "MultiAsyncCollector": ("collectors:MultiAsyncCollector", "collectors:MultiaSyncDataCollector"),
    "AsyncCollector": ("collectors:AsyncCollector", "collectors:aSyncDataCollector"),
    "BaseCollector": ("collectors:BaseCollector", "collectors:DataCollectorBase"),
    "RandomPolicy": (
        "modules:RandomPolicy",
        "envs.utils:RandomPolicy",
        "collectors.collectors:RandomPolicy",
    ),
    "GymEnv": ("envs:GymEnv", "envs.libs.gym:GymEnv"),
    "AsyncBatchedCollector": ("collectors:AsyncBatchedCollector",),
    "GymWrapper": ("envs:GymWrapper", "envs.libs.gym:GymWrapper"),
    "VmasEnv": ("envs:VmasEnv", "envs.libs.vmas:VmasEnv"),
    "ReplayBuffer": ("data:ReplayBuffer",),
    "SliceSampler": ("data:SliceSampler",),
    "PrioritizedSampler": ("data.replay_buffers:PrioritizedSampler",),
    "PrioritizedSliceSampler": ("data.replay_buffers:PrioritizedSliceSampler",),
    "Unbounded": ("data:Unbounded", "data:UnboundedContinuousTensorSpec"),
    "Categorical": ("data:Categorical", "data:DiscreteTensorSpec"),
    "Bounded": ("data:Bounded", "data:BoundedTensorSpec"),
    "OneHot": ("data:OneHot", "data:OneHotDiscreteTensorSpec"),
    "NonTensor": ("data:NonTensor", "data:NonTensorSpec"),
    "Composite": ("data:Composite", "data:CompositeSpec"),
    "StackedComposite": ("data:StackedComposite", "data:LazyStackedCompositeSpec"),
    "Binary": ("data:Binary", "data:BinaryDiscreteTensorSpec"),
    "MultiCategorical": ("data:MultiCategorical", "data:MultiDiscreteTensorSpec"),
    "MultiOneHot": ("data:MultiOneHot", "data:MultiOneHotDiscreteTensorSpec"),
    "UnboundedDiscrete": ("data:UnboundedDiscrete", "data:UnboundedDiscreteTensorSpec"),
    "set_gym_backend": ("envs.libs.gym:set_gym_backend",),
    "DMControlEnv": ("envs:DMControlEnv", "envs.libs.dm_control:DMControlEnv"),
    "RewardSum": ("envs:RewardSum",),
    "StepCounter": ("envs:StepCounter",),
    "TensorDictModule": ("modules:TensorDictModule",),
    "MultiThreadedEnv": ("envs:MultiThreadedEnv", "envs.libs.envpool:MultiThreadedEnv"),
}


def find(name: str) -> Any:
    """Returns a class or function from wherever this TorchRL keeps it, or else skips.

    A name that has never moved needs no entry above. Write it as "objectives:TQCLoss".
    """
    for location in (name,) if ":" in name else _LOCATIONS[name]:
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
    raise Skip(f"this TorchRL has no {name.rpartition(':')[2]}")
