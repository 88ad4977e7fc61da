"""Finds the Python that the stack is pinned to, or installs it from conda-forge."""

import asyncio
import contextlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from torchrl_asv.build.interpreter import describe
from torchrl_asv.errors import UserError
from torchrl_asv.versions.index import STACK_PYTHON

VERSION = "{}.{}".format(*STACK_PYTHON)


def stack_python(folder: Path, say: Callable[[str], None]) -> Path:
    """Returns the interpreter. One that has to be installed goes into `folder`."""
    for found in filter(None, (sys.executable, shutil.which(f"python{VERSION}"))):
        # pyenv has a program of that name even where it offers no such Python.
        with contextlib.suppress(ValueError):
            if describe(Path(found)).version == STACK_PYTHON:
                return Path(found)
    prefix = folder / f"python-{VERSION}"
    with FileLock(f"{prefix}.lock"):
        if not (done := prefix / ".complete").exists():
            say(f"Downloading Python {VERSION} from conda-forge, once")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(prefix))
            except Exception as error:
                cause = " ".join(str(error).split())[:200]
                raise UserError(
                    f"Can't get Python {VERSION} from conda-forge ({cause}). "
                    f"Check the network, or put python{VERSION} on PATH."
                ) from None
            done.touch()
    return prefix / "bin" / "python"


async def _install(prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        ["conda-forge"], [f"python {VERSION}.*"], virtual_packages=machine
    )
    await rattler.install(records, prefix, show_progress=False)
