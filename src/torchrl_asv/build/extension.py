"""The C++ extensions of TorchRL and tensordict, compiled once for each distinct set of sources.

The library in a TorchRL wheel is never used, since it was linked against another torch. A wheel of
tensordict keeps its own.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from torchrl_asv.build import gpu
from torchrl_asv.build.cache import Cache, digest
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import BuildError, UserError, is_machines_fault
from torchrl_asv.processes.host import JobError
from torchrl_asv.versions.sources import project_name

# Stands in the library's place, and tells the benchmarks that need it why they must skip.
REASON = "_torchrl.missing"
NO_SOURCES = "this version ships no C++ sources"
NOT_ASKED_FOR = "its class says `needs_extension = False`"

_COMPILE_SCRIPT = Path(__file__).with_name("compile_main.py")
_COMPILE_TIMEOUT_SECONDS = 1800
# Raise this when what may be cached changes.
_LAYOUT = 2
# tensordict's was _tensordict, and then _C.
_MODULE_NAME = re.compile(rb"(?:PYBIND11_MODULE\(\s*|PyInit_)(_\w+)")


class ExtensionError(BuildError):
    """A tensordict's extension can't be compiled. It does not import without one."""


def toolchain(stack: Stack) -> str:
    """Returns the compiler's version for the caches' keys, so that a new one gets its own try."""
    if missing := _missing_toolchain(stack):
        return missing
    compilers = [_compiler(), *([[nvcc]] if (nvcc := _nvcc()) else [])]
    asked = (subprocess.run([*c, "--version"], capture_output=True, text=True) for c in compilers)
    return "".join(done.stdout for done in asked)


def _nvcc() -> str | None:
    """Returns CUDA's compiler where torch looks for it, if there is a GPU to compile for."""
    places = f"{os.environ.get('CUDA_HOME')}/bin", *os.get_exec_path(), "/usr/local/cuda/bin"
    return shutil.which("nvcc", path=os.pathsep.join(places)) if gpu.model() else None


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "")) or ["c++"]


def _missing_toolchain(stack: Stack) -> str | None:
    if not shutil.which(_compiler()[0]):
        return f"there is no C++ compiler ({_compiler()[0]} was not found)"
    if not (stack.interpreter.headers / "Python.h").exists():
        return "Python's C headers are not installed"
    return None


def add_extension(
    package: Path, stack: Stack, cache: Cache, say: Callable[[str], None], is_needed: bool
) -> None:
    """Put the library in a torchrl/ folder, or else the reason why there is none."""
    # A wheel's own library is linked against some other torch, and doesn't load.
    for shipped in package.glob("_torchrl*.so"):
        shipped.unlink()
    sources = package / "csrc"
    if not any(sources.glob("*.cpp")):
        (package / REASON).write_text(NO_SOURCES)
    elif not (is_needed or _has_distributions_in_it(package)):
        (package / REASON).write_text(NOT_ASKED_FOR)
    elif reason := _add_library(package, "_torchrl", stack, cache, say):
        (package / REASON).write_text(reason)


def _has_distributions_in_it(package: Path) -> bool:
    """Says whether TanhNormal needs the extension, as it did in 2023. No workload can know that."""
    file = package / "modules" / "distributions" / "continuous.py"
    return file.exists() and b"\nfrom torchrl._torchrl import" in file.read_bytes()


def add_tensordict_extension(
    package: Path, stack: Stack, cache: Cache, say: Callable[[str], None]
) -> None:
    """Puts the library in a tensordict/ folder that has C++ sources, or raises ExtensionError."""
    if files := sorted(package.glob("csrc/*.cpp")):
        found = _MODULE_NAME.search(b"".join(map(Path.read_bytes, files)))
        name = found[1].decode() if found else "_C"
        for shipped in package.glob(f"{name}.*so"):
            shipped.unlink()
        if reason := _add_library(package, name, stack, cache, say):
            may_pass = bool(_missing_toolchain(stack))
            raise ExtensionError(f"tensordict needs its C++ extension, and {reason}", may_pass)


def _add_library(
    package: Path, name: str, stack: Stack, cache: Cache, say: Callable[[str], None]
) -> str | None:
    """Compiles a package's sources, or finds them compiled. Returns the reason if it can't."""
    if reason := _missing_toolchain(stack):
        return reason
    sources = package / "csrc"
    entry = cache.get(_entry_name(sources, stack), partial(_compile, sources, name, stack, say))
    if (failure := entry.path / f"{name}.missing").exists():
        return failure.read_text()
    shutil.copyfile(entry.path / f"{name}.so", package / f"{name}.so")
    return None


def _entry_name(sources: Path, stack: Stack) -> str:
    # Two distributors' builds of one version of torch need not link alike.
    torch = stack.packages["torch"], stack.own_python
    paths = sorted(filter(Path.is_file, sources.rglob("*")))
    files = [(path.relative_to(sources), path.read_bytes()) for path in paths]
    tools = _LAYOUT, torch, stack.interpreter.cache_tag, toolchain(stack)
    return f"extension-{digest((tools, files))}"


def _compile(
    sources: Path, name: str, stack: Stack, say: Callable[[str], None], entry: Path
) -> None:
    project = project_name(sources.parent.name)
    say(f"Compiling {project}'s C++ extension, once for these sources (about a minute)")
    with stack.host() as host, tempfile.TemporaryDirectory(dir=host.scratch) as scratch:
        # torch's build file breaks on some characters that the cache's own path may hold.
        copy = shutil.copytree(sources, Path(scratch, sources.parent.name, "csrc"))
        try:
            argv: list[str | Path] = [stack.python, "-P", _COMPILE_SCRIPT, copy, scratch, name]
            argv += ["cuda"] * bool(_nvcc())
            host.execute(argv, _COMPILE_TIMEOUT_SECONDS)
        except JobError as error:
            lines = error.output.replace(f"{scratch}/", "").splitlines()
            errors = [line for line in lines if "error: " in line.lower()]
            faults = [line for line in lines if is_machines_fault(line)]
            # Only what the sources did wrong may be cached. The machine can do better next time.
            if faults or not errors or error.may_pass:
                raise UserError(
                    f"The C++ compiler was stopped ({faults[0].strip() if faults else error}). "
                    "Free some memory or disk space and try again."
                ) from None
            cause = next((line for line in errors if " error: " in line), errors[0])[:300]
            say(f"The extension does not compile, so what needs it gives no number: {cause}")
            (entry / f"{name}.missing").write_text(f"its sources do not compile: {cause}")
        else:
            shutil.copyfile(Path(scratch, f"{name}.so"), entry / f"{name}.so")
