"""Calls a function of the runtime in every worker, between two steps of the worker's own code."""

import faulthandler
import importlib
import json
import multiprocessing
import os
import signal
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from .skips import Skip
from .stopwatch import family

# A process that has no handler for these ignores them. At the second, it prints its stacks.
_SIGNAL, STACKS_SIGNAL = signal.SIGURG, signal.SIGWINCH
ANSWER_SECONDS, REST_SECONDS, POLL_SECONDS = 20, 5, 0.002
# A worker is at rest once it has been seen asleep this often in a row.
LOOKS_AT_REST = 5
_stock_connect = socket.socket.connect


def listen() -> None:
    """Lets this process answer, and those that it forks. Call before any worker starts."""
    signal.signal(_SIGNAL, _answer)
    faulthandler.register(STACKS_SIGNAL, file=os.dup(2))
    socket.socket.connect = _connect  # type: ignore[method-assign, assignment]


def in_workers(function: str) -> list[Any]:
    """Returns what `module:function` returns in each worker, and in the workers of those."""
    workers = [worker.pid for worker in multiprocessing.active_children() if worker.pid]
    for pid in workers:
        _file(pid, "request").write_text(function)
        os.kill(pid, _SIGNAL)
    answers, deadline = [], time.monotonic() + ANSWER_SECONDS
    for pid in workers:
        while not (file := _file(pid, "answer")).exists():
            if time.monotonic() > deadline:
                raise Skip("a worker does not answer")
            time.sleep(POLL_SECONDS)
        answers += json.loads(file.read_bytes())
        file.unlink()
    return answers


def wait_for_rest() -> None:
    """Waits until the workers have done all that they were given, or raises Skip."""
    workers, looks, deadline = family()[1:], 0, time.monotonic() + REST_SECONDS
    while workers and looks < LOOKS_AT_REST:
        if time.monotonic() > deadline:
            raise Skip("its workers never rest, so their work belongs to no one burst")
        time.sleep(POLL_SECONDS)
        is_busy = any(w.is_running() and w.status() == psutil.STATUS_RUNNING for w in workers)
        looks = 0 if is_busy else looks + 1


def _connect(own: socket.socket, address: Any) -> None:
    """Connects with our signal held back.

    Python takes an interrupted `connect` for one that goes on, which on a Unix socket it does not.
    A worker makes one for each tensor that it gets through a queue.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, [_SIGNAL])
    try:
        _stock_connect(own, address)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [_SIGNAL])


def _answer(*_: object) -> None:
    if (request := _file(os.getpid(), "request")).exists():
        module, function = (name := request.read_text()).split(":")
        request.unlink()
        own = getattr(importlib.import_module(module), function)()
        request.write_text(json.dumps([own, *in_workers(name)]))
        request.rename(_file(os.getpid(), "answer"))


def _file(pid: int, kind: str) -> Path:
    return Path(tempfile.gettempdir(), f"{pid}.{kind}")
