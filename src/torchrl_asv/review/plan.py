"""From a diff to the cases to time: by the map, then by tracing the head, then by counts."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

from torchrl_asv.build.builds import Build
from torchrl_asv.measure import comparison
from torchrl_asv.measure.review import Choice, Review, Screened
from torchrl_asv.processes.host import JobError
from torchrl_asv.review.choice import Chooser
from torchrl_asv.review.diff import Diff
from torchrl_asv.review.reach import ReachMap, Tracer, mappable
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case

SCREEN_SECONDS = 60
# Of a budget that is given.
SCREEN_SHARE = 0.3
MOST_PROMOTED = 2


@dataclass
class Planner:
    diff: Diff
    cases: Sequence[Case]
    reach: ReachMap
    # The user's own choice, which leaves only the unreached code to find.
    given: Sequence[Case] = ()

    def __post_init__(self) -> None:
        self.cases = mappable(self.cases)
        self._chooser = self._new_chooser()

    def candidates(self) -> set[Case]:
        """Returns the cases that `plan` may run, so that the builds can be made for them."""
        chooser = self._chooser
        chosen = [] if self.given else [*chooser.chosen(), *chooser.to_screen()]
        return {*chooser.guessed(), *chosen, *self._unmapped()}

    def plan(
        self, base: Build, head: Build, tracer: Tracer, budget: float | None
    ) -> tuple[list[Case], Review]:
        """Returns the cases to time, and the account of that choice."""
        if unmapped := self._unmapped():
            self.reach.add([tracer.trace(case, base) for case in unmapped])
            self._chooser = self._new_chooser()
        chooser, edits = self._chooser, len(self.diff.edits)
        try:
            tracer.hosts.get(head).wait_until_ready()
        except JobError:
            if self.given:
                return list(self.given), Review(edits)
            # Every case will fail there, so any one shows it.
            case = next(iter(chooser.chosen()), None) or self._quickest()
            return [case], Review(edits, (Choice(str(case), "absent"),))
        chooser.check(lambda case: tracer.trace(case, head), not self.given)
        if self.given:
            return list(self.given), Review(edits, unreached=tuple(chooser.unreached()))
        chosen = chooser.chosen()
        seconds = SCREEN_SHARE * budget if budget else SCREEN_SECONDS
        others = [case for case in chooser.to_screen() if case not in chosen]
        counts = _count([*chosen, *others], (base, head), tracer, seconds) if others else {}
        chosen |= promoted(chosen, counts)
        screened = {
            case: Screened(str(case), found.calls.base, found.calls.head)
            for case, found in sorted(counts.items(), key=lambda entry: -_move(entry[1]))
            if found.calls and case not in chosen
        }
        return list(chosen), Review(
            edits,
            tuple(chosen.values()),
            tuple(screened.values()),
            len(chooser.reached() - chosen.keys() - screened.keys()),
            tuple(chooser.unreached()),
            tuple(chooser.untimed(chosen)),
        )

    def _unmapped(self) -> list[Case]:
        cases = mappable(self.given) if self.given else self.cases
        return [case for case in cases if not self.reach.get(case)]

    def _quickest(self) -> Case:
        runs = {c: t.seconds for c in self.cases if (t := self.reach.get(c)) and t.weights}
        return min(runs, key=runs.__getitem__)

    def _new_chooser(self) -> Chooser:
        traces = {case: trace for case in self.cases if (trace := self.reach.get(case))}
        return Chooser(self.diff.edits, self.diff.files, traces)


def _count(
    cases: list[Case], builds: tuple[Build, Build], tracer: Tracer, seconds: float
) -> dict[Case, Finding]:
    limit = max(seconds, comparison.SMALLEST_BUDGET_SECONDS)
    settings = comparison.Settings(tracer.timeout, limit, counts_only=True, calls_only=True)
    result = comparison.compare(
        tracer.hosts, builds, cases, settings, lambda _, case, __: tracer.show(f"Screening: {case}")
    )
    return dict(zip(cases, result.benchmarks, strict=True))


def promoted(chosen: Container[Case], counts: dict[Case, Finding]) -> dict[Case, Choice]:
    """Returns the screened cases to time after all: the edit does more there than in the chosen."""
    largest = max((_move(found) for case, found in counts.items() if case in chosen), default=0)
    others = {case: found for case, found in counts.items() if case not in chosen}
    broken = [case for case, found in others.items() if found.regression]
    moved = [c for c, f in others.items() if _move(f) > (largest and max(largest, f.threshold))]
    heaviest = sorted(moved, key=lambda case: -_move(others[case]))
    return {case: Choice(str(case), "absent") for case in broken[:MOST_PROMOTED]} | {
        case: Choice(str(case), "calls", weight=math.expm1(calls.log_ratio))
        for case in heaviest[:MOST_PROMOTED]
        if (calls := others[case].calls)
    }


def _move(finding: Finding) -> float:
    return round(abs(finding.calls.log_ratio), 9) if finding.calls else 0
