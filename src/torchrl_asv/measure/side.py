"""One side of a pair: a job that serves a case, and the reasons why it may give no number."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from torchrl_asv.errors import is_machines_fault
from torchrl_asv.processes.host import Job, JobError, JobTimeoutError
from torchrl_asv.store.finding import Absence, SideName, Trouble
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import MEASURES

# For each side. A script is run anew for each request.
PROFILE_SECONDS, SCRIPT_PROFILE_SECONDS, MOST_PROFILED_REQUESTS = 4, 2, 16
_MISSING_PACKAGE = re.compile(r"No module named '(?!torchrl|tensordict)")
Answer = TypeVar("Answer")
Reply = dict[str, Any]


class NotMeasuredError(Exception):
    def __init__(self, *absences: Absence) -> None:
        super().__init__(*absences)
        self.absences = sorted(absences, key=lambda absence: absence.side)


def failure(side: SideName, error: JobError, case: Case) -> NotMeasuredError:
    trouble: Trouble | None = "package" if _MISSING_PACKAGE.search(str(error)) else None
    if error.may_pass:
        trouble = "timeout" if isinstance(error, JobTimeoutError) else "machine"
    traceback = error.traceback if case.own or trouble == "timeout" else ""
    return NotMeasuredError(Absence(side, "failed", str(error), traceback, trouble))


def unless_skipped(side: SideName, reply: Reply) -> Reply:
    if reason := reply.get("skipped"):
        trouble: Trouble | None = "machine" if is_machines_fault(reason) else None
        trouble = "memory" if reply.get("lacks_memory") else trouble
        raise NotMeasuredError(Absence(side, "skipped", reason, trouble=trouble))
    return reply


@dataclass
class Side:
    name: SideName
    job: Job
    timeout: float
    case: Case
    # Called whenever a request starts a user's script.
    on_run: Callable[[], object] = lambda: None

    def tell(self, request: Reply) -> None:
        """Resumes the side, and sends it a request. An option may have a value for each side."""
        own = {k: v[self.name] if isinstance(v, dict) else v for k, v in request.items()}
        how = MEASURES[own["do"]].how if own["do"] in MEASURES else None
        if self.case.is_script and (how in ("turns", "count") or "events" in own):
            self.on_run()
        self.job.resume()
        self.job.tell(own)

    def receive(self, since: float | None = None) -> Reply:
        try:
            return dict(self.job.receive(self.timeout, since))
        except JobError as error:
            raise failure(self.name, error, self.case) from None

    def ask(self, do: str, **options: float) -> Reply:
        """Returns the side's reply. Its whole process group is paused until it is asked."""
        self.tell({"do": do, **options})
        reply = self.receive()
        self.job.pause()
        return reply

    def take(self, measure: str, **options: float) -> Reply:
        return unless_skipped(self.name, self.ask(measure, **options))

    def keep_busy(self) -> None:
        """Does a case's first use, or else repeats it for as long as a profile takes."""
        if self.case.series == "first_use":
            self.tell({"do": "first_use"})
            unless_skipped(self.name, self.receive())
            return
        seconds = 0.0
        for _ in range(MOST_PROFILED_REQUESTS):
            if seconds < (SCRIPT_PROFILE_SECONDS if self.case.is_script else PROFILE_SECONDS):
                self.tell({"do": "time", "seconds": PROFILE_SECONDS / 4})
                seconds += unless_skipped(self.name, self.receive())["wall"]


def of_each(sides: list[Side], ask: Callable[[Side], Answer]) -> list[Answer]:
    """Asks every side, even after a failure: one on both sides is not the head's doing."""
    answers, absences = [], list[Absence]()
    for side in sides:
        try:
            answers.append(ask(side))
        except NotMeasuredError as error:
            absences += error.absences
    if absences:
        raise NotMeasuredError(*absences)
    return answers


def tell_all(sides: list[Side], request: Reply) -> dict[SideName, Reply]:
    """Has the sides answer a request at once, unless they might get in each other's way."""
    if sides and sides[0].case.runs_alone and len(sides) > 1:
        return dict(of_each(sides, lambda side: (side.name, tell_all([side], request)[side.name])))
    since = time.monotonic()
    for side in sides:
        side.tell(request)
    return dict(of_each(sides, lambda side: (side.name, side.receive(since))))


def set_up(sides: list[Side]) -> None:
    if sides and sides[0].case.runs_alone:
        of_each(sides, lambda side: side.take("first_use"))
        return
    since = time.monotonic()
    for side in sides:
        side.tell({"do": "first_use"})
    of_each(sides, lambda side: unless_skipped(side.name, side.receive(since)))
