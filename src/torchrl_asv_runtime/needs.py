"""The simulators that a case needs, and where those that were added to the stack lie."""

import importlib.metadata
import json
import os
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from .skips import Skip
from .workload import Workload

# The tooling sets it to JSON: the folder of each simulator that asv.conf.json adds, by its name.
ADDED_VARIABLE = "TORCHRL_ASV_SIMULATORS"


def packages(workload: Workload, params: Sequence[object] | None = None) -> list[str]:
    """Returns the packages that one case needs or, with no parameters, that any case does."""
    needs = [(None, need) if isinstance(need, str) else need for need in workload.needs]
    if isinstance(workload.needs, str) or any(len(need) != 2 for need in needs):
        raise TypeError(f'Write {workload.asv_name()}.needs as ["envpool", (PONG, "ale-py")].')
    return [name for value, name in needs if value is None or params is None or value in params]


def added_folders(names: Sequence[str]) -> list[Path]:
    """Returns the folders of those that are not in the stack itself. Each is NAME-VERSION."""
    added = json.loads(os.environ.get(ADDED_VARIABLE, "{}"))
    return [Path(added[name]) for name in map(canonicalize_name, names) if name in added]


def require(names: Sequence[str]) -> None:
    """Skips unless all of these packages are installed."""
    for folder in added_folders(names):
        if not folder.exists():
            raise RuntimeError(f"{folder.name} could not be installed")
    for name in names:
        if not any(importlib.metadata.distributions(name=name)):
            raise Skip(f'this stack has no {name} (pin it under "simulators" in asv.conf.json)')
