"""Measures one work of one build for the store, with every measure that is wanted of it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from torchrl_asv.build.builds import Build
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.reference import time_in_turns
from torchrl_asv.measure.side import NotMeasuredError, unless_skipped
from torchrl_asv.measure.turns import Taken, Turns
from torchrl_asv.store.finding import Absence, SideName
from torchrl_asv.store.runs import finite
from torchrl_asv.suite import Case

# Of a noisy measure that is taken alone. asv's own tools find no change in fewer than seven.
LEAST_SAMPLES = 10


@dataclass
class Attempt:
    """What a run has made of one case."""

    absence: Absence | None = None
    # What asv takes for its value: a number, or samples and the bursts in each.
    result: object = float("nan")
    output: str = ""
    # Those of a time that took turns with the reference, or else why it could not.
    pairs: list[Turns] = field(default_factory=list)
    unpaired: Absence | None = None
    # Whether it gave no number, and so kept its stored one.
    is_kept: bool = False

    def absence_of(self, value: object) -> Absence | None:
        """Returns why the case has no number, given asv's value. A plain class gives no reason."""
        if self.absence or finite(value) is not None:
            return self.absence
        return Absence("head", "failed" if value is None else "skipped", "it gave no number")


@dataclass
class Work:
    """One build's cases that share their work: a timing, and the series derived from it."""

    hosts: Hosts
    build: Build | None
    timeout: float
    # The least turns, and bursts in a turn.
    turns: int = 0
    bursts: int = 0
    # The build to take turns with, or why there is none, and the least pairs of them.
    reference: Build | Absence | None = None
    pairs: int = 1
    _last: Pair | None = None

    @property
    def output(self) -> str:
        """What the build printed in its last process."""
        return self._last.output.get("head", "") if self._last else ""

    def measure(self, cases: Sequence[Case]) -> dict[Case, Attempt]:
        together = [c for c in cases if c.reference or c.measure.how == "end"]
        groups = [together, *([case] for case in cases if case not in together)]
        attempts = {case: Attempt() for case in cases}
        for group in filter(None, groups):
            try:
                self._take({case: attempts[case] for case in group})
            except NotMeasuredError as error:
                attempts |= {case: Attempt(error.absences[-1]) for case in group}
            for case in group:
                attempts[case].output = self.output
        return attempts

    def ask(self, case: Case, **request: object) -> dict[str, object]:
        return unless_skipped("head", self._pair().ask(case, request)["head"])

    def _take(self, attempts: dict[Case, Attempt]) -> None:
        first = next(iter(attempts))
        if not (first.reference or first.measure.how in ("end", "alone")):
            attempts[first].result = self.ask(first, do=first.measure.name)["value"]
            return
        timing = next((case for case in attempts if not case.series), first)
        taken, unpaired = (
            self._in_turns(timing) if any(c.reference for c in attempts) else ([], None)
        )
        taken = taken or [
            self._pair().sample(timing, 0, max(LEAST_SAMPLES, self.turns), self.bursts)
        ]
        for case, attempt in attempts.items():
            pairs = [_turns_of(case, pair) for pair in taken]
            if not (samples := [value for pair in pairs for value in pair.get("head", ())]):
                attempt.absence = Absence("head", "skipped", "its processes could not be counted")
            elif case.measure.how == "end":
                attempt.result = statistics.median_low(samples)
            else:
                attempt.result = {"samples": samples, "number": taken[-1].bursts}
                attempt.pairs, attempt.unpaired = [p for p in pairs if "base" in p], unpaired

    def _in_turns(self, case: Case) -> tuple[list[Taken], Absence | None]:
        """Returns the pairs with the reference, or else the reason why it may only run alone."""
        if not isinstance(base := self.reference, Build):
            return [], base
        try:
            counts = self.pairs, self.turns, self.bursts
            return time_in_turns(lambda number: self._pair(number, base), case, *counts), None
        except NotMeasuredError as error:
            absence = error.absences[-1]
            # One copy may fit in memory where two don't.
            if absence.side == "head" and absence.trouble != "memory":
                raise
            reason = f"{absence.kind} beside the reference: {absence.reason}"
            return [], Absence("base", absence.kind, reason, trouble=absence.trouble)

    def _pair(self, number: int = 0, reference: Build | None = None) -> Pair:
        builds: dict[SideName, Build | None] = {"base": reference} if reference else {}
        self._last = Pair(self.hosts, builds | {"head": self.build}, self.timeout, number)
        return self._last


def _turns_of(case: Case, taken: Taken) -> Turns:
    if case.measure.how in ("turns", "alone"):
        return taken.turns
    return {
        side: [reply["value"]] for side, reply in taken.others.get(case.measure.name, {}).items()
    }
