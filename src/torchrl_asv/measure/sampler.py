"""The sampler: runs fresh pairs on each case until every measure of it has a verdict."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple, Self

from torchrl_asv.judge.verdict import Estimate, above, finding_of, judge, measured_of
from torchrl_asv.measure import own_work
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.statistics import (
    ERROR_RATE,
    LOOKS,
    MAX_PAIRS,
    MIN_PAIRS,
    Centre,
    centre_of,
)
from torchrl_asv.measure.turns import Phases, Taken
from torchrl_asv.store.finding import Absence, Finding
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import MEASURES

# How long each side works in one pair. The first pairs are short, for a plain change. "same" needs
# a long one too, since a stall that comes every thousand steps may never come in a short one.
SHORT_SECONDS, LONG_SECONDS, WORKERS_SECONDS = 0.4, 1.5, 3
# What no number of turns removes from a pair's scatter: in one process, with workers, in a set-up.
IN_PROCESS_SCATTER, WORKERS_SCATTER, START_SCATTER = 0.005, 0.015, 0.08
# Of a script's one run a side, with both at once.
RUN_SCATTER = 0.01
# How long each pair of these lasts. `run(state)` may slow with age, and tests see no rare stall.
_SECONDS_BY_KIND = {"script": 0, "bursts": LONG_SECONDS, "function": 0.1}


def seconds_of(case: Case, number: int) -> float:
    if case.own_kind in _SECONDS_BY_KIND:
        return _SECONDS_BY_KIND[case.own_kind]
    if number < MIN_PAIRS:
        return SHORT_SECONDS
    return LONG_SECONDS if case.in_process else WORKERS_SECONDS


def reads_end(number: int) -> bool:
    """Says whether a pair counts what is kept. That hardly scatters, and takes long."""
    return number < MIN_PAIRS or number + 1 in LOOKS


class Sample(NamedTuple):
    """What one pair says of one measure of a case."""

    base: float
    head: float
    # How far such a pair's log ratio is expected to scatter, if that can be told.
    scatter: float | None = None
    # The units of work on each side.
    work: float = 1
    cause: str | None = None
    # The measures that were taken from the same processes.
    others: Mapping[str, "Sample"] = {}
    # For a user's code: all that the pair took.
    taken: Taken | None = None
    # For a set-up. The second of two can be much slower, as where it gets memory never used yet.
    head_leads: bool = False
    # How long the pair took, with its set-up.
    seconds: float = 0

    @classmethod
    def of(cls, case: Case, taken: Taken) -> Self:
        if case.series == "aging":
            old, new, error = own_work.aging(taken)
            return cls(old, new, math.hypot(IN_PROCESS_SCATTER, error))
        if case.series:
            return cls._beside_time(case, taken)
        base, head = (
            [above(case.noise_floor, v) for v in taken.turns[s]] for s in ("base", "head")
        )
        centre = centre_of(base, head)
        # The turns of a tracked value, such as memory, say nothing of another process's.
        if case.unit != "seconds":
            return cls(fmean(taken.turns["base"]), fmean(taken.turns["head"]))
        least = IN_PROCESS_SCATTER if case.in_process else WORKERS_SCATTER
        scatter = math.hypot(least, centre.error) if len(base) > 1 else RUN_SCATTER
        both = [name for name, sides in taken.others.items() if len(sides) == 2]
        both += ["aging"] * (case.own_kind == "bursts")
        others = {name: cls.of(case.of_measure(name), taken) for name in both}
        own = taken if case.own else None
        return cls(centre.base, centre.head, scatter, taken.units, None, others, own)

    @classmethod
    def _beside_time(cls, case: Case, taken: Taken) -> Self:
        sides = taken.others.get(str(case.series), {})
        if missing := [side for side in taken.turns if side not in sides]:
            raise NotMeasuredError(Absence(missing[-1], "skipped", "it has no such measure"))
        base, head = sides["base"]["value"], sides["head"]["value"]
        # Two values under the floor are equal, however they scatter.
        scatter = START_SCATTER if max(base, head) > case.noise_floor else IN_PROCESS_SCATTER
        cause = sides["head" if head > base else "base"].get("cause")
        return cls(base, head, scatter, cause=cause, head_leads=next(iter(sides)) == "head")

    def log_ratio(self, floor: float) -> float:
        return math.log(above(floor, self.head) / above(floor, self.base))


class Trial:
    """One case's samples so far. It is one of `cases` that share the chance of a false alarm."""

    def __init__(self, case: Case, threshold: float, cases: float = 1) -> None:
        self.case, self.threshold, self.cases = case, threshold, cases
        # False leaves it open whether it is faster or the same.
        self.seeks_gains = True
        self.first_work: Phases = {}
        self.samples: list[Sample] = []
        self.absences: list[Absence] = []
        self.is_settled = False

    @property
    def is_open(self) -> bool:
        return not (self.is_settled or self.absences) and len(self.samples) < MAX_PAIRS

    @property
    def next_look(self) -> int:
        return next(look for look in LOOKS if look > len(self.samples))

    def seconds_for(self, pairs: int) -> float:
        """Returns how long so many pairs take, going by those so far."""
        return pairs * fmean([sample.seconds for sample in self.samples] or [0])

    @property
    def log_ratios(self) -> list[float]:
        return [sample.log_ratio(self.case.noise_floor) for sample in self.samples]

    @property
    def centre(self) -> Centre:
        floor, samples = self.case.noise_floor, self.samples
        base = [above(floor, sample.base) for sample in samples]
        head = [above(floor, sample.head) for sample in samples]
        expected = [sample.scatter for sample in samples if sample.scatter]
        leads = [sample.head_leads for sample in samples]
        return centre_of(base, head, [sample.work for sample in samples], expected, leads)

    def look(self) -> None:
        """Judges the pairs so far. A regression in one measure settles the case."""
        found = self.finding()
        verdicts = {found.verdict, *(measured.verdict for measured in found.measures.values())}
        self.is_settled = (
            found.verdict == "slower"
            or found.unequal_work
            or ("unknown" not in verdicts if self.seeks_gains else not found.open_measures)
            or (found.regression and len(self.samples) > MIN_PAIRS)
        )

    def finding(self) -> Finding:
        fields: dict[str, Any] = {"absences": self.absences, "pairs": len(self.samples)}
        fields["pair_ratios"] = list(map(math.exp, self.log_ratios))
        if len(self.samples) < MIN_PAIRS or self.absences:
            return finding_of(self.case, self.threshold, None, **fields)
        if pairs := [sample.taken for sample in self.samples if sample.taken]:
            fields |= own_work.account(pairs, self.threshold, self.first_work)
        if fields.get("unequal_work"):
            return finding_of(self.case, self.threshold, None, **fields | {"pair_ratios": []})
        others = {name: measured_of(trial.finding()) for name, trial in self.others().items()}
        fields["measures"] = {name: own for name, own in others.items() if MEASURES[name].decides}
        fields |= {"collector": others.get("collector"), "work": max(s.work for s in self.samples)}
        fields["cause"] = next((s.cause for s in reversed(self.samples) if s.cause), None)
        found = finding_of(self.case, self.threshold, self._estimate(), **fields)
        is_time = self.case.unit == "seconds" and not self.case.series
        is_short = seconds_of(self.case, len(self.samples) - 1) == SHORT_SECONDS
        is_brief = is_time and is_short and not found.has_changed
        if is_brief and (found.high or 0) <= 1 + self.threshold:
            return found.replace(verdict="unknown", was_brief=True)
        return found

    def others(self) -> dict[str, "Trial"]:
        """Returns a trial for each further measure that the first pairs all have."""
        trials = {}
        for name in self.samples[0].others:
            if all(name in sample.others for sample in self.samples[:MIN_PAIRS]):
                case = self.case.of_measure(name)
                trials[name] = Trial(case, case.threshold, self.cases)
                trials[name].samples = [s.others[name] for s in self.samples if name in s.others]
        return trials

    def _estimate(self) -> Estimate:
        if self.case.measure.how == "end":
            return self._of_the_median_pair()
        centre, alpha = self.centre, ERROR_RATE / len(LOOKS)
        # A bound speaks for one case, and in one direction at a time. An alarm speaks for the run.
        alone, shared = centre.estimate(2 * alpha), centre.estimate(alpha / self.cases)
        estimate = shared if judge(alone, self.threshold) in ("slower", "faster") else alone
        if min(centre.base, centre.head) > self.case.noise_floor:
            return estimate
        base, head = fmean(s.base for s in self.samples), fmean(s.head for s in self.samples)
        return estimate._replace(base_value=base, head_value=head)

    def _of_the_median_pair(self) -> Estimate:
        """Returns the middle pair's ratio. It is a change only if nearly all pairs show one."""
        floor = self.case.noise_floor
        ordered = sorted(self.samples, key=lambda sample: sample.log_ratio(floor))
        middle, spared = ordered[(len(ordered) - 1) // 2], (len(ordered) - 1) // 4
        estimate = Estimate.between(middle.base, middle.head, floor)
        if judge(estimate, self.threshold) == "same":
            return estimate
        low, high = (math.exp(ordered[at].log_ratio(floor)) for at in (spared, -1 - spared))
        return estimate._replace(low=low, high=high)


def _one_by_one(works: Iterable[Callable[[], object]]) -> None:
    for work in works:
        work()


def run_pairs(
    trials: Sequence[Trial],
    sample: Callable[[Case, int], Sample],
    most: int = MAX_PAIRS,
    run_all: Callable[[Iterable[Callable[[], object]]], None] = _one_by_one,
) -> Iterator[int]:
    """Takes the open trials from look to look. Yields the most pairs, so that the caller may stop.

    They get about equal time, not equal pairs, or one slow case would use up the others' budget.
    `sample` runs one case in the pair of a number, or raises NotMeasuredError.
    """

    def add(trial: Trial, number: int) -> None:
        try:
            if not trial.absences:
                trial.samples.append(sample(trial.case, number))
        except NotMeasuredError as error:
            trial.absences = error.absences

    while still_open := [t for t in trials if t.is_open and len(t.samples) < most]:
        costs = {trial: trial.seconds_for(trial.next_look) for trial in still_open}
        limit = 2 * min(costs.values())
        looks = {trial: min(most, trial.next_look) for trial in costs if costs[trial] <= limit}
        run_all([partial(add, t, n) for t in looks for n in range(len(t.samples), looks[t])])
        for trial in looks:
            trial.look()
        yield max(looks.values())
