"""A pair: two fresh processes, one for each build, that take turns."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import Stack
from torchrl_asv.measure import profiler
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.outcome import Absence, SideName
from torchrl_asv.measure.profile import Recording, read_threads
from torchrl_asv.processes.host import Job, JobError
from torchrl_asv.suite import Case
from torchrl_asv_runtime.turns import take_turns

# Shorter than this, a turn would mostly measure the caches that the other side left cold.
MIN_TURN_SECONDS = 0.02
# Fewer would not show how far they scatter.
LEAST_TURNS = 4
# Each pair is forked anew. After this many, the builds are imported anew too, with another seed.
PAIRS_AN_IMPORT = 12
# For each side.
PROFILE_SECONDS, PROFILE_SLACK_SECONDS = 4, 30

Answer = TypeVar("Answer")
Turns = dict[SideName, list[float]]


class NotMeasuredError(Exception):
    def __init__(self, *absences: Absence) -> None:
        super().__init__(*absences)
        self.absences = absences


@dataclass
class _Side:
    name: SideName
    job: Job
    timeout: float
    case: Case

    def ask(self, **request: object) -> Any:
        """Returns the side's reply. Its whole process group is paused until it is asked."""
        self.job.resume()
        reply = self._reply(request)
        if request["do"] != "close":
            self.job.pause()
        return reply

    def record(self, scratch: Path, build: Build) -> Recording:
        self.job.resume()
        work = partial(self._reply, {"do": "repeat", "seconds": PROFILE_SECONDS})
        threads = profiler.record(self.job.pid, scratch, work)
        self.job.pause()
        return read_threads(threads, build.path)

    def _reply(self, request: dict[str, object]) -> Any:
        try:
            return self.job.ask(
                request, self.timeout + PROFILE_SLACK_SECONDS * ("seconds" in request)
            )
        except JobError as error:
            raise NotMeasuredError(self.failure(error)) from None

    def failure(self, error: JobError) -> Absence:
        return Absence(self.name, "failed", str(error), error.traceback if self.case.own else "")

    def sample(self, bursts: int) -> float:
        return float(self.ask(do="sample", bursts=bursts)["value"])


def _of_each(sides: list[_Side], ask: Callable[[_Side], Answer]) -> list[Answer]:
    """Asks every side, even after a failure: one on both sides is not the head's doing."""
    answers, absences = [], list[Absence]()
    for side in sides:
        try:
            answers.append(ask(side))
        except NotMeasuredError as error:
            absences += error.absences
    if absences:
        raise NotMeasuredError(*sorted(absences, key=lambda absence: absence.side))
    return answers


class Pair:
    """Runs cases on two builds, or with no head counts them on one.

    Pairs differ in `number`, which says which side leads, on which core, and seeds string hashing.
    """

    def __init__(
        self,
        stack: Stack,
        base: Build,
        head: Build | None,
        number: int,
        timeout: float,
        hosts: Hosts | None = None,
    ) -> None:
        self._number = number
        self._timeout = timeout
        builds: list[tuple[SideName, Build | None]] = [("base", base), ("head", head)]
        self._builds = {name: build for name, build in builds[:: -1 if number % 2 else 1] if build}
        self._own_hosts = Hosts(stack)
        self._hosts = hosts or self._own_hosts
        # Of the last case: the bursts in a turn, the time of all turns, and what each side printed.
        self.bursts, self.seconds = 1, 0.0
        self.output: dict[SideName, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._own_hosts.close()

    def sample(
        self,
        case: Case,
        seconds: float,
        head_case: Case | None = None,
        least: int = 0,
        bursts: int = 0,
    ) -> Turns:
        """Returns each side's samples of the same work, from `least` turns or `seconds` of them.

        With `head_case`, two cases are compared in place of two builds.
        """
        with self._open(case, head_case) as sides:
            if case.in_process:
                self._share_a_core(sides)
            start = time.perf_counter()
            first = [[value] for value in _of_each(sides, lambda side: side.sample(1))]
            needed = math.ceil(2 * MIN_TURN_SECONDS / (time.perf_counter() - start))
            self.bursts = max(bursts, needed)
            # That turn has shown how many bursts make one, and counts only if it was a whole one.
            kept = int(self.bursts == 1)

            def is_enough(taken: int) -> bool:
                # After an even number, each side has led as often as the other.
                turns = kept + taken
                is_whole = turns >= max(LEAST_TURNS, least) and turns % 2 == 0
                return is_whole and time.perf_counter() > start + seconds

            one, other = (partial(side.sample, self.bursts) for side in reversed(sides))
            rest = take_turns(one, other, is_enough)[::-1]
            self.seconds = time.perf_counter() - start
        return {side.name: first[i][:kept] + rest[i] for i, side in enumerate(sides)}

    def set_up(self, case: Case) -> None:
        """Raises NotMeasuredError unless the case can be set up."""
        with self._open(case):
            pass

    def count(self, case: Case) -> dict[SideName, list[dict[str, Any]] | None]:
        """Returns each side's calls by function, or None where they can't be counted."""
        with self._open(case) as sides:
            return dict(_of_each(sides, lambda s: (s.name, s.ask(do="count")["functions"])))

    def trace(self, case: Case) -> dict[SideName, dict[str, Any]]:
        """Returns the functions that each side runs, with their weights."""
        with self._open(case, traced=True) as sides:
            return {side.name: side.ask(do="trace") for side in sides}

    def record(self, case: Case) -> dict[SideName, Recording]:
        """Profiles one side after the other, or raises NotProfiledError."""
        with self._open(case, profiler=os.getpid()) as sides:
            builds = self._builds
            scratch = self._hosts.get(builds["base"]).scratch
            return {side.name: side.record(scratch, builds[side.name]) for side in sides}

    def _share_a_core(self, sides: list[_Side]) -> None:
        """Pins single threads to one core. Else one side may get a busier or a slower one."""
        if all(side.job.is_one_thread for side in sides):
            cores = sorted(os.sched_getaffinity(0))
            # From the process id, so that two commands on a large machine rarely meet.
            core = cores[(os.getpid() + self._number) % len(cores)]
            for side in sides:
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(side.job.pid, [core])

    @contextlib.contextmanager
    def _open(
        self, case: Case, head_case: Case | None = None, **options: object
    ) -> Iterator[list[_Side]]:
        seed, timeout = self._number // PAIRS_AN_IMPORT, case.timeout or self._timeout
        hosts = {name: self._hosts.get(build, seed) for name, build in self._builds.items()}
        sides: list[_Side] = []
        absences, self.output = [], {}
        with contextlib.ExitStack() as jobs:
            jobs.callback(lambda: self.output.update({s.name: s.job.output for s in sides}))
            for name, host in hosts.items():
                own = (head_case or case) if name == "head" else case
                try:
                    args = {"case_id": own.id, **options, **({"own": own.own} if own.own else {})}
                    job = host.start(self._hosts.stack.job("serve"), **args)
                    sides.append(_Side(name, jobs.enter_context(job), timeout, own))
                except JobError as error:
                    absences.append(Absence(name, "failed", str(error)))
                    self.output[name] = error.output
            # Both sides set up at once.
            since = time.monotonic()
            for side in sides:
                try:
                    if reason := side.job.receive(timeout, since)["skipped"]:
                        absences.append(Absence(side.name, "skipped", reason))
                    else:
                        side.job.pause()
                except JobError as error:
                    absences.append(side.failure(error))
            if absences:
                raise NotMeasuredError(*sorted(absences, key=lambda absence: absence.side))
            yield sides
            _of_each(sides, lambda side: side.ask(do="close"))
