"""The sampler: runs one fresh pair after another, on the cases that have no verdict yet."""

import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Self

from torchrl_asv.measure.outcome import Absence, Outcome, SideName
from torchrl_asv.measure.pair import NotMeasuredError
from torchrl_asv.measure.statistics import MAX_PAIRS, Sequential, pair_log_ratio
from torchrl_asv.suite import Case

# How long one case's turns last in one pair.
TURNS_SECONDS_A_CASE = 1


def log_ratio_of(case: Case, samples: dict[SideName, list[float]]) -> float:
    floor = max(case.noise_floor, sys.float_info.epsilon)
    base, head = ([max(value, floor) for value in samples[side]] for side in ("base", "head"))
    return pair_log_ratio(base, head)


class Sample(NamedTuple):
    """What one pair says of one case."""

    log_ratio: float
    # Medians, in the case's unit.
    base: float
    head: float

    @classmethod
    def of(cls, case: Case, turns: dict[SideName, list[float]]) -> Self:
        medians = statistics.median(turns["base"]), statistics.median(turns["head"])
        return cls(log_ratio_of(case, turns), *medians)


class Trial:
    """One case's samples so far. It shares the error rate with `cases` in all."""

    def __init__(self, case: Case, threshold: float, cases: int) -> None:
        self.case, self.threshold = case, threshold
        self.test = Sequential(threshold, cases)
        self.samples: list[Sample] = []
        self.absences: tuple[Absence, ...] = ()

    def outcome(self) -> Outcome:
        ratios = tuple(map(math.exp, self.test.log_ratios))
        if self.absences:
            return Outcome(self.case, self.threshold, ratios, absences=self.absences)
        _, base, head = map(statistics.median, zip(*self.samples, strict=True))
        return Outcome(self.case, self.threshold, ratios, self.test.result(), base, head)


# From a pair's number and how many cases are open, to a function that samples a case in that pair.
OpenPair = Callable[[int, int], AbstractContextManager[Callable[[Case], Sample]]]


def run_pairs(trials: Sequence[Trial], open_pair: OpenPair, most: int = MAX_PAIRS) -> Iterator[int]:
    """Runs pairs until each trial has a verdict. Yields their number, so the caller may stop."""
    for number in range(most):
        still_open = [trial for trial in trials if trial.test.is_open and not trial.absences]
        if not still_open:
            return
        with open_pair(number, len(still_open)) as sample:
            for trial in still_open:
                try:
                    trial.samples.append(sample(trial.case))
                except NotMeasuredError as error:
                    trial.absences = error.absences
                else:
                    trial.test.add(trial.samples[-1].log_ratio)
        yield number + 1
