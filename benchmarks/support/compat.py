"""Every difference between versions of TorchRL that the suite has to know about."""

import importlib.metadata
import importlib.util
import inspect
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib.machinery import ModuleSpec
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

from packaging.version import Version

from torchrl_asv_runtime.skips import Skip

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
    "MultiThreadedEnv": ("envs:MultiThreadedEnv", "envs.libs.envpool:MultiThreadedEnv"),
}

# Errors of old versions that no shim can mend: (mended in, part of the message, why it skips).
_KNOWN_DEFECTS = [
    (
        "0.3",
        "where() got an unexpected keyword argument 'pad'",
        "resetting part of a batch needs tensordict 0.2.1, which came out a day after this TorchRL "
        "(set TENSORDICT_VERSION=0.2.1 to run it)",
    ),
]


def skip_if_known_defect(error: BaseException) -> None:
    for mended_in, symptom, reason in _KNOWN_DEFECTS:
        if symptom in str(error) and _older_than(mended_in):
            raise Skip(reason) from error


def apply_shims() -> None:
    """Mends old versions, as docs/versions.md lists. Call before TorchRL is imported."""
    _restore_forking_pickler()
    if missing_extension() and _older_than("0.2.1"):
        _stand_in_for_extension()


def missing_extension() -> str | None:
    """Returns why this build has no C++ extension, or None if it has one."""
    spec = importlib.util.find_spec("torchrl")
    note = Path(spec.origin).with_name("_torchrl.missing") if spec and spec.origin else None
    return note.read_text() if note and note.exists() else None


def require_extension() -> None:
    if reason := missing_extension():
        raise Skip(f"it needs TorchRL's C++ extension, and {reason}")


def require_shared_buffers() -> None:
    if (
        _older_than("0.7")
        and "shared" not in inspect.signature(find("ReplayBuffer").__init__).parameters
    ):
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


def sequence_mode() -> AbstractContextManager[Any]:
    """Makes recurrent modules read whole sequences, with `for_sequences` for older versions."""
    switch = getattr(importlib.import_module("torchrl.modules"), "set_recurrent_mode", None)
    return switch(True) if switch else nullcontext()


def for_sequences(lstm: Any) -> Any:
    return lstm.set_recurrent_mode(True) if isinstance(sequence_mode(), nullcontext) else lstm


def state_primer(lstm: Any, batch_size: tuple[int, ...]) -> Any:
    primer = lstm.make_tensordict_primer()
    if _older_than("0.4"):
        # It doesn't take its env's batch size by itself.
        for key, spec in list(primer.primers.items()):
            primer.primers[key] = spec.expand(*batch_size, *spec.shape)
    return primer


def multithreaded_env(workers: int, name: str, **options: object) -> Any:
    pool = find("MultiThreadedEnv")
    if _older_than("0.8") and _cannot_roll_across_resets(pool):
        stock_reset = pool._transform_reset_output
        pool._transform_reset_output = lambda *args: stock_reset(*args).exclude("reward")
    return pool(workers, name, **options)


def _cannot_roll_across_resets(pool: Any) -> bool:
    """Probes for the fault of 0.4 to 0.6: a partial reset returns a reward, so stacking fails."""
    env = pool(2, "CartPole-v1")
    try:
        env.rollout(100, break_when_any_done=False)
    except RuntimeError as error:
        return "exclusive" in str(error)
    finally:
        env.close()
    return False


def _restore_forking_pickler() -> None:
    """Puts ForkingPickler back in the module of torch from which 0.3 to 0.5 import it."""
    from torch.multiprocessing import reductions

    vars(reductions).setdefault("ForkingPickler", ForkingPickler)


def _stand_in_for_extension() -> None:
    """Adds segment trees that can only skip, since 0.2.0 imports them even if unused."""

    def skip(*args: object) -> None:
        require_extension()

    name = "torchrl._torchrl"
    module = importlib.util.module_from_spec(ModuleSpec(name, None))
    for tree in ("MinSegmentTree", "SumSegmentTree"):
        vars(module).update({f"{tree}Fp32": skip, f"{tree}Fp64": skip})
    sys.modules.setdefault(name, module)


def _older_than(version: str) -> bool:
    """Says whether TorchRL predates a version, so that no shim hides a bug that returns."""
    try:
        return Version(importlib.metadata.version("torchrl")) < Version(version)
    except importlib.metadata.PackageNotFoundError:
        # A nightly, which goes by another name.
        return False
