"""Compiles a build's modules, so that no measured process has to."""

import contextlib
import importlib.util
import py_compile
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

# Where a hash-based .pyc file keeps the hash of its source (PEP 552).
_SOURCE_HASH = slice(8, 16)


def compile_build(build: Path, donors: Sequence[Path]) -> None:
    """Compiles each module, or links its bytecode from a donor build with the same source."""
    for source in list(build.rglob("*.py")):
        module = source.relative_to(build)
        compiled = (
            module.parent / "__pycache__" / f"{module.stem}.{sys.implementation.cache_tag}.pyc"
        )
        (build / compiled).parent.mkdir(exist_ok=True)
        digest = importlib.util.source_hash(source.read_bytes())
        if any(_link(donor / compiled, build / compiled, digest) for donor in donors):
            continue
        # A module that doesn't compile is an error only if something imports it.
        with warnings.catch_warnings(action="ignore"):
            py_compile.compile(
                str(source),
                cfile=str(build / compiled),
                dfile=str(module),
                # Whatever PYTHONOPTIMIZE says in the caller's shell.
                optimize=0,
                quiet=2,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )


def _link(donated: Path, target: Path, digest: bytes) -> bool:
    with contextlib.suppress(OSError), donated.open("rb") as file:
        if file.read(_SOURCE_HASH.stop)[_SOURCE_HASH] == digest:
            target.hardlink_to(donated)
            return True
    return False


# For a stack whose Python is not the tooling's.
if __name__ == "__main__":
    compile_build(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
