"""A user's own interpreter as a stack, and the packages that are lent to a stack for one run."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from torchrl_asv.build.cache import Cache, digest
from torchrl_asv.build.install import as_pins, pip_install
from torchrl_asv.build.interpreter import describe, installed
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
_WHERE = """
import importlib.util, json, sys
print(json.dumps({n: s.origin or "" for n in sys.argv[1:] if (s := importlib.util.find_spec(n))}))
"""


def find_interpreter(text: str, option: str = "--python") -> Path:
    """Returns the Python of a path, an environment's folder or a command, if it has torch."""
    path = Path(text.strip()).expanduser()
    path = path / "bin" / "python" if path.is_dir() else path
    # Not resolved: a virtualenv's Python is a link to one that lacks its packages.
    python = Path(shutil.which(path) or path).absolute()
    try:
        interpreter = describe(python)
    except ValueError:
        raise UserError(
            f"{python} is not a Python that runs. Give {option} an interpreter, "
            "such as .venv/bin/python."
        ) from None
    if (version := interpreter.version) < STACK_PYTHON:
        raise UserError(f"{python} is Python {version[0]}.{version[1]}. It must be 3.11 or later.")
    packages = installed(interpreter.path)
    if missing := [name for name in ("torch", "numpy") if name not in packages]:
        raise UserError(
            f"{python} has no {' and no '.join(missing)}. Install that there, "
            f"or do without {option} to use the pinned stack."
        )
    return python


def active_environment() -> str | None:
    return os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")


def locate(
    python: Path, names: Iterable[str], env: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Returns the file of each top-level module that an interpreter has. It imports none."""
    argv = [str(python), "-B", "-P", "-c", _WHERE, *names]
    reply = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return dict(json.loads(b"".join(reply.splitlines()[-1:]) or "{}"))


def missing(stack: Stack, names: set[str]) -> set[str]:
    found = locate(stack.python, names, stack.host_environment(None, 0)) if names else {}
    return names - found.keys()


def installed_names(python: Path) -> tuple[str, str | None]:
    """Returns the torchrl and the tensordict of an interpreter: each a release or a folder."""
    files, versions = locate(python, ["torchrl", "tensordict"]), installed(describe(python).path)
    if "torchrl" not in files:
        raise UserError(
            f"{python} has no TorchRL, so `installed` names nothing. Activate the environment "
            "that has it, or give that to --python."
        )

    def name(package: str) -> str:
        root, version = Path(files[package]).parents[1], versions.get(package, "")
        is_release = root.name.endswith("-packages") and re.fullmatch(r"\d+\.\d+\.\d+", version)
        return version if is_release else str(root)

    return name("torchrl"), name("tensordict") if "tensordict" in files else None


def needed(locked: Mapping[str, str]) -> dict[str, str]:
    return {name: locked[name] for name in _NEEDED if name in locked}


def own_stack(python: Path, suite: Path) -> Stack:
    # Python would otherwise add bytecode to the user's packages.
    variables = {"PYTHONDONTWRITEBYTECODE": "1"}
    return Stack(python.parents[1], suite, variables, inherits=True, own_python=python)


def with_packages(
    stack: Stack, pins: Mapping[str, str], cache: Cache, timeout: float, say: Callable[[str], None]
) -> Stack:
    """Returns the stack with those packages that it lacks on its path. They go into the cache."""
    missing = as_pins({name: pins[name] for name in sorted(pins.keys() - stack.packages.keys())})
    if not missing:
        return stack

    def fill(folder: Path) -> None:
        say(f"Downloading into the cache, once: {', '.join(missing)}")
        pip_install(stack, ["--no-deps", f"--target={folder}", *missing], {}, timeout)

    entry = cache.get(f"packages-{digest((stack.interpreter.cache_tag, missing))}", fill)
    return replace(stack, lent=(*stack.lent, entry))
