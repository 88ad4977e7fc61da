"""A user's own interpreter as a stack, and the packages that are lent to a stack for one run."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from torchrl_asv.build.cache import Cache
from torchrl_asv.build.forking_stack import ForkingStack
from torchrl_asv.build.install import execute
from torchrl_asv.build.interpreter import describe, packages_of
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import UserError
from torchrl_asv.versions.index import STACK_PYTHON

# What the runtime and some version of TorchRL or tensordict import, beside torch and numpy.
_NEEDED = (
    *("asv-runner", "packaging", "importlib-metadata", "zipp", "psutil", "ninja"),
    *("cloudpickle", "hoptorch", "orjson", "pyvers", "setuptools"),
)
PYTEST = {
    "pytest": "9.2.0",
    "pytest-benchmark": "5.3.1",
    "iniconfig": "2.3.1",
    "pluggy": "1.7.0",
    "py-cpuinfo2": "10.1.1",
    "pygments": "2.21.1",
}

AnyStack = TypeVar("AnyStack", bound=Stack)


@dataclass(frozen=True)
class OwnStack(ForkingStack):
    executable: Path = Path()

    @property
    def python(self) -> Path:
        return self.executable

    @cached_property
    def packages(self) -> dict[str, str]:
        return packages_of(self.executable)

    @property
    def key(self) -> str:
        # Whether a build passes its check depends on all of them.
        return hashlib.sha256(repr((self.executable, self.packages)).encode()).hexdigest()[:16]

    @property
    def torch_key(self) -> str:
        # Two distributors' builds of one version need not link alike.
        return f"{self.packages['torch']} of {self.executable}"


def find_interpreter(text: str, option: str = "--python") -> Path:
    """Returns the Python of a path, an environment's folder or a command, if it has torch."""
    path = Path(text.strip()).expanduser()
    path = path / "bin" / "python" if path.is_dir() else path
    # Not resolved: a virtualenv's Python is a link to one that lacks its packages.
    python = Path(shutil.which(path) or path).absolute()
    try:
        version = describe(python).version
    except ValueError:
        raise UserError(
            f"{python} is not a Python that runs. Give {option} an interpreter, "
            "such as .venv/bin/python."
        ) from None
    if version < STACK_PYTHON:
        raise UserError(f"{python} is Python {version[0]}.{version[1]}. It must be 3.11 or later.")
    packages = packages_of(python)
    if missing := [name for name in ("torch", "numpy") if name not in packages]:
        raise UserError(
            f"{python} has no {' and no '.join(missing)}. Install that there, "
            f"or do without {option} to use the pinned stack."
        )
    return python


def needed(locked: Mapping[str, str]) -> dict[str, str]:
    return {name: locked[name] for name in _NEEDED if name in locked}


def own_stack(python: Path, suite: Path) -> OwnStack:
    # Python would otherwise add bytecode to the user's packages.
    variables = {"PYTHONDONTWRITEBYTECODE": "1"}
    return OwnStack(python.parents[1], suite, variables, inherits=True, executable=python)


def with_packages(
    stack: AnyStack,
    pins: Mapping[str, str],
    cache: Cache,
    timeout: float,
    say: Callable[[str], None],
) -> AnyStack:
    """Returns the stack with those packages that it lacks on its path. They go into the cache."""
    present = packages_of(stack.python)
    missing = [
        f"{name}=={version}" for name, version in sorted(pins.items()) if name not in present
    ]
    if not missing:
        return stack

    def fill(folder: Path) -> None:
        say(f"Downloading into the cache, once: {', '.join(missing)}")
        pip = [sys.executable, "-m", "pip", "--python", os.fspath(stack.python), "install"]
        execute(stack, [*pip, "--no-input", "--no-deps", f"--target={folder}", *missing], timeout)

    digest = hashlib.sha256(repr((stack.interpreter.cache_tag, missing)).encode()).hexdigest()
    return replace(stack, lent=(*stack.lent, cache.get(f"packages-{digest[:20]}", fill)))
