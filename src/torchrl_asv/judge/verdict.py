"""The judge. Pairs, counts and stored numbers all come to it as a ratio with an interval."""

import math
import sys
from typing import Any, NamedTuple, Self

from torchrl_asv.store.finding import Finding, Measured, Verdict
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case


class Estimate(NamedTuple):
    """The head's value over the base's, its interval, and the two values."""

    ratio: float
    low: float
    high: float
    base_value: float
    head_value: float

    @classmethod
    def between(cls, base: float, head: float, floor: float = 0, margin: float = 0) -> Self:
        """Returns the estimate of two values, given the margin of their log ratio."""
        ratio = above(floor, head) / above(floor, base)
        return cls(ratio, ratio / math.exp(margin), ratio * math.exp(margin), base, head)

    @classmethod
    def of_readings(cls, base: Reading, head: Reading, floor: float) -> Self:
        """Returns the estimate of two stored numbers. It excludes 1 if their intervals part."""
        exact = cls.between(base.value or 0, head.value or 0, floor)
        if not (base.low and base.high and head.low and head.high):
            return exact
        low, high = cls.between(base.high, head.low, floor), cls.between(base.low, head.high, floor)
        return exact._replace(low=low.ratio, high=high.ratio)


def above(floor: float, value: float) -> float:
    """Returns a value that a ratio can be taken of. Those under a case's floor count as equal."""
    return max(value, floor, sys.float_info.epsilon)


def judge(estimate: Estimate, threshold: float) -> Verdict:
    """Says whether an estimate is a change that matters, is none, or may be either."""
    limit = 1 + threshold
    if 1 / limit <= estimate.low and estimate.high <= limit:
        return "same"
    if estimate.low > 1 and estimate.ratio > limit:
        return "slower"
    if estimate.high < 1 and estimate.ratio < 1 / limit:
        return "faster"
    return "unknown"


def finding_of(case: Case, threshold: float, estimate: Estimate | None, **fields: Any) -> Finding:
    """Returns the finding of a case. With no estimate, `absences` or `timed` may say why."""
    verdict: Verdict = "unknown" if fields.get("timed", True) else "not timed"
    if estimate:
        verdict, fields = judge(estimate, threshold), fields | estimate._asdict()
    elif absences := fields.get("absences"):
        verdict = min(absence.kind for absence in absences)
    return Finding(
        name=case.name,
        params=case.values,
        param_names=list(case.param_names),
        unit=case.unit,
        per=case.per,
        threshold=threshold,
        verdict=verdict,
        own=bool(case.own),
        **fields,
    )


def measured_of(finding: Finding) -> Measured:
    """Returns the finding of a further measure, as it stands in that of its case's time."""
    fields = finding.model_dump(include={"verdict", "ratio", "low", "high", "threshold", "cause"})
    return Measured(base=finding.base_value or 0, head=finding.head_value or 0, **fields)


def as_finding(case: Case, own: Measured) -> Finding:
    """Returns the reverse of `measured_of`, for the case of that measure."""
    estimate = Estimate(own.ratio, own.low, own.high, own.base, own.head)
    return finding_of(case, own.threshold, estimate, cause=own.cause)


def reverse(finding: Finding) -> Finding:
    """Returns a measured finding as it reads from its head to its base."""
    assert finding.ratio and finding.high
    low, high = 1 / finding.high, 1 / (finding.low or sys.float_info.epsilon)
    estimate = Estimate(
        1 / finding.ratio, low, high, finding.head_value or 0, finding.base_value or 0
    )
    verdict = judge(estimate, finding.threshold)
    ends = {"before": finding.commit, "commit": finding.before}
    return finding.replace(**estimate._asdict(), **ends, verdict=verdict)
