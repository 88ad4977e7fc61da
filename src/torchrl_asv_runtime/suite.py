"""The suite that this process runs. The runtime reaches it through this module only."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

# A suite may import each of these as its own `support.NAME`, and the tooling calls `support.jobs`.
_ALSO_IN_SUPPORT = (
    *("asv_types", "case", "counting", "footprint", "jobs", "measures", "overhead", "process"),
    *("sections", "skips", "workers", "workload"),
)

name: str
folder: Path
_kept: dict[str, ModuleType] = {}


def attach(package: str) -> None:
    """Makes a package the suite. Its `__init__` calls this."""
    global name, folder
    name, folder = package, Path(sys.modules[package].__path__[0])
    # asv imports the suite by a hook that spawned workers don't inherit. They do inherit the path.
    if str(folder.parent) not in sys.path:
        sys.path.append(str(folder.parent))
    for module in _ALSO_IN_SUPPORT:
        own = importlib.import_module(f"{__package__}.{module}")
        sys.modules[f"{name}.support.{module}"] = own
        setattr(importlib.import_module(f"{name}.support"), module, own)
    support("asv_types").register()


def detach() -> None:
    """Frees the suite's name and its folder for a user's code, which may have `benchmarks` too."""
    _kept["compat"] = support("compat")
    sys.path[:] = [entry for entry in sys.path if entry != str(folder.parent)]
    for module in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[module]


def support(module: str) -> ModuleType:
    """Returns a module of the suite's support/ folder: `compat` or `simulators`."""
    return _kept.get(module) or importlib.import_module(f"{name}.support.{module}")
