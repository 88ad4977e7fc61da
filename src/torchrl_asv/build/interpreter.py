"""What a Python interpreter is, as it says itself, and which packages it has."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

_QUESTION = """
import json, sys, sysconfig
about = sys.version_info[:2], sys.implementation.cache_tag, sysconfig.get_path("include")
print(json.dumps([*about, sys.path[1:]]))
"""
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    version: tuple[int, int]
    cache_tag: str
    headers: Path
    # The folders that it imports from.
    path: list[str]


def describe(python: Path) -> Interpreter:
    """Asks an interpreter, which writes nothing. Raises ValueError unless it is one that runs."""
    try:
        reply = subprocess.run(
            [python, "-B", "-E", "-c", _QUESTION],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            cwd="/",
            timeout=TIMEOUT_SECONDS,
        )
        (major, minor), tag, headers, path = json.loads(reply.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, IndexError, TypeError) as error:
        raise ValueError(str(error)) from None
    return Interpreter((major, minor), tag, Path(headers), path)


def installed(folders: Iterable[str | Path]) -> dict[str, str]:
    """Returns the version of each package by canonical name. As in an import, the first wins."""
    found = [package.metadata for package in distributions(path=list(map(str, folders)))]
    versions = {canonicalize_name(m["Name"]): m["Version"] for m in found[::-1] if "Name" in m}
    return dict(sorted(versions.items()))
