"""From a diff to the cases to time: by the map, then by tracing the head, then by counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from torchrl_asv.build.builds import Build
from torchrl_asv.measure import comparison
from torchrl_asv.measure.outcome import Outcome
from torchrl_asv.measure.review import Choice, Review, Screened
from torchrl_asv.processes.host import JobError
from torchrl_asv.review.choice import Chooser
from torchrl_asv.review.diff import Diff
from torchrl_asv.review.reach import ReachMap, Tracer, mappable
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
        counts = _count([*chosen, *others], base, head, tracer, seconds) if others else []
        chosen |= promoted(counts[: len(chosen)], counts[len(chosen) :])
        screened = {
            o.case: Screened(str(o.case), o.calls.base, o.calls.head)
            for o in sorted(counts, key=lambda outcome: -_move(outcome))
            if o.calls and o.case not in chosen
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
    cases: list[Case], base: Build, head: Build, tracer: Tracer, seconds: float
) -> Sequence[Outcome]:
    limit = max(seconds, comparison.SMALLEST_BUDGET_SECONDS)
    settings = comparison.Settings(tracer.timeout, limit, counts_only=True)

    def show(pair: int, case: Case, still_open: int) -> None:
        tracer.show(f"Screening: {case}")

    hosts = tracer.hosts
    return comparison.compare(hosts.stack, base, head, cases, settings, show, hosts).outcomes


def promoted(chosen: Sequence[Outcome], others: Sequence[Outcome]) -> dict[Case, Choice]:
    """Returns the screened cases to time after all: the edit does more there than in the chosen."""
    largest = max(map(_move, chosen), default=0)
    broken = [o for o in others if o.is_regression]
    moved = [o for o in others if _move(o) > (largest and max(largest, o.threshold))]
    heaviest = sorted(moved, key=lambda outcome: -_move(outcome))
    return {o.case: Choice(str(o.case), "absent") for o in broken[:MOST_PROMOTED]} | {
        o.case: Choice(str(o.case), "calls", weight=o.calls.head / o.calls.base - 1)
        for o in heaviest[:MOST_PROMOTED]
        if o.calls
    }


def _move(outcome: Outcome) -> float:
    return round(abs(outcome.calls.log_ratio), 9) if outcome.calls else 0
