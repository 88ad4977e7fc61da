"""What a Python interpreter is, as it says itself."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

_QUESTION = """
import json, sys, sysconfig
about = sys.version_info[:2], sys.implementation.cache_tag, sysconfig.get_path("include")
print(json.dumps(about))
"""
_PACKAGES = """
import json
from importlib.metadata import distributions
print(json.dumps([(d.metadata["Name"], d.version) for d in distributions() if d.metadata["Name"]]))
"""
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    version: tuple[int, int]
    cache_tag: str
    headers: Path


def _ask(python: Path, question: str) -> list[Any]:
    """Raises ValueError unless it is a Python that runs. It writes nothing."""
    try:
        reply = subprocess.run(
            [python, "-B", "-E", "-c", question],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            cwd="/",
            timeout=TIMEOUT_SECONDS,
        )
        return list(json.loads(reply.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, IndexError, TypeError) as error:
        raise ValueError(str(error)) from None


def describe(python: Path) -> Interpreter:
    (major, minor), tag, headers = _ask(python, _QUESTION)
    return Interpreter((major, minor), tag, Path(headers))


def packages_of(python: Path) -> dict[str, str]:
    """Returns the version of each package that it can import, by canonical name."""
    return {canonicalize_name(name): version for name, version in _ask(python, _PACKAGES)[::-1]}
