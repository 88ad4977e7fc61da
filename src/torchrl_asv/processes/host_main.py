"""A host: the process that forks jobs, and removes every trace of them when they end.

It runs as a script under the measured interpreter, so it uses the standard library only. It has
a session of its own and outlives its owner just long enough to clean up, even after `kill -9`.
"""

import contextlib
import ctypes
import importlib
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, NoReturn

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
MAX_MESSAGE_BYTES = 1 << 16
# Workers bind sockets in the scratch folder, and a socket's whole path may have only 107 bytes.
MAX_SCRATCH_BYTES = 64
SHARED_MEMORY = Path("/dev/shm")


def prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def call(target: str, *args: object, **kwargs: object) -> None:
    module, function = target.split(":")
    getattr(importlib.import_module(module), function)(*args, **kwargs)


def describe(error: Exception) -> dict[str, object]:
    output = "".join(traceback.format_exception(error))[-8000:]
    types = [base.__name__ for base in type(error).__mro__]
    # A syntax error has its file and line only in its text.
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:400]
    return {"error": reason, "output": output, "types": types}


def use_scratch(folder: Path, shared_memory_prefix: str) -> None:
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    if len(bytes(folder)) > MAX_SCRATCH_BYTES:
        # Inheritable, so that the name outlasts a cold start.
        os.set_inheritable(descriptor := os.open(folder, os.O_DIRECTORY), True)
        folder = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
    os.environ.update(TMPDIR=str(folder), TORCHRL_ASV_SHM_PREFIX=shared_memory_prefix)
    tempfile.tempdir = None


def prepend_to_path(folder: str) -> None:
    sys.path.insert(0, folder)
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, os.environ["PYTHONPATH"]])


def remove_shared_memory(*patterns: str) -> None:
    for pattern in patterns:
        for path in SHARED_MEMORY.glob(pattern):
            path.unlink(missing_ok=True)


class Host:
    def __init__(self, control: socket.socket, scratch: Path, name: str = "") -> None:
        self.control = control
        self.scratch = scratch
        # What the names of its jobs' semaphores begin with.
        self.name = name or scratch.name
        self.jobs: set[int] = set()

    def serve(self) -> NoReturn:
        """Says that it is ready, and takes requests until its owner has gone."""
        try:
            self.control.send(b"null")
            while (received := socket.recv_fds(self.control, MAX_MESSAGE_BYTES, 1))[0]:
                request = json.loads(received[0])
                if "stop" in request:
                    reply = self.stop(request["stop"])
                else:
                    reply = self.start(request, received[1][0])
                self.control.send(json.dumps(reply).encode())
        finally:
            self.exit()

    def start(self, request: dict[str, Any], channel: int) -> int:
        sys.stdout.flush()
        pid = os.fork()
        if pid == 0:
            self.become_job(request, channel)
        self.jobs.add(pid)
        # Both sides set the group, so that it exists whichever runs first.
        with contextlib.suppress(PermissionError):
            os.setpgid(pid, pid)
        os.close(channel)
        return pid

    def become_job(self, request: dict[str, Any], channel: int) -> NoReturn:
        status = 1
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.setpgid(0, 0)
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            self.control.close()
            log = os.open(request["log"], os.O_WRONLY | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            pid = os.getpid()
            scratch, name = self.scratch / str(pid), f"{self.name}-{pid}"
            use_scratch(scratch, name)
            if "host" in request:
                for folder in request["host"]:
                    prepend_to_path(folder)
                main(str(channel), str(scratch), request["preload"], name, **request["args"])
            if "argv" in request:
                os.chdir(request["cwd"])
                os.execvp(request["argv"][0], request["argv"])
            call(request["call"], channel, **request["args"])
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def stop(self, pid: int) -> int:
        """Kill a job's whole process group, and return the job's exit status."""
        # The job is not reaped before this, so its id can't belong to anyone else.
        os.killpg(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        members = [pid]
        with contextlib.suppress(ChildProcessError):
            while True:
                members.append(os.waitpid(-pid, 0)[0])
        self.jobs.remove(pid)
        remove_shared_memory(f"sem.{self.name}-{pid}-*", *(f"torch_{m}_*" for m in members))
        shutil.rmtree(self.scratch / str(pid), ignore_errors=True)
        return status

    def exit(self, *_: object) -> NoReturn:
        """Cleans up and exits. It handles SIGTERM too, so that no signal can come between."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            self.clean_up()
        finally:
            # Unloading torch takes most of a second and releases nothing that matters.
            os._exit(0)

    def clean_up(self) -> None:
        for pid in list(self.jobs):
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                self.stop(pid)
        # Descendants that left their job's group have been handed to this subreaper.
        # Not psutil: users choose a stack's pins, and a host must clean up whatever they lack.
        adopted = Path(f"/proc/self/task/{os.getpid()}/children")
        while adopted.exists() and (strays := adopted.read_text().split()):
            for stray in map(int, strays):
                os.kill(stray, signal.SIGKILL)
                os.waitpid(stray, 0)
                remove_shared_memory(f"torch_{stray}_*")
        remove_shared_memory(f"sem.{self.name}-*")
        shutil.rmtree(self.scratch, ignore_errors=True)


def main(
    control_fd: str, scratch: str, preload: str = "", name: str = "", **args: object
) -> NoReturn:
    """Runs a host. A `preload` that takes `args` is given the way to serve, and calls it itself."""
    host = Host(socket.socket(fileno=int(control_fd)), Path(scratch), name)
    try:
        signal.signal(signal.SIGTERM, host.exit)
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        use_scratch(host.scratch, host.name)
        if preload:
            try:
                call(preload, *[host.serve] * bool(args), **args)
            except Exception as error:
                host.control.send(json.dumps(describe(error)).encode())
                raise
        host.serve()
    finally:
        host.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
