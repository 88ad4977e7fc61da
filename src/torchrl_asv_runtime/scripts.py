"""Answers requests about a script, each run of which gets a fork of this process."""

import contextlib
import ctypes
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable
from typing import Any

import psutil

from . import counting, errors, process, profiling, workers
from .case import Case
from .errors import OwnCodeError
from .measures import MEASURES
from .skips import Skip

# py-spy looks for new processes ten times a second.
ATTACH_SECONDS = 0.4
_PR_SET_CHILD_SUBREAPER = 36
Reply = dict[str, Any]
# The peak memory of the last run.
_last_run: Reply = {}


def run(answer: Callable[[Case, str], Reply], case: Case, do: str, **_: object) -> Reply:
    """Runs the script for its time or a count. A whole run has no first use, and keeps nothing."""
    if do == "time":
        reply = _in_a_fork(lambda: answer(case, do) | {"peak": answer(case, "peak_memory")})
        _last_run.update(reply.pop("peak", {}))
        return reply
    if do in MEASURES and MEASURES[do].how == "count":
        return _in_a_fork(lambda: _count(lambda: answer(case, do)))
    return _last_run if do == "peak_memory" else {}


def _count(work: Callable[[], Reply]) -> Reply:
    watch = workers.Watch(interrupts=True)
    try:
        reply = work()
    finally:
        # Also after an error, which the interruption may have become on its way.
        watch.require_none()
    files = [function["file"] or "" for function in reply.get("functions", ())]
    if files and not any(file.startswith(counting.PROJECTS) for file in files):
        raise OwnCodeError(
            "it runs no code of TorchRL or tensordict, so there is nothing to compare"
        )
    return reply


def _in_a_fork(work: Callable[[], Reply]) -> Reply:
    """Returns what `work` returns in a child, and ends every process that it leaves."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+") as file:
        if (child := os.fork()) == 0:
            try:
                workers.start_fork_server()
                process.seed()
                time.sleep(ATTACH_SECONDS * (profiling.PROFILER_VARIABLE in os.environ))
                json.dump(work(), file)
            except Skip as skip:
                json.dump({"skipped": str(skip)}, file)
            except BaseException as error:
                json.dump(errors.describe(error), file)
            finally:
                file.flush()
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _end_children()
        file.seek(0)
        text = file.read()
    if not text:
        ending = f"a signal ({signal.strsignal(-status)})" if status < 0 else f"os._exit({status})"
        raise OwnCodeError(f"it was ended by {ending}")
    return dict(json.loads(text))


def _end_children() -> None:
    while children := psutil.Process().children():
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
            child.wait()
