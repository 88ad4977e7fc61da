"""Answers requests about a script, each run of which gets a fork of this process."""

import ctypes
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import counting, errors, process, workers
from .case import Case
from .errors import OwnCodeError

# py-spy looks for new processes ten times a second.
ATTACH_SECONDS = 0.4
MOST_PROFILED_RUNS = 16
_PR_SET_CHILD_SUBREAPER = 36


def answer(case: Case, request: dict[str, Any]) -> dict[str, Any]:
    if request["do"] == "count":
        return {"functions": _in_a_fork(lambda: _count(case))}
    if request["do"] == "sample":
        values = [_in_a_fork(case.sample) for _ in range(request["bursts"])]
        return {"value": sum(values) / len(values)}
    times: list[float] = []
    while sum(times) < request["seconds"] and len(times) < MOST_PROFILED_RUNS:
        times.append(_in_a_fork(case.sample, ATTACH_SECONDS))
    return {"bursts": len(times)}


def _count(case: Case) -> list[dict[str, Any]] | None:
    watch = workers.Watch(interrupts=True)
    try:
        functions = counting.count_calls_by_function(case)
    except BaseException:
        # The interruption may have become another error on its way.
        if not watch.has_seen_one:
            raise
    if watch.has_seen_one:
        return None
    if not any((function["file"] or "").startswith(counting.PROJECTS) for function in functions):
        raise OwnCodeError(
            "it runs no code of TorchRL or tensordict, so there is nothing to compare"
        )
    return functions


def _in_a_fork(work: Callable[[], Any], delay: float = 0) -> Any:
    """Returns what `work` returns in a child, and ends every process that it leaves."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+") as file:
        if (child := os.fork()) == 0:
            try:
                workers.start_fork_server()
                process.seed()
                time.sleep(delay)
                json.dump({"result": work()}, file)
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
    reply = json.loads(text)
    if "error" in reply:
        raise OwnCodeError(reply["error"], reply["traceback"])
    return reply["result"]


def _end_children() -> None:
    while children := Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        for child in map(int, children):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
