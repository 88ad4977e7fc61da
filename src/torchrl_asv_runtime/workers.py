"""Starts TorchRL's `spawn` workers from a fork server that has already done the imports.

A spawned worker spends several seconds importing torch. One from the server gets the same pickled
arguments and the same empty state, in milliseconds. `--launch-method spawn` turns this off.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from multiprocessing import connection, context, forkserver, process
from typing import Any

from . import gpu
from .skips import Skip


def start_fork_server() -> None:
    """Starts the server as a copy of this process, so call it before any work is done."""
    address = connection.arbitrary_address("AF_UNIX")  # type: ignore[attr-defined]
    alive_read, alive_write = os.pipe()
    # multiprocessing has no public way to adopt a server. This one holds from 3.11 on.
    server: Any = forkserver._forkserver
    options: dict[str, Any] = {}
    if hasattr(server, "_forkserver_authkey"):
        # From Python 3.14 on, a client must prove that it knows the server's key.
        options["authkey_r"], key_write = os.pipe()
        server._forkserver_authkey = os.urandom(vars(forkserver)["_AUTHKEY_LEN"])
        os.write(key_write, server._forkserver_authkey)
        os.close(key_write)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        pid = os.fork()
        if pid == 0:
            try:
                os.close(alive_write)
                forkserver.main(listener.detach(), alive_read, preload=[], **options)
            finally:
                os._exit(0)
    for descriptor in (alive_read, *options.values()):
        os.close(descriptor)
    server._forkserver_address = address
    server._forkserver_alive_fd = alive_write
    server._forkserver_pid = pid
    spawn_process: Any = context.SpawnProcess
    spawn_process._Popen = vars(context.ForkServerProcess)["_Popen"]


def stop_fork_server() -> None:
    """Ends a server that has no workers. multiprocessing starts another if one is wanted."""
    server: Any = forkserver._forkserver
    os.kill(server._forkserver_pid, signal.SIGKILL)
    os.waitpid(server._forkserver_pid, 0)
    server._forkserver_pid = None


def idle_threads() -> int:
    return sum(map(_is_idle, threading.enumerate()))


def _is_idle(worker: object) -> bool:
    """Says whether it is a progress bar's watchdog. torch.compile leaves one behind."""
    return type(worker).__module__.startswith("tqdm")


class WorkerStarted(BaseException):
    """Ends a run that was only to be counted. Code that catches Exception lets it pass."""


class Watch:
    """Notes whether code that doesn't declare it starts a process or a thread."""

    def __init__(self, interrupts: bool = False) -> None:
        self._started, self._interrupts = set[type](), interrupts
        self._elsewhere = _seconds_in_other_threads()
        kinds: tuple[Any, ...] = process.BaseProcess, threading.Thread
        for kind in kinds:
            kind.start = self._noting(kind.start)

    @property
    def has_seen_one(self) -> bool:
        return bool(self._started) or _has_native_workers()

    def share(self, seconds: float) -> float:
        """Returns how much of some seconds of work the others did: all, unless they are threads."""
        if _has_native_workers() or not all(issubclass(k, threading.Thread) for k in self._started):
            return 1
        return (_seconds_in_other_threads() - self._elsewhere) / seconds

    def require_none(self) -> None:
        if self.has_seen_one:
            raise Skip("it starts workers or threads, whose work can't be counted")

    def _noting(self, start: Callable[[Any], None]) -> Callable[[Any], None]:
        def note_and_start(worker: Any) -> None:
            if not _is_idle(worker):
                self._started.add(type(worker))
                if self._interrupts:
                    raise WorkerStarted
            start(worker)

        return note_and_start


def _has_native_workers() -> bool:
    import torch

    return bool(torch.get_num_threads() > 1 or gpu.is_in_use())


def _seconds_in_other_threads() -> float:
    return time.process_time() - time.thread_time()
