"""The sampler: runs one fresh pair after another, on the cases that have no verdict yet."""

import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

from torchrl_asv.measure.outcome import Absence, Outcome
from torchrl_asv.measure.pair import NotMeasuredError, Turns
from torchrl_asv.measure.statistics import LOOKS, MAX_PAIRS, Sequential, pair_error, pair_log_ratio
from torchrl_asv.suite import Case

# How long one case's turns last in one pair.
TURNS_SECONDS_A_CASE = 1
# What no number of turns removes from a pair's scatter, in one process and with workers.
IN_PROCESS_SCATTER, WORKERS_SCATTER = 0.01, 0.025
# A ratio past this is not left unknown for want of a few more pairs, however small the budget.
PLAIN_RATIO, PAIRS_FOR_PLAIN = 1.3, 11


def _above_floor(case: Case, turns: Turns) -> list[list[float]]:
    floor = max(case.noise_floor, sys.float_info.epsilon)
    return [[max(value, floor) for value in side] for side in (turns["base"], turns["head"])]


def log_ratio_of(case: Case, samples: Turns) -> float:
    return pair_log_ratio(*_above_floor(case, samples))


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
        scatter = math.hypot(least, pair_error(*_above_floor(case, turns)))
        # The turns of a tracked value, such as memory, say nothing of another process's.
        return cls(log_ratio_of(case, turns), *medians, scatter if case.unit == "seconds" else None)


class Trial:
    """One case's samples so far. It gets one part in `cases` of the error rate."""

    def __init__(self, case: Case, threshold: float, cases: float) -> None:
        self.case, self.threshold = case, threshold
        self.test = Sequential(threshold, cases)
        self.samples: list[Sample] = []
        self.absences: tuple[Absence, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.test.is_open and not self.absences

    def outcome(self) -> Outcome:
        ratios = tuple(map(math.exp, self.test.log_ratios))
        # With no expected scatter, one pair has no interval.
        if self.absences or len(ratios) < 2:
            return Outcome(self.case, self.threshold, ratios, absences=self.absences)
        base = statistics.median(sample.base for sample in self.samples)
        head = statistics.median(sample.head for sample in self.samples)
        return Outcome(self.case, self.threshold, ratios, self.test.result(), base, head)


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
                trial.samples.append(taken := sample(trial.case, number))
            except NotMeasuredError as error:
                trial.absences = error.absences
            else:
                trial.test.add(taken.log_ratio, taken.scatter)
        yield number + 1


def follow_up(
    trial: Trial, sample: Callable[[Case, int], Sample], plain: float = PLAIN_RATIO
) -> None:
    """Goes on from look to look while a change seems plain, and the noise still hides it."""
    for most in (look for look in LOOKS if len(trial.samples) < look <= PAIRS_FOR_PLAIN):
        found = trial.outcome().estimate
        is_large = found and max(found.ratio, 1 / found.ratio) > plain
        if not (found and is_large and found.verdict == "unknown"):
            return
        list(run_pairs([trial], sample, most))
