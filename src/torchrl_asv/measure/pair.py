"""A pair: two fresh processes, one for each build, that take turns."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import Stack
from torchrl_asv.measure.outcome import Absence, SideName
from torchrl_asv.processes.host import Host, Job, JobError
from torchrl_asv.suite import Case
from torchrl_asv_runtime.turns import take_turns

# Shorter than this, a turn would mostly measure the caches that the other side left cold.
MIN_TURN_SECONDS = 0.02


class NotMeasuredError(Exception):
    def __init__(self, *absences: Absence) -> None:
        super().__init__(*absences)
        self.absences = absences


@dataclass
class _Side:
    name: SideName
    job: Job
    timeout: float

    def ask(self, **request: object) -> Any:
        """Returns the side's reply. Its whole process group is paused until it is asked."""
        self.job.resume()
        try:
            reply = self.job.ask(request, self.timeout)
        except JobError as error:
            raise NotMeasuredError(Absence(self.name, "failed", str(error))) from None
        if request["do"] != "close":
            self.job.pause()
        return reply

    def sample(self, bursts: int) -> float:
        return float(self.ask(do="sample", bursts=bursts)["value"])


class Pair:
    """Runs cases on two builds, or with no head counts them on one.

    Pairs differ in `number`, which seeds string hashing and says which side leads.
    """

    def __init__(
        self, stack: Stack, base: Build, head: Build | None, number: int, timeout: float
    ) -> None:
        self._stack = stack
        self._number = number
        self._timeout = timeout
        builds: list[tuple[SideName, Build | None]] = [("base", base), ("head", head)]
        self._builds = {name: build for name, build in builds[:: -1 if number % 2 else 1] if build}
        self._hosts: dict[SideName, Host] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for host in self._hosts.values():
            host.close()

    def sample(
        self, case: Case, seconds: float, head_case: Case | None = None
    ) -> dict[SideName, list[float]]:
        """Returns each side's samples of the same work, from turns that last about `seconds`.

        With `head_case`, two cases are compared in place of two builds.
        """
        with self._open(case, head_case) as sides:
            # This first turn is not kept. It shows how many bursts make a turn.
            start = time.perf_counter()
            for side in sides:
                side.sample(1)
            bursts = math.ceil(2 * MIN_TURN_SECONDS / (time.perf_counter() - start))
            deadline = time.perf_counter() + seconds
            first, second = (partial(side.sample, bursts) for side in sides)
            # After an even number, each side has led as often as the other.
            samples = take_turns(
                first, second, lambda n: n > 0 and n % 2 == 0 and time.perf_counter() > deadline
            )
        return {side.name: taken for side, taken in zip(sides, samples, strict=True)}

    def set_up(self, case: Case) -> None:
        """Raises NotMeasuredError unless the case can be set up."""
        with self._open(case):
            pass

    def count(self, case: Case) -> dict[SideName, list[dict[str, Any]] | None]:
        """Returns each side's calls by function, or None where they can't be counted."""
        with self._open(case) as sides:
            return {side.name: side.ask(do="count")["functions"] for side in sides}

    @contextlib.contextmanager
    def _open(self, case: Case, head_case: Case | None = None) -> Iterator[list[_Side]]:
        self._start_hosts()
        timeout = case.timeout or self._timeout
        with contextlib.ExitStack() as jobs:
            sides, absences = [], []
            for name, host in self._hosts.items():
                own = (head_case or case) if name == "head" else case
                try:
                    job = host.start(self._stack.job("serve"), case_id=own.id)
                    sides.append(_Side(name, jobs.enter_context(job), timeout))
                except JobError as error:
                    absences.append(Absence(name, "failed", str(error)))
            for side in sides:
                try:
                    if reason := side.job.receive(timeout)["skipped"]:
                        absences.append(Absence(side.name, "skipped", reason))
                    else:
                        side.job.pause()
                except JobError as error:
                    absences.append(Absence(side.name, "failed", str(error)))
            if absences:
                raise NotMeasuredError(*sorted(absences, key=lambda absence: absence.side))
            yield sides
            for side in sides:
                side.ask(do="close")

    def _start_hosts(self) -> None:
        """Starts each side's host, anew if it has died, so that a death costs only one case."""
        for name, build in self._builds.items():
            if (host := self._hosts.get(name)) and not (host.is_usable or host.cannot_import):
                self._hosts.pop(name).close()
            if name not in self._hosts:
                self._hosts[name] = self._stack.host(build.path, hash_seed=self._number)
