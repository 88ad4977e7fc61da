"""A pair: a fresh process for each build, which set one case up and then take turns at it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from torchrl_asv.build.builds import Build
from torchrl_asv.measure import profiler
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.recording import Recording, read_threads
from torchrl_asv.measure.side import (
    Answer,
    NotMeasuredError,
    Reply,
    Side,
    failure,
    of_each,
    set_up,
    tell_all,
    unless_skipped,
)
from torchrl_asv.measure.turns import Lane, NeedsAllLanesError, Taken, TurnTaker
from torchrl_asv.processes.host import JobError
from torchrl_asv.store.finding import SideName
from torchrl_asv.suite import Case

# Each pair is forked anew. From this many on, each doubling imports anew too, with another seed.
PAIRS_AN_IMPORT = 12


@dataclass
class Pair:
    """Runs cases on a base and a head, or on one of them alone."""

    hosts: Hosts
    # None stands for the TorchRL that the stack itself has.
    builds: Mapping[SideName, Build | None]
    # For one set-up or one request.
    timeout: float
    # Says which side leads, and seeds string hashing.
    number: int = 0
    # What each side printed in the last case.
    output: dict[SideName, str] = field(default_factory=dict)
    # How long that case had its lanes.
    seconds: float = 0

    @property
    def sides(self) -> list[SideName]:
        """The one that leads first."""
        return list(self.builds)[:: -1 if self.number % 2 else 1]

    def sample(
        self, case: Case, seconds: float, least: int = 0, bursts: int = 0, takes_end: bool = True
    ) -> Taken:
        """Lets the sides do the same work in turns, A B B A: `least`, or `seconds` of each."""
        return self._in_a_lane(
            case, lambda sides, lane: TurnTaker(sides, lane, takes_end).take(seconds, least, bursts)
        )

    def ask(self, case: Case, request: Reply | None, **options: object) -> dict[SideName, Reply]:
        """Returns each side's reply to one request, answered at once. None only sets up."""

        def work(sides: list[Side], _: object) -> dict[SideName, Reply]:
            set_up(sides)
            return tell_all(sides, request) if request else {}

        # No count suffers from a neighbour, so workers need not have every core.
        return self._in_a_lane(replace(case, in_process=True), work, **options)

    def record(self, case: Case) -> dict[SideName, Recording]:
        """Profiles the sides, or raises NotProfiledError."""

        def record(side: Side) -> tuple[SideName, list[profiler.Thread]]:
            side.job.resume()
            # Each run of a script is a process that ends.
            limit = None if case.is_script else max(side.timeout, profiler.EXIT_TIMEOUT_SECONDS)
            threads = profiler.record(side.job.pid, side.keep_busy, limit)
            side.job.pause()
            return side.name, threads

        def work(sides: list[Side], _: object) -> dict[SideName, list[profiler.Thread]]:
            for side in sides if not case.series else ():
                side.take("first_use")
            # Not in a `with`, which would keep an interruption from ending the jobs.
            return dict((ThreadPoolExecutor().map if case.runs_at_once else map)(record, sides))

        found = self._in_a_lane(replace(case, is_large=True), work, profiler=os.getpid())
        # In this one thread, since Python 3.11 can't parse in two at once.
        paths = {name: build.path for name, build in self.builds.items() if build}
        options = bool(case.series), bool(case.own)
        return {name: read_threads(found[name], paths[name], *options) for name in found}

    def _in_a_lane(
        self, case: Case, work: Callable[[list[Side], Lane], Answer], **options: object
    ) -> Answer:
        """Does some work on a case's fresh processes, again with all lanes if one won't do."""
        lanes = self.hosts.lanes
        if lanes.count > 1 and case.shares_cores and case.work not in lanes.whole:
            try:
                with (
                    lanes.take(whole=False) as core,
                    self._open(case, lanes.count, options) as sides,
                ):
                    return work(sides, Lane(core, is_whole=False))
            except NeedsAllLanesError:
                lanes.whole.add(case.work)
            except NotMeasuredError as error:
                # The pair beside it may have taken its memory, or killed their host.
                if all(absence.trouble not in ("memory", "machine") for absence in error.absences):
                    raise
                lanes.whole.add(case.work)
        with lanes.take(whole=True) as core, self._open(case, 1, options) as sides:
            return work(sides, Lane(core, is_whole=True))

    @contextlib.contextmanager
    def _open(self, case: Case, pairs: int, options: dict[str, object]) -> Iterator[list[Side]]:
        """Starts a job for each side, of `pairs` at once, and closes them if all goes well."""
        seed = (self.number // PAIRS_AN_IMPORT).bit_length()
        # Collecting tests again would take longer than all their pairs.
        seed = 0 if case.preload else seed
        hosts = {name: self.hosts.get(self.builds[name], seed, case.preload) for name in self.sides}
        options = options | {"case_id": case.id, "copies": pairs * len(hosts)}
        sides: list[Side] = []
        absences, self.output, start = [], {}, time.monotonic()
        with contextlib.ExitStack() as jobs:
            jobs.callback(lambda: self.output.update({s.name: s.job.output for s in sides}))
            for name, host in hosts.items():
                try:
                    own = case.head_own if name == "head" and case.head_own else case.own
                    job = host.start(self.hosts.stack.job("serve"), own=own, **options)
                except JobError as error:
                    absences += failure(name, error, case).absences
                    self.output[name] = error.output
                else:
                    jobs.enter_context(self.hosts.lanes.running(job))
                    note_run = partial(self.hosts.runs.update, [name])
                    sides.append(Side(name, job, case.timeout or self.timeout, case, note_run))
            try:
                since = time.monotonic()
                of_each(sides, lambda side: unless_skipped(side.name, side.receive(since)))
                # A skip on this side too says that the other's absence is no regression.
                if absences:
                    set_up(sides)
            except NotMeasuredError as error:
                absences += error.absences
            if absences:
                raise NotMeasuredError(*absences)
            yield sides
            tell_all(sides, {"do": "close"})
        self.seconds = time.monotonic() - start
