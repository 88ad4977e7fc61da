"""The differences between versions of TorchRL that the suite has to know about.

`shims` has those that stop an import, and `early` those of the envs before 0.1.1.
"""

import importlib.metadata
import importlib.util
import inspect
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from packaging.version import Version

from torchrl_asv_runtime.skips import Skip

from . import early
from .shims import apply_shims as apply_shims
from .shims import missing_extension as missing_extension
from .shims import require_extension as require_extension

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
    "AsyncBatchedCollector": ("collectors:AsyncBatchedCollector",),
    "GymWrapper": ("envs:GymWrapper", "envs.libs.gym:GymWrapper"),
    "VmasEnv": ("envs:VmasEnv", "envs.libs.vmas:VmasEnv"),
    "ReplayBuffer": ("data:ReplayBuffer",),
    "SliceSampler": ("data:SliceSampler",),
    "PrioritizedSampler": ("data.replay_buffers:PrioritizedSampler",),
    "PrioritizedSliceSampler": ("data.replay_buffers:PrioritizedSliceSampler",),
    "Unbounded": ("data:Unbounded", "data:UnboundedContinuousTensorSpec"),
    "Categorical": ("data:Categorical", "data:DiscreteTensorSpec"),
    "Composite": ("data:Composite", "data:CompositeSpec"),
    "set_gym_backend": ("envs.libs.gym:set_gym_backend",),
    "DMControlEnv": ("envs:DMControlEnv", "envs.libs.dm_control:DMControlEnv"),
    "RewardSum": ("envs:RewardSum",),
    "StepCounter": ("envs:StepCounter",),
    "TensorDictModule": ("modules:TensorDictModule",),
    "MultiThreadedEnv": ("envs:MultiThreadedEnv", "envs.libs.envpool:MultiThreadedEnv"),
}


def skip_if_known_defect(error: BaseException) -> None:
    """Raises Skip for the errors of old versions that no shim can mend."""
    if isinstance(error, ModuleNotFoundError) and error.name == "tensordict":
        raise Skip(
            "it is written for the tensordict package, which this TorchRL predates"
        ) from error
    if "where() got an unexpected keyword argument 'pad'" in str(error):
        from tensordict import TensorDict

        if "pad" not in inspect.signature(TensorDict.where).parameters:
            raise Skip(
                "resetting part of a batch needs tensordict 0.2.1, which came out a day after this "
                "TorchRL (set TENSORDICT_VERSION=0.2.1 to run it)"
            ) from error


def require_shared_buffers() -> None:
    if "shared" not in inspect.signature(find("ReplayBuffer").__init__).parameters:
        raise Skip("this TorchRL's collectors can't write into a shared replay buffer")


def find(name: str) -> Any:
    """Returns a class or function from wherever this TorchRL keeps it, or else skips."""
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


def gym_env(name: str, **options: object) -> Any:
    library = importlib.import_module("torchrl.envs.libs.gym")
    if not hasattr(library, "set_gym_backend"):
        return early.legacy_gym_env(library, name, **options)
    # Legacy gym is installed too, for EnvPool.
    with find("set_gym_backend")("gymnasium"):
        return find("GymEnv")(name, **options)


def tensordict_module(module: Any, **keys: list[str]) -> Any:
    if importlib.util.find_spec("tensordict") is None:
        return find("TensorDictModule")(module, spec=None, **keys)
    return importlib.import_module("tensordict.nn").TensorDictModule(module, **keys)


def options_for(kind: Any, **options: object) -> dict[str, object]:
    """Returns today's options of a collector or a batched env, as this version takes them."""
    known: set[str] = set()
    for base in kind.__mro__:
        parameters = inspect.signature(base.__init__).parameters
        known.update(parameters)
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            break
    if "num_threads" not in known:
        # Its workers keep to the thread count of the environment, which is 1.
        options.pop("num_threads", None)
    if "devices" in known and "device" not in known:
        options["devices"] = options.pop("device")
    # Batches were once split into padded trajectories by default.
    return {"split_trajs": False, **options} if "split_trajs" in known else options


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


def multithreaded_env(workers: int, name: str, **options: object) -> Any:
    pool = find("MultiThreadedEnv")
    if _cannot_roll_across_resets(pool):
        stock_reset = pool._transform_reset_output
        pool._transform_reset_output = lambda *args: stock_reset(*args).exclude("reward")
    return pool(workers, name, **options)


def _cannot_roll_across_resets(pool: Any) -> bool:
    """Probes for the fault of 0.4 to 0.6: a partial reset returns a reward, so stacking fails."""
    import torch

    env = pool(2, "CartPole-v1")
    try:
        # Stored counts follow from the random actions, of which this uses some up before 0.8.
        with torch.random.fork_rng([], enabled=not _older_than("0.8")):
            env.rollout(100, break_when_any_done=False)
    except RuntimeError as error:
        return "exclusive" in str(error)
    finally:
        env.close()
    return False


def _older_than(version: str) -> bool:
    try:
        return Version(importlib.metadata.version("torchrl")) < Version(version)
    except importlib.metadata.PackageNotFoundError:
        # A nightly, which goes by another name.
        return False
