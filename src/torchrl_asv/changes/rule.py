"""The one rule for whether stored numbers differ. Backfill, the nightly run and the site ask it."""

import math
import operator
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from torchrl_asv.changes.change_points import LEAD, SIGNIFICANCE, change_points
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case

COUNT_TOLERANCE = 0.01
# For a time that was taken alone, and for one that took turns with the reference.
TIME_TOLERANCE, PAIRED_TOLERANCE = 0.1, 0.05
# In medians of the differences between neighbours. For normal noise that is 3.4 deviations.
NOISE_MARGIN = 5
# Among fewer gaps the median may be the very change that is looked for, so this bounds the noise.
FEW_GAPS, MOST_NOISE = 5, math.log(1.5)


def tolerance(case: Case, noise: float = MOST_NOISE, notable: bool = False) -> float:
    """Returns the log ratio past which two numbers differ. A notable one passes the threshold."""
    if case.is_count:
        return math.log1p(max(COUNT_TOLERANCE, case.threshold if notable else 0))
    return max(math.log1p(max(TIME_TOLERANCE, case.threshold)), noise)


def paired_tolerance(case: Case) -> float:
    """Returns the least log ratio that is a change in paired times."""
    return math.log1p(max(PAIRED_TOLERANCE, case.threshold / 2))


def limits(case: Case, reading: Reading, calls: tuple[Case, float] | None) -> list[list[float]]:
    """Returns the rule for two versions alone, as figures that a page has only to compare.

    The first list is where this version stands: its value, the low end of its interval and its
    calls. Another version costs more if it stands beyond every figure of one of the other lists.
    """
    value = max(reading.value or 0, case.noise_floor)
    low, high = (reading.value or 0 if end is None else end for end in reading[1:3])
    if reading.reference:
        return [[value, low], [value * math.exp(paired_tolerance(case)), high]]
    rows = [[value, low, calls[1] if calls else 0], [value * math.exp(tolerance(case)), high]]
    if calls:
        # Calls that moved the same way rule the machine's noise out.
        more_calls = calls[1] * math.exp(tolerance(calls[0], notable=True))
        rows.append([value * math.exp(tolerance(case, noise=0)), high, more_calls])
    return rows


def costs_more(one: list[list[float]], other: list[list[float]]) -> bool:
    """Says whether one version clearly costs more than another, given the `limits` of each."""
    return any(all(map(operator.gt, one[0], limit)) for limit in other[1:])


class Gap(NamedTuple):
    """Two neighbours in a series, by their places in the line."""

    start: int
    end: int
    log_ratio: float


@dataclass
class Series:
    """One case along a line of builds."""

    case: Case
    # By place in the line. None where the case was tried and gave no number.
    values: dict[int, float | None] = field(default_factory=dict)
    # By place, for a paired time: its reference, and the standard error of its logarithm.
    paired: dict[int, tuple[str, float]] = field(default_factory=dict)

    def add(self, index: int, reading: Reading) -> None:
        self.values[index] = reading.value
        if reading.reference and reading.error:
            self.paired[index] = reading.reference, reading.error

    def reference_at(self, index: int) -> str | None:
        return self.paired[index][0] if index in self.paired else None

    def log_value(self, index: int) -> float:
        return math.log(max(self.values[index] or 0, self.case.noise_floor, sys.float_info.epsilon))

    def differing_gaps(self, notable: bool = False, leads: bool = False) -> list[Gap]:
        """Returns the changes, in order. Times compare only with those of the same reference.

        With `leads`, also the paired times that fall just short, and are worth more measuring.
        """
        groups = defaultdict(list)
        for index in sorted(i for i, value in self.values.items() if value is not None):
            groups[self.reference_at(index)].append(index)
        gaps = self._differing_neighbours(groups.pop(None, []), notable)
        for places in groups.values():
            logs, errors = [self.log_value(i) for i in places], [self.paired[i][1] for i in places]
            least, significance = paired_tolerance(self.case), LEAD if leads else SIGNIFICANCE
            found = change_points(logs, errors, least, significance=significance)
            gaps += [Gap(places[start], places[end], size) for start, end, size in found]
        return sorted(gaps)

    def _differing_neighbours(self, places: list[int], notable: bool) -> list[Gap]:
        """Compares counts, which are exact, or unpaired times, whose noise no averaging removes."""
        known = [(index, self.log_value(index)) for index in places]
        gaps = [
            Gap(start, end, after - before) for (start, before), (end, after) in pairwise(known)
        ]
        if not gaps:
            return []
        noise = NOISE_MARGIN * statistics.median(abs(gap.log_ratio) for gap in gaps)
        if len(gaps) < FEW_GAPS:
            noise = min(noise, MOST_NOISE)
        limit = tolerance(self.case, noise, notable)
        return [gap for gap in gaps if abs(gap.log_ratio) > limit]


def watched(known: Sequence[Series]) -> list[Series]:
    """Returns the series to ask. An overhead stands in for its time while that is unpaired."""
    paired = {series.case.work for series in known if series.paired}
    steadier = {series.case.work for series in known if series.case.series == "overhead"} - paired

    def is_watched(case: Case) -> bool:
        return case.is_count or (case.series == "overhead") == (case.work in steadier)

    return [series for series in known if series.case.uses_torchrl and is_watched(series.case)]
