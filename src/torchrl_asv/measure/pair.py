"""A pair: a fresh process for each build, which set one case up and then take turns at it."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from torchrl_asv.build.builds import Build
from torchrl_asv.errors import is_machines_fault
from torchrl_asv.measure import profiler
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.profile import Recording, read_threads
from torchrl_asv.processes.host import Job, JobError, JobTimeoutError
from torchrl_asv.store.finding import Absence, SideName, Trouble
from torchrl_asv.suite import Case

# Shorter than this, a turn would mostly measure the caches that the other side left cold.
MIN_TURN_SECONDS = 0.02
# Fewer would not show how far they scatter.
LEAST_TURNS = 4
# Each pair is forked anew. After this many, the builds are imported anew too, with another seed.
PAIRS_AN_IMPORT = 12
# For each side. A script is run anew for each request.
PROFILE_SECONDS, MOST_PROFILED_REQUESTS = 4, 16
_MISSING_PACKAGE = re.compile(r"No module named '(?!torchrl|tensordict)")
Answer = TypeVar("Answer")
Reply = dict[str, Any]
Turns = dict[SideName, list[float]]


class NotMeasuredError(Exception):
    def __init__(self, *absences: Absence) -> None:
        super().__init__(*absences)
        self.absences = sorted(absences, key=lambda absence: absence.side)


def _failure(side: SideName, error: JobError, case: Case) -> NotMeasuredError:
    trouble: Trouble | None = "package" if _MISSING_PACKAGE.search(str(error)) else None
    if error.may_pass:
        trouble = "timeout" if isinstance(error, JobTimeoutError) else "machine"
    traceback = error.traceback if case.own else ""
    return NotMeasuredError(Absence(side, "failed", str(error), traceback, trouble))


def unless_skipped(side: SideName, reply: Reply) -> Reply:
    if reason := reply.get("skipped"):
        trouble: Trouble | None = "machine" if is_machines_fault(reason) else None
        trouble = "memory" if reply.get("lacks_memory") else trouble
        raise NotMeasuredError(Absence(side, "skipped", reason, trouble=trouble))
    return reply


@dataclass
class _Side:
    name: SideName
    job: Job
    timeout: float
    case: Case

    def receive(self, since: float | None = None) -> Reply:
        try:
            return dict(self.job.receive(self.timeout, since))
        except JobError as error:
            raise _failure(self.name, error, self.case) from None

    def take(self, **options: float) -> Reply:
        self.job.tell({"do": self.case.series or "time", **options})
        return unless_skipped(self.name, self.receive())

    def turn(self, bursts: int) -> float:
        """Takes one turn. The side's whole process group is paused before and after it."""
        self.job.resume()
        value = float(self.take(bursts=bursts)["value"])
        self.job.pause()
        return value

    def keep_busy(self) -> None:
        """Repeats the case for as long as a profile takes."""
        seconds = 0.0
        for _ in range(MOST_PROFILED_REQUESTS):
            if seconds < PROFILE_SECONDS:
                seconds += self.take(seconds=PROFILE_SECONDS / 4)["seconds"]


def _of_each(sides: list[_Side], ask: Callable[[_Side], Answer]) -> list[Answer]:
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


@dataclass
class Pair:
    """Runs cases on a base and a head, or on one of them alone."""

    hosts: Hosts
    # None stands for the TorchRL that the stack itself has.
    builds: Mapping[SideName, Build | None]
    # For one set-up or one request.
    timeout: float
    # Says which side leads, on which core, and seeds string hashing.
    number: int = 0
    # Of the last case: the bursts in a turn, the time of all turns, and what each side printed.
    bursts: int = 1
    seconds: float = 0
    output: dict[SideName, str] = field(default_factory=dict)

    def sample(self, case: Case, seconds: float, least: int = 0, bursts: int = 0) -> Turns:
        """Returns each side's turns at the same work, A B B A: `least`, or `seconds` of them."""
        with self._open(case) as sides:
            if case.in_process and len(sides) > 1:
                self._share_a_core(sides)
            start = time.perf_counter()
            first = _of_each(sides, lambda side: side.turn(1))
            needed = math.ceil(len(sides) * MIN_TURN_SECONDS / (time.perf_counter() - start))
            self.bursts = max(bursts, needed)
            # That turn has shown how many bursts make one, and counts only if it was a whole one.
            taken = int(self.bursts == 1)
            turns = {side.name: [value][:taken] for side, value in zip(sides, first, strict=True)}
            # After an even number, each side has led as often as the other.
            while (
                taken < max(LEAST_TURNS, least)
                or taken % 2
                or time.perf_counter() < start + seconds
            ):
                sides.reverse()
                for side in sides:
                    turns[side.name].append(side.turn(self.bursts))
                taken += 1
            self.seconds = time.perf_counter() - start
        return turns

    def ask(self, case: Case, request: Reply | None, **options: object) -> dict[SideName, Reply]:
        """Returns each side's reply to one request, answered at once. None only sets up."""
        with self._open(case, **options) as sides:
            return self._tell_all(sides, request) if request else {}

    def record(self, case: Case) -> dict[SideName, Recording]:
        """Profiles one side after the other, or raises NotProfiledError."""
        recordings = {}
        with self._open(case, profiler=os.getpid()) as sides:
            for side in sides:
                build = self.builds[side.name]
                assert build
                side.job.resume()
                threads = profiler.record(side.job.pid, side.keep_busy)
                side.job.pause()
                recordings[side.name] = read_threads(threads, build.path)
        return recordings

    def _tell_all(self, sides: list[_Side], request: Reply) -> dict[SideName, Reply]:
        for side in sides:
            side.job.resume()
            side.job.tell(request)
        return dict(_of_each(sides, lambda side: (side.name, side.receive())))

    def _share_a_core(self, sides: list[_Side]) -> None:
        """Pins single threads to one core. Else one side may get a busier or a slower one."""
        if all(side.job.is_one_thread for side in sides):
            cores = sorted(os.sched_getaffinity(0))
            # From the process id, so that two commands on a large machine rarely meet.
            core = cores[(os.getpid() + self.number) % len(cores)]
            for side in sides:
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(side.job.pid, [core])

    @contextlib.contextmanager
    def _open(self, case: Case, **options: object) -> Iterator[list[_Side]]:
        """Sets a case up on all sides at once, and closes it if all goes well."""
        names = list(self.builds)[:: -1 if self.number % 2 else 1]
        hosts = {n: self.hosts.get(self.builds[n], self.number // PAIRS_AN_IMPORT) for n in names}
        options |= {"case_id": case.id, "own": case.own, "copies": len(names)}
        sides: list[_Side] = []
        absences, self.output = [], {}
        with contextlib.ExitStack() as jobs:
            jobs.callback(lambda: self.output.update({s.name: s.job.output for s in sides}))
            for name, host in hosts.items():
                try:
                    job = jobs.enter_context(host.start(self.hosts.stack.job("serve"), **options))
                    sides.append(_Side(name, job, case.timeout or self.timeout, case))
                except JobError as error:
                    absences += _failure(name, error, case).absences
                    self.output[name] = error.output
            try:
                _of_each(sides, partial(_wait_for_set_up, since=time.monotonic()))
            except NotMeasuredError as error:
                absences += error.absences
            if absences:
                raise NotMeasuredError(*absences)
            yield sides
            self._tell_all(sides, {"do": "close"})


def _wait_for_set_up(side: _Side, since: float) -> None:
    unless_skipped(side.name, side.receive(since))
    # Idle workers may spin, and would slow the other side's set-up.
    side.job.pause()
