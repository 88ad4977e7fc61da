"""A case's stored numbers along a line of builds, as plateaus with changes between them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from torchrl_asv.judge.change_points import LEAD, SIGNIFICANCE, Plateau, plateaus_of
from torchrl_asv.judge.verdict import Estimate, above, finding_of, judge
from torchrl_asv.store.finding import Finding, Versions
from torchrl_asv.store.runs import Kind, Reading
from torchrl_asv.suite import Case

# The least that stored numbers must move: counts, paired times, and anything taken alone.
COUNT_THRESHOLD, PAIRED_THRESHOLD, ALONE_THRESHOLD = 0.01, 0.05, 0.1
# In medians of the differences between neighbours. For normal noise that is 3.4 deviations.
NOISE_MARGIN = 5
# Among fewer gaps the median may be the very change that is looked for, so this bounds the noise.
FEW_GAPS, MOST_NOISE = 5, math.log(1.5)


def threshold_of(case: Case, reference: str | None) -> float:
    """Returns the change that matters in stored numbers, which pairs of their own would narrow."""
    if case.is_count:
        return max(COUNT_THRESHOLD, case.threshold)
    if reference:
        return max(PAIRED_THRESHOLD, case.threshold / 2)
    return max(ALONE_THRESHOLD, case.threshold)


def between(base: Plateau, head: Plateau) -> Estimate:
    margin = math.hypot(base.margin, head.margin)
    return Estimate.between(math.exp(base.log), math.exp(head.log), margin=margin)


class Gap(NamedTuple):
    """A change, from the last place that is surely before it to the first that is surely after."""

    start: int
    end: int
    estimate: Estimate = Estimate.between(1, 1)
    threshold: float = 0

    @property
    def log_ratio(self) -> float:
        return math.log(self.estimate.ratio)


@dataclass
class Series:
    """One case along a line of builds."""

    case: Case
    # By place in the line. None where the case was tried and gave no number.
    values: dict[int, float | None] = field(default_factory=dict)
    # By place, for a paired time: its reference, and the standard error of its logarithm.
    paired: dict[int, tuple[str, float]] = field(default_factory=dict)
    methods: dict[int, str | None] = field(default_factory=dict)

    def add(self, index: int, reading: Reading) -> None:
        self.values[index], self.methods[index] = reading.value, reading.method
        if reading.reference and reading.error:
            self.paired[index] = reading.reference, reading.error

    def plateaus(self, leads: bool = False) -> dict[Kind, list[Plateau]]:
        """Returns the plateaus of each kind of number."""
        return {k: self._plateaus(logs, k.reference, leads) for k, logs in self.logs().items()}

    def differing_gaps(self, notable: bool = False, leads: bool = False) -> list[Gap]:
        """Returns the changes, in order. A `notable` one in a count passes the case's threshold.

        With `leads`, also the paired times that fall just short, and are worth more measuring.
        """
        gaps = []
        for (reference, _), plateaus in self.plateaus(leads).items():
            is_slight = self.case.is_count and not notable
            threshold = COUNT_THRESHOLD if is_slight else threshold_of(self.case, reference)
            for old, new in pairwise(plateaus):
                if judge(estimate := between(old, new), threshold) in ("slower", "faster"):
                    gaps.append(Gap(old.last, new.first, estimate, threshold))
        return sorted(gaps)

    def finding(self, gap: Gap, old: str | None, new: str | None, is_same_torchrl: bool) -> Finding:
        """Returns a change as a finding, given the version of tensordict on each side of it."""
        found = finding_of(self.case, gap.threshold, gap.estimate, version=self.case.version)
        if not (old and new) or old == new:
            return found.replace(project="torchrl")
        project = "tensordict" if is_same_torchrl else "both"
        return found.replace(project=project, tensordict=Versions(before=old, after=new))

    def logs(self) -> dict[Kind, dict[int, float]]:
        """Returns the logarithms of each kind of number, by place."""
        groups: dict[Kind, dict[int, float]] = defaultdict(dict)
        for index, value in sorted(self.values.items()):
            if value is not None:
                reference = self.paired[index][0] if index in self.paired else None
                kind = Kind(reference, self.methods.get(index))
                groups[kind][index] = math.log(above(self.case.noise_floor, value))
        return groups

    def _plateaus(
        self, logs: dict[int, float], reference: str | None, leads: bool
    ) -> list[Plateau]:
        least = math.log1p(threshold_of(self.case, reference))
        if reference:
            errors = [self.paired[index][1] for index in logs]
            return plateaus_of(logs, errors, least, LEAD if leads else SIGNIFICANCE)
        if self.case.is_count:
            return [Plateau((index,), index, index, log, 0) for index, log in logs.items()]
        return _unpaired_plateaus(logs, least)


def _unpaired_plateaus(logs: dict[int, float], least: float) -> list[Plateau]:
    """Cuts numbers that were taken alone, whose noise no averaging removes, at jumps and drifts."""
    moves = [abs(after - before) for before, after in pairwise(logs.values())]
    noise = NOISE_MARGIN * statistics.median(moves or [MOST_NOISE])
    if len(moves) < FEW_GAPS:
        noise = min(noise, MOST_NOISE)
    runs: list[list[int]] = []
    for index, log in logs.items():
        if runs and all(abs(log - logs[runs[-1][end]]) <= max(least, noise) for end in (0, -1)):
            runs[-1].append(index)
        else:
            runs.append([index])
    firsts, lasts = [run[0] for run in runs], [run[-1] for run in runs]
    for at, (old, new) in enumerate(pairwise(runs)):
        # A drift lies between the middles of two runs, and on no single commit.
        if abs(logs[new[0]] - logs[old[-1]]) <= max(least, noise):
            lasts[at], firsts[at + 1] = old[len(old) // 2], new[len(new) // 2]
    plateaus = []
    for run, first, last in zip(runs, firsts, lasts, strict=True):
        log = statistics.median(logs[index] for index in run)
        # A plateau stands for each of its versions, its two ends included.
        margin = max(noise / math.sqrt(2), *(abs(logs[run[end]] - log) for end in (0, -1)))
        plateaus.append(Plateau(tuple(run), first, last, log, margin))
    return plateaus


def watched(known: Sequence[Series]) -> list[Series]:
    """Returns the series to ask. An overhead stands in for its time while that is unpaired."""
    paired = {series.case.work for series in known if series.paired}
    steadier = {series.case.work for series in known if series.case.series == "overhead"} - paired

    def is_watched(case: Case) -> bool:
        is_time = case.series in (None, "overhead")
        return not is_time or (case.series == "overhead") == (case.work in steadier)

    return [series for series in known if series.case.uses_torchrl and is_watched(series.case)]
