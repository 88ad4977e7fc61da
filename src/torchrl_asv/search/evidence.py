"""What a search may ask about one case, and the two ways in which it weighs pairs."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.wheels import Tensordict
from torchrl_asv.suite import Case

MAX_PAIRS = 16
# A few pairs may agree by chance, so they are taken to scatter by at least this much.
LEAST_SCATTER = 0.02
# In standard errors, for decisions that only steer the search. A wrong one costs time, not truth.
STEERING_MARGIN = 2


@dataclass(frozen=True)
class Side:
    """What a search asks the resolver for. Most sides of a range are never resolved."""

    commit: str
    # None for the commit's own.
    tensordict: Tensordict | None = None


class Probe(Protocol):
    """Measures one case for a search. Asking the same thing again costs nothing."""

    case: Case

    def absence(self, side: Side) -> str | None:
        """Returns why the case gives no number there, if it doesn't."""

    def calls(self, side: Side) -> float | None:
        """Returns the calls per unit of work."""

    def sample(self, base: Side, head: Side, number: int) -> Sample:
        """Returns the sample of one fresh pair, or raises NotMeasuredError."""


class RoughEstimate(NamedTuple):
    """A log ratio and its margin: enough to steer a search, and never a verdict."""

    centre: float
    margin: float

    @classmethod
    def at(cls, log_ratios: Sequence[float], scatter: float = LEAST_SCATTER) -> "RoughEstimate":
        spread = max(scatter, statistics.stdev(log_ratios) if len(log_ratios) > 1 else 0)
        margin = STEERING_MARGIN * spread / math.sqrt(len(log_ratios))
        return cls(statistics.fmean(log_ratios), margin)


def rough_estimates(
    probe: Probe, base: Side, head: Side, pairs: int, scatter: float
) -> Iterator[RoughEstimate]:
    """Yields an estimate after each of up to `pairs` pairs, from all of them so far."""
    log_ratios = []
    for number in range(pairs):
        log_ratios.append(probe.sample(base, head, number).log_ratio(probe.case.noise_floor))
        yield RoughEstimate.at(log_ratios, scatter)


def rough_size(finding: Finding) -> RoughEstimate:
    return RoughEstimate.at(list(map(math.log, finding.pair_ratios)))


def scatter_of(finding: Finding) -> float:
    return max(LEAST_SCATTER, statistics.stdev(map(math.log, finding.pair_ratios)))


@dataclass(frozen=True)
class Confirmer:
    """Has the sampler compare two sides. Nothing else confirms a change."""

    probe: Probe
    threshold: float
    # How many cases share the error rate.
    cases: int

    @property
    def limit(self) -> float:
        return math.log1p(self.threshold)

    def __call__(self, base: Side, head: Side, patient: bool = False) -> Finding:
        """Returns the finding. Unless patient, it stops once a change in it is unlikely."""
        trial = Trial(self.probe.case, self.threshold, self.cases)
        rounds = run_pairs([trial], lambda _, n: self.probe.sample(base, head, n), MAX_PAIRS)
        for _ in rounds:
            if not patient and (
                trial.finding().verdict != "unknown" or self.is_small(trial.log_ratios)
            ):
                break
        return trial.finding()

    def is_small(self, log_ratios: Sequence[float]) -> bool:
        centre, margin = RoughEstimate.at(log_ratios)
        return abs(centre) + margin / STEERING_MARGIN < self.limit
