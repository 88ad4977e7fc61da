"""The sampler: runs one fresh pair after another, on the cases that have no verdict yet."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

from torchrl_asv.judge.verdict import above, finding_of
from torchrl_asv.measure import statistics as pairs
from torchrl_asv.measure.pair import NotMeasuredError, Turns
from torchrl_asv.measure.statistics import LOOKS, MAX_PAIRS, MIN_PAIRS, Centre
from torchrl_asv.store.finding import Absence, Finding
from torchrl_asv.suite import Case

# How long one case's turns last in one pair.
TURNS_SECONDS_A_CASE = 1
# What no number of turns removes from a pair's scatter, in one process and with workers.
IN_PROCESS_SCATTER, WORKERS_SCATTER = 0.01, 0.025
# A ratio past this is not left unknown for want of a few more pairs, however small the budget.
PLAIN_RATIO, PAIRS_FOR_PLAIN = 1.3, 11
# An interval that spans more than this factor may show a change, but not its size. The verdict
# stands, and a few more pairs are spent on the size.
WIDEST_INTERVAL, PAIRS_FOR_SIZE = 1.5, 8


class Sample(NamedTuple):
    """What one pair says of one case."""

    log_ratio: float
    # Medians, in the case's unit.
    base: float
    head: float
    # How far such a pair's log ratio is expected to scatter.
    scatter: float | None = None

    @classmethod
    def of(cls, case: Case, turns: Turns) -> Self:
        medians = statistics.median(turns["base"]), statistics.median(turns["head"])
        least = IN_PROCESS_SCATTER if case.in_process else WORKERS_SCATTER
        base, head = ([above(case.noise_floor, v) for v in turns[s]] for s in ("base", "head"))
        scatter = math.hypot(least, pairs.pair_error(base, head))
        # The turns of a tracked value, such as memory, say nothing of another process's.
        expected = scatter if case.unit == "seconds" else None
        return cls(pairs.pair_log_ratio(base, head), *medians, expected)


class Trial:
    """One case's samples so far. It gets one part in `cases` of the error rate."""

    def __init__(self, case: Case, threshold: float, cases: float = 1) -> None:
        self.case, self.threshold, self.cases = case, threshold, cases
        self.samples: list[Sample] = []
        self.absences: list[Absence] = []
        self._is_settled = False

    @property
    def is_open(self) -> bool:
        return not (self._is_settled or self.absences)

    @property
    def log_ratios(self) -> list[float]:
        return [sample.log_ratio for sample in self.samples]

    @property
    def centre(self) -> Centre:
        return pairs.centre_of(self.log_ratios, self._expected)

    def add(self, sample: Sample) -> None:
        """Adds a pair, and judges them as often as the error rate allows."""
        self.samples.append(sample)
        if (taken := len(self.samples)) in LOOKS:
            found = self.finding()
            assert found.high and found.low
            is_vague = found.high > WIDEST_INTERVAL * found.low and taken < PAIRS_FOR_SIZE
            self._is_settled = not (is_vague or found.verdict == "unknown") or taken == MAX_PAIRS

    def finding(self) -> Finding:
        estimate, ratios = None, list(map(math.exp, self.log_ratios))
        if len(ratios) >= MIN_PAIRS and not self.absences:
            estimate = pairs.estimate(self.log_ratios, self.cases, self._expected)._replace(
                base_value=statistics.median(sample.base for sample in self.samples),
                head_value=statistics.median(sample.head for sample in self.samples),
            )
        taken = {"pairs": len(ratios), "pair_ratios": ratios, "absences": self.absences}
        return finding_of(self.case, self.threshold, estimate, **taken)

    def pairs_to_settle(self) -> int | None:
        return pairs.pairs_to_settle(self.centre, len(self.samples), self.threshold, self.cases)

    @property
    def _expected(self) -> list[float]:
        return [sample.scatter for sample in self.samples if sample.scatter]


def run_pairs(
    trials: Sequence[Trial], sample: Callable[[Case, int], Sample], most: int = MAX_PAIRS
) -> Iterator[int]:
    """Runs rounds of pairs until each trial is closed. Yields their number, so the caller may stop.

    `sample` runs one case in the pair of a number, or raises NotMeasuredError.
    """
    while still_open := [t for t in trials if t.is_open and len(t.samples) < most]:
        number = min(len(trial.samples) for trial in still_open)
        for trial in still_open:
            try:
                trial.add(sample(trial.case, number))
            except NotMeasuredError as error:
                trial.absences = error.absences
        yield number + 1


def follow_up(
    trial: Trial, sample: Callable[[Case, int], Sample], plain: float = PLAIN_RATIO
) -> None:
    """Goes on from look to look while a change seems plain, and the noise still hides it."""
    for most in (look for look in LOOKS if len(trial.samples) < look <= PAIRS_FOR_PLAIN):
        found = trial.finding()
        if found.verdict != "unknown" or abs(found.log_ratio) <= math.log(plain):
            return
        list(run_pairs([trial], sample, most))
