"""Installs a stack, and keeps it at the versions of its lock."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from torchrl_asv.build import gpu
from torchrl_asv.build.interpreter import installed
from torchrl_asv.build.lock import Lock, lockable
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.stack_python import stack_python
from torchrl_asv.errors import UserError
from torchrl_asv.processes.host import Host, JobError
from torchrl_asv.store.files import replacing_folder

_PYTORCH_INDEX = "https://download.pytorch.org/whl"
_CUDA_LIBRARIES = ("cuda-", "nvidia-", "triton")


def install(
    stack: Stack, pins: Mapping[str, str], timeout: float, lock: Lock, say: Callable[[str], None]
) -> None:
    """Makes the virtualenv, with the pinned packages and what they pull in."""
    python = stack_python(stack.prefix.parent, say)
    _execute(stack, [sys.executable, "-m", "virtualenv", "--python", python, stack.prefix], timeout)
    backend, _, is_chosen, reason = gpu.backend()
    if reason:
        say(reason)
    size = {"cpu": "for the CPU, 200 MB", "pip": "as pip has it, 3 GB if that is with CUDA"}
    say(
        f"Installing the stack into {stack.prefix}, once. It downloads torch "
        f"({size.get(backend, f'for {backend}')}), the simulators and what they need."
    )
    if backend != "pip" and "torch" in pins:
        try:
            _install_torch(stack, backend, pins["torch"], timeout)
        except UserError:
            # pip's build would not run on that driver.
            if is_chosen or reason:
                raise
            say("No build of torch for the CPU is within reach. Taking pip's, 3 GB with CUDA.")
    # In one call, so that no package can pull in a second torch.
    pip_install(stack, as_pins(pins), _for_torch(stack, lock.read()), timeout)


def complete(stack: Stack, lock: Lock, timeout: float, say: Callable[[str], None]) -> None:
    """Moves packages to their locked versions, adds simulators, and locks whatever is new."""
    locked, present = _for_torch(stack, lock.read()), lockable(stack.packages)
    if moved := {n: locked[n] for n, v in present.items() if locked.get(n, v) != v}:
        say(f"Moving the stack to its lock: {', '.join(as_pins(moved))}")
        pip_install(stack, as_pins(moved), locked, timeout)
        del vars(stack)["packages"]
    _extend(lock, _for_torch(stack, lockable(stack.packages)), say)
    for name, folder in stack.added_folders.items():
        own = lock.of_added(folder.name)
        try:
            if not folder.exists():
                say(f"Installing {folder.name}, once, for the workloads that need it")
                _add_simulator(stack, name, own.read() | lockable(stack.packages), timeout)
        except UserError as error:
            say(f"The workloads that need {name} will fail. {error}")
        else:
            _extend(own, installed(folder.glob("lib/python*/site-packages")), say)


def _add_simulator(stack: Stack, name: str, locked: Mapping[str, str], timeout: float) -> None:
    with replacing_folder(stack.added_folders[name]) as draft:
        draft.mkdir(parents=True)
        # pip takes what the stack has for given, and can't change it under the lock.
        pip_install(stack, [f"--prefix={draft}", f"{name}=={stack.added[name]}"], locked, timeout)


def _extend(lock: Lock, packages: Mapping[str, str], say: Callable[[str], None]) -> None:
    if lock.extend(packages):
        say(f"Locked new packages in {lock.path}. Commit it, so that others install the same.")


def _for_torch(stack: Stack, versions: Mapping[str, str]) -> dict[str, str]:
    """Leaves out the CUDA libraries of pip's torch if the stack has another, such as +cu126."""
    is_other = "+" in installed(stack.interpreter.path).get("torch", "")
    return {n: v for n, v in versions.items() if not (is_other and n.startswith(_CUDA_LIBRARIES))}


def as_pins(versions: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" if version else name for name, version in versions.items()]


def pip_install(stack: Stack, args: list[str], locked: Mapping[str, str], timeout: float) -> None:
    """Runs the tooling's pip on the stack's interpreter, which need not have one."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
        print(*as_pins(locked), sep="\n", file=constraints, flush=True)
        pip = [sys.executable, "-m", "pip", "--python", str(stack.python), "install", "--no-input"]
        _execute(stack, [*pip, "-c", constraints.name, *args], timeout)


def _install_torch(stack: Stack, backend: str, version: str, timeout: float) -> None:
    """Installs one of torch's other builds: from pip's own index, or else from PyTorch's."""
    args = ["--no-deps", f"torch=={version}+{backend}"]
    try:
        pip_install(stack, args, {}, timeout)
    except UserError:
        pip_install(stack, [f"--index-url={_PYTORCH_INDEX}/{backend}", *args], {}, timeout)


def _execute(stack: Stack, argv: list[str | Path], timeout: float) -> None:
    try:
        with Host(env=stack.environment(is_for_pip=True) | {"PIP_USER": "false"}) as host:
            host.execute(argv, timeout)
    except JobError as error:
        tail = "\n".join(error.output.splitlines()[-8:])
        raise UserError(
            f"Can't install the stack ({error}). Check the network, pip's index-url, the free "
            f"disk space, the pins in asv.conf.json and the lock in stacks/. pip said:\n{tail}"
        ) from None
