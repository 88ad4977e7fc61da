"""From paired samples to a ratio with an interval, at an error rate that holds for a whole run.

The unit of replication is a fresh pair of processes. Its turns give its ratio, and also say how far
that ratio should scatter. That expectation counts as a few more pairs in the estimate of the
scatter (a moderated t statistic), so three pairs can show what took six.
"""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from torchrl_asv.judge.verdict import Estimate

# The chance that any interval in a run misses its true ratio.
ERROR_RATE = 0.01
# The numbers of pairs after which the data may be judged, and each look's share of the error rate.
LOOKS = {3: 0.08, 4: 0.03, 6: 0.1, 8: 0.2, 11: 0.15, 15: 0.1, 20: 0.1, 30: 0.1}
LOOKS |= {45: 0.04, 70: 0.03, 100: 0.02, 150: 0.01, 200: 0.01}
# For the one further look that is taken when the budget runs out between two of them.
LAST_LOOK_SHARE = 0.03
# A few samples of bounded noise cluster by chance more often than normal ones. With all its
# degrees of freedom, Student's t gave up to 4% false alarms on uniform noise.
FREEDOM_KEPT = 0.75
# How many degrees of freedom the expected scatter is worth. Few, so that pairs soon outweigh it.
EXPECTED_FREEDOM = 4
# The part of the room for a verdict that a margin may take, since the estimate will move too.
_SPARE = 0.75
# A wider one would say no more, and might not fit in a float.
_WIDEST_MARGIN = math.log(1e6)
MIN_PAIRS, MAX_PAIRS = min(LOOKS), max(LOOKS)


class Centre(NamedTuple):
    """The log ratio of some pairs together, with its standard error."""

    value: float
    error: float
    freedom: float

    def margin(self, alpha: float) -> float:
        # Here, because it would add a quarter of a second to the start of every command.
        from scipy.special import stdtrit

        return min(float(stdtrit(self.freedom, 1 - alpha / 2)) * self.error, _WIDEST_MARGIN)


def pair_log_ratio(base: Sequence[float], head: Sequence[float]) -> float:
    """Returns the Hodges-Lehmann centre of the log ratios of neighbouring bursts.

    Like a median it ignores bursts that the machine disturbed. Unlike one, it stays put when the
    side that goes first has an advantage, and the ratios fall into two clusters.
    """
    logs = [math.log(h / b) for b, h in zip(base, head, strict=True)]
    return statistics.median((a + b) / 2 for a, b in combinations_with_replacement(logs, 2))


def pair_error(base: Sequence[float], head: Sequence[float]) -> float:
    """Returns the standard error of one pair's log ratio, from the scatter of its turns."""
    logs = [math.log(h / b) for b, h in zip(base, head, strict=True)]
    return statistics.stdev(logs) / math.sqrt(len(logs))


def centre_of(log_ratios: Sequence[float], expected: Sequence[float] = ()) -> Centre:
    """Combines pairs. `expected` is how far each should scatter: a disturbed one weighs less."""
    pairs, prior = len(log_ratios), EXPECTED_FREEDOM if expected else 0
    typical = statistics.median(expected or [1]) ** 2
    # Half from the typical pair, since a few turns may agree by chance.
    weights = [2 / (scatter**2 + typical) for scatter in expected or [1] * pairs]
    value = statistics.fmean(log_ratios, weights)
    misfit = sum(w * (x - value) ** 2 for x, w in zip(log_ratios, weights, strict=True))
    error = math.sqrt((prior + misfit) / (prior + pairs - 1) / sum(weights))
    return Centre(value, error, prior + FREEDOM_KEPT * (pairs - 1))


def estimate(log_ratios: Sequence[float], cases: float, expected: Sequence[float]) -> Estimate:
    """Returns the ratio of one case of `cases`, at one of the LOOKS or when the budget has run out.

    Each call is a look, and spends a share of the error rate.
    """
    pairs, centre = len(log_ratios), centre_of(log_ratios, expected)
    alpha = ERROR_RATE / cases * LOOKS.get(pairs, LAST_LOOK_SHARE)
    margin = centre.margin(alpha)
    low, high = centre.value - margin, centre.value + margin
    if expected:
        # Where even the mildest pair is beyond all noise, it doesn't matter how the others scatter.
        noise = Centre(0, math.hypot(*expected) / pairs, EXPECTED_FREEDOM).margin(alpha)
        low, high = max(low, min(log_ratios) - noise), min(high, max(log_ratios) + noise)
    ratio = math.exp(centre.value)
    return Estimate(ratio, math.exp(low), math.exp(high), 1, ratio)


def pairs_to_settle(now: Centre, pairs: int, threshold: float, cases: float) -> int | None:
    """Returns how many pairs should give a verdict if they go on like these, if any can."""
    limit, size = math.log1p(threshold), abs(now.value)
    # A few pairs that seem to lie at the threshold most likely don't.
    room = size if size - now.error > limit else limit - max(0, size - now.error)
    for look in (look for look in LOOKS if look > pairs):
        later = Centre(0, now.error * math.sqrt(pairs / look), FREEDOM_KEPT * look)
        if later.margin(ERROR_RATE / cases * LOOKS[look]) < _SPARE * room:
            return look
    return None
