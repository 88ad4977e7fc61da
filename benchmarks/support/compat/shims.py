"""What an old TorchRL needs before it can be imported on the stack. docs/versions.md lists them.

A commit between two releases doesn't tell its age, so each shim looks for what it fixes.
"""

import importlib.metadata
import importlib.util
import re
import sys
from importlib.machinery import ModuleSpec
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import SimpleNamespace

from torchrl_asv_runtime.skips import Skip

# The modules that have imported the extension with no way round it.
_USERS_OF_THE_EXTENSION = (
    "data/replay_buffers/samplers.py",
    "data/replay_buffers/replay_buffers.py",
    "modules/distributions/continuous.py",
)
_IN_THE_EXTENSION = (
    *(f"{kind}SegmentTree{width}" for kind in ("Min", "Sum") for width in ("", "Fp32", "Fp64")),
    *("safetanh", "safeatanh"),
)


def apply_shims() -> None:
    """Fixes an old version. Call before TorchRL is imported."""
    _restore_forking_pickler()
    if missing_extension() and _always_imports("torchrl._torchrl", *_USERS_OF_THE_EXTENSION):
        _stand_in("torchrl._torchrl", **dict.fromkeys(_IN_THE_EXTENSION, _skip_without_extension))
    if _always_imports("pkg_resources", "envs/utils.py"):
        # setuptools has dropped it. TorchRL only lists the names of what is installed.
        names = (found.name.lower() for found in importlib.metadata.distributions())
        _stand_in("pkg_resources", working_set=(SimpleNamespace(key=name) for name in names))


def missing_extension() -> str | None:
    """Returns why this build has no C++ extension, or None if it has one."""
    return _text_in_torchrl("_torchrl.missing") or None


def require_extension() -> None:
    if reason := missing_extension():
        raise Skip(f"it needs TorchRL's C++ extension, and {reason}")


def _restore_forking_pickler() -> None:
    """Puts ForkingPickler back in the module of torch from which 0.3 to 0.5 import it."""
    from torch.multiprocessing import reductions

    vars(reductions).setdefault("ForkingPickler", ForkingPickler)


def _always_imports(module: str, *files: str) -> bool:
    """Says whether one of TorchRL's files imports a module at its top level, outside any `try`."""
    statement = re.compile(rf"\n(?:from|import) {re.escape(module)}\b")
    return any(statement.search(_text_in_torchrl(file)) for file in files)


def _text_in_torchrl(file: str) -> str:
    spec = importlib.util.find_spec("torchrl")
    path = Path(spec.origin).parent / file if spec and spec.origin else None
    return path.read_text(encoding="utf-8") if path and path.exists() else ""


def _stand_in(name: str, **contents: object) -> None:
    module = importlib.util.module_from_spec(ModuleSpec(name, None))
    vars(module).update(contents)
    sys.modules.setdefault(name, module)


def _skip_without_extension(*args: object) -> None:
    require_extension()
