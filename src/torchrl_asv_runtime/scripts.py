"""Answers requests about a script, each run of which gets a fork of this process."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from . import counting, errors, footprint, gpu, kept, own_files, process, profiling, workers
from .case import Case
from .errors import OwnCodeError
from .measures import MEASURES
from .own_code import OwnCode
from .phases import Phases
from .skips import Skip

# py-spy looks for new processes ten times a second.
ATTACH_SECONDS = 0.25
POLL_SECONDS = 0.2
LEAST_EVENTS = 8
_PR_SET_CHILD_SUBREAPER = 36
Reply = dict[str, Any]


class Runs:
    """The runs of one script. `answer` takes a measure from a case."""

    def __init__(self, code: OwnCode, answer: Callable[[Case, str], Reply]) -> None:
        self._code, self._answer = code, answer
        # By measure: what the last timed run gave beside its time.
        self._last: dict[str, Reply] = {}

    def reply_to(self, do: str, events: Sequence[int] = (), **_: object) -> Reply:
        if do == "time":
            reply, peak = self._in_a_fork(self._time)
            self._last = reply.pop("others", {})
            if memory := self._last.get("peak_memory"):
                # Workers that a script has closed are gone by its end.
                reply["peak"] = memory["value"] = max(memory["value"], peak)
            return reply
        if do in MEASURES and MEASURES[do].how == "count":
            return self._in_a_fork(lambda case: self._count(case, do))[0]
        if events:
            return self._in_a_fork(lambda case: _kept(case, events))[0]
        return self._last.get(do, {})

    def _time(self, case: Case) -> Reply:
        watch, phases = workers.Watch(), Phases()
        phases.watch_calls()
        start, others = time.perf_counter(), {}
        reply = own_files.with_phases(self._answer(case, "time"), phases)
        for name in ("peak_memory", "gpu_memory"):
            with contextlib.suppress(Skip):
                others[name] = self._answer(case, name)
        if phases.first_end:
            share = min(1, (phases.first_end - start) / reply["wall"])
            others["first_use"] = {"value": share * reply["seconds"]}
        seen = {"events": phases.events, "workers": watch.has_seen_one, "gpu": gpu.is_in_use()}
        return reply | seen | {"others": others, "workers_share": watch.share(reply["seconds"])}

    def _count(self, case: Case, measure: str) -> Reply:
        if MEASURES[measure].on_gpu:
            return self._answer(case, measure)
        watch = workers.Watch(interrupts=True)
        try:
            reply = self._answer(case, measure)
        finally:
            # Also after an error, which the interruption may have become on its way.
            watch.require_none()
        files = [function["file"] or "" for function in reply.get("functions", ())]
        if files and not any(file.startswith(counting.PROJECTS) for file in files):
            raise OwnCodeError(
                "it runs no code of TorchRL or tensordict, so there is nothing to compare"
            )
        return reply

    def _in_a_fork(self, work: Callable[[Case], Reply]) -> tuple[Reply, int]:
        """Returns what `work` returns in a child, and the peak memory seen with its workers."""
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # A short name, since workers bind sockets in it.
        (scratch := Path(tempfile.gettempdir(), "r")).mkdir()
        with tempfile.TemporaryFile("w+") as file:
            if (child := os.fork()) == 0:
                try:
                    json.dump(self._run(work, scratch), file)
                    file.flush()
                finally:
                    os._exit(0)
            status, peak = _wait(child)
            _end_children()
            shutil.rmtree(scratch, ignore_errors=True)
            file.seek(0)
            text = file.read()
        if not text:
            how = f"a signal ({signal.strsignal(-status)})" if status < 0 else f"os._exit({status})"
            raise OwnCodeError(f"it was ended by {how}")
        return dict(json.loads(text)), peak

    def _run(self, work: Callable[[Case], Reply], scratch: Path) -> Reply:
        try:
            os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
            case = Case(own_files.Script(own_files.move_in(self._code).path), "time_run", ())
            profiling.mark_if_asked(case)
            workers.start_fork_server()
            process.seed()
            time.sleep(ATTACH_SECONDS * (profiling.PROFILER_VARIABLE in os.environ))
            try:
                return work(case)
            finally:
                case.close()
        except BaseException as error:
            return errors.describe(error)


def _kept(case: Case, events: Sequence[int]) -> Reply:
    """Returns what a run keeps, from three censuses. `events` are those of an earlier run.

    A loop is seen between its own calls, since its variables may be gone by the end. Within one
    long call, such as a rollout, only the end tells what is kept from what is being collected.
    """
    if sum(events) < LEAST_EVENTS:
        raise Skip("it is too short to show what it keeps")
    (phases := Phases()).watch_calls()
    is_one_call = events[0] < LEAST_EVENTS
    total = events[is_one_call]
    due = [total // 3, 2 * total // 3] if is_one_call else [n * total // 4 for n in (1, 2, 3)]

    def mark_if_due(is_within: bool) -> None:
        if is_within == is_one_call and phases.events[is_within] in due:
            case.units = phases.events[is_within] / total
            kept.mark(case)

    phases.on_event = mark_if_due
    case.work()
    case.units = 1
    references = kept.references(case)
    # A batch that is half full, and then a late import, would look like growth too.
    references["value"] *= bool(references["cause"])
    return {"kept": references, "kept_tensors": kept.tensor_bytes(case)}


def _wait(child: int) -> tuple[int, int]:
    """Returns a run's exit status, and the most memory that it had together with any workers."""
    peak = 0
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            return int(psutil.Process(child).wait(POLL_SECONDS) or 0), peak
        # The first two are the run itself and its fork server.
        if len(family := psutil.Process().children(recursive=True)) > 2:
            peak = max(peak, footprint.peak_of(family))


def _end_children() -> None:
    while children := psutil.Process().children():
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
            child.wait()
