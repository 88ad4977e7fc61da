"""TorchRL's C++ extension, compiled once for each distinct set of sources."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from torchrl_asv.build.cache import Cache
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import UserError, is_machines_fault
from torchrl_asv.processes.host import JobError, last_line

LIBRARY = "_torchrl.so"
# Stands in the library's place, and tells the benchmarks that need it why they must skip.
REASON = "_torchrl.missing"

_COMPILE_SCRIPT = Path(__file__).with_name("compile_main.py")
_COMPILE_TIMEOUT_SECONDS = 1800
# Raise this when what may be cached changes.
_LAYOUT = 2


def toolchain() -> str:
    """Returns the compiler's version for the caches' keys, so that a new one gets its own try."""
    return (
        _missing_toolchain()
        or subprocess.run([*_compiler(), "--version"], capture_output=True, text=True).stdout
    )


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "")) or ["c++"]


def _missing_toolchain() -> str | None:
    if not shutil.which(_compiler()[0]):
        return f"there is no C++ compiler ({_compiler()[0]} was not found)"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's C headers are not installed"
    return None


def add_extension(package: Path, stack: Stack, cache: Cache, say: Callable[[str], None]) -> None:
    """Put the library in a torchrl/ folder, or else the reason why there is none."""
    # A wheel's own library is linked against some other torch, and doesn't load.
    for shipped in package.glob("_torchrl*.so"):
        shipped.unlink()
    sources = package / "csrc"
    if not any(sources.glob("*.cpp")):
        (package / REASON).write_text("this version ships no C++ sources")
    elif reason := _missing_toolchain():
        (package / REASON).write_text(reason)
    else:
        entry = cache.get(_name(sources, stack), partial(_compile, sources, stack, say))
        for file in entry.path.glob("_torchrl.*"):
            shutil.copyfile(file, package / file.name)


def _name(sources: Path, stack: Stack) -> str:
    tools = (_LAYOUT, stack.packages["torch"], sys.implementation.cache_tag, toolchain())
    digest = hashlib.sha256(repr(tools).encode())
    for file in sorted(path for path in sources.rglob("*") if path.is_file()):
        digest.update(bytes(file.relative_to(sources)) + hashlib.sha256(file.read_bytes()).digest())
    return f"extension-{digest.hexdigest()[:20]}"


def _compile(sources: Path, stack: Stack, say: Callable[[str], None], entry: Path) -> None:
    say("Compiling TorchRL's C++ extension, once for these sources (about a minute)")
    with stack.host() as host, tempfile.TemporaryDirectory(dir=host.scratch) as scratch:
        # torch's build file breaks on some characters that the cache's own path may hold.
        copy = shutil.copytree(sources, Path(scratch, "torchrl", "csrc"))
        try:
            host.execute(
                [stack.python, "-P", _COMPILE_SCRIPT, copy, scratch], _COMPILE_TIMEOUT_SECONDS
            )
        except JobError as error:
            lines = error.output.replace(f"{scratch}/", "").splitlines()
            errors = [line for line in lines if "error: " in line.lower()]
            faults = [line for line in lines if is_machines_fault(line)]
            # Only what the sources did wrong may be cached. The machine can do better next time.
            if faults or not errors or error.may_be_the_machine:
                raise UserError(
                    f"The C++ compiler was stopped ({last_line(''.join(faults[:1])) or error}). "
                    "Free some memory or disk space and try again."
                ) from None
            cause = next((line for line in errors if " error: " in line), errors[0])[:300]
            say(f"The extension does not compile, so the benchmarks that need it skip: {cause}")
            (entry / REASON).write_text(f"its sources do not compile: {cause}")
        else:
            shutil.copyfile(Path(scratch, LIBRARY), entry / LIBRARY)
