"""From paired samples to a verdict, at an error rate that holds for a whole run.

The unit of replication is a fresh pair of interpreters. Bursts within a pair share its memory
layout, so they only serve to make that pair's one ratio precise.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from torchrl_asv.store.findings import Verdict

# The chance that any interval in a run misses its true ratio.
ERROR_RATE = 0.01
# The numbers of pairs after which the data may be judged, and each look's share of the error rate.
# Early looks get little, because they can show only the largest changes.
LOOKS = {4: 0.02, 6: 0.1, 8: 0.2, 11: 0.15, 15: 0.1, 20: 0.1, 30: 0.1}
# For the one further look that is taken when the budget runs out between two of them.
LAST_LOOK_SHARE = 0.03
# A few samples of bounded noise cluster by chance more often than normal ones. With all its
# degrees of freedom, Student's t gave up to 4% false alarms on uniform noise.
FREEDOM_KEPT = 0.75
# An interval that spans more than this factor may show a change, but not its size.
WIDEST_INTERVAL = 1.5
MIN_PAIRS, MAX_PAIRS = min(LOOKS), max(LOOKS)


@dataclass(frozen=True)
class Estimate:
    ratio: float
    low: float
    high: float
    verdict: Verdict


def pair_log_ratio(base: Sequence[float], head: Sequence[float]) -> float:
    """Returns the Hodges-Lehmann centre of the log ratios of neighbouring bursts.

    Like a median it ignores bursts that the machine disturbed. Unlike one, it stays put when the
    side that goes first has an advantage, and the ratios fall into two clusters.
    """
    logs = [math.log(h / b) for b, h in zip(base, head, strict=True)]
    return statistics.median((a + b) / 2 for a, b in combinations_with_replacement(logs, 2))


def estimate(log_ratios: Sequence[float], threshold: float, benchmarks: int) -> Estimate:
    """Judge one benchmark of `benchmarks`, at one of the LOOKS or when the budget has run out."""
    # Here, because it would add a quarter of a second to the start of every command.
    from scipy.special import stdtrit

    pairs = len(log_ratios)
    alpha = ERROR_RATE / benchmarks * LOOKS.get(pairs, LAST_LOOK_SHARE)
    centre = statistics.fmean(log_ratios)
    error = statistics.stdev(log_ratios) / math.sqrt(pairs)
    margin = float(stdtrit(FREEDOM_KEPT * (pairs - 1), 1 - alpha / 2)) * error
    low, high, limit = centre - margin, centre + margin, math.log1p(threshold)

    verdict: Verdict = "unknown"
    if -limit <= low and high <= limit:
        verdict = "same"
    elif low > 0 and centre > limit:
        verdict = "slower"
    elif high < 0 and centre < -limit:
        verdict = "faster"
    return Estimate(math.exp(centre), math.exp(low), math.exp(high), verdict)


class Sequential:
    """One benchmark's pairs so far, judged only as often as the error rate allows."""

    def __init__(self, threshold: float, benchmarks: int) -> None:
        self._threshold = threshold
        self._benchmarks = benchmarks
        self.log_ratios: list[float] = []
        self.is_open = True

    def add(self, log_ratio: float) -> None:
        self.log_ratios.append(log_ratio)
        pairs = len(self.log_ratios)
        if pairs in LOOKS:
            result = self.result()
            is_vague = result.verdict == "unknown" or result.high > WIDEST_INTERVAL * result.low
            self.is_open = is_vague and pairs < MAX_PAIRS

    def result(self) -> Estimate:
        """Returns the estimate. Each call is a look, so call it once sampling has stopped."""
        return estimate(self.log_ratios, self._threshold, self._benchmarks)
