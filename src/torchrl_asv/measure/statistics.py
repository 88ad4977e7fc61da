"""From paired samples to a ratio with an interval.

A ratio is total seconds over total work on the head, over the same on the base, so that a rare
stall counts for what it costs. Its standard error is that of a ratio of sums (Cochran, Sampling
Techniques, chapter 6), with a fresh pair of processes as the unit of replication.

A pair's own turns say how far it should scatter. That expectation counts as a few more pairs in the
estimate of the scatter (a moderated t statistic, Smyth 2004), so that three pairs can suffice.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from torchrl_asv.judge.verdict import Estimate

# The chance that a run raises a false alarm, and that a case is wrongly called the same.
ERROR_RATE = 0.01
# The numbers of pairs after which a case is judged. These looks share the error rate evenly.
LOOKS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
MIN_PAIRS, MAX_PAIRS = LOOKS[0], LOOKS[-1]
# How many degrees of freedom the expected scatter is worth. Few, so that pairs soon outweigh it.
EXPECTED_FREEDOM = 4
# A few samples of bounded noise cluster by chance more often than normal ones. With all its
# degrees of freedom, Student's t gives too many false alarms on them.
FREEDOM_KEPT = 0.75
# A wider one would say no more, and might not fit in a float.
_WIDEST_MARGIN = math.log(1e6)


class Centre(NamedTuple):
    """Each side's mean, and the standard error of the logarithm of their ratio."""

    base: float
    head: float
    error: float
    freedom: float

    def estimate(self, alpha: float) -> Estimate:
        # Here, because it would add a quarter of a second to the start of every command.
        from scipy.special import stdtrit

        margin = float(stdtrit(self.freedom, 1 - alpha / 2)) * self.error
        return Estimate.between(self.base, self.head, margin=min(margin, _WIDEST_MARGIN))


def centre_of(
    base: Sequence[float],
    head: Sequence[float],
    work: Sequence[float] = (),
    expected: Sequence[float] = (),
    head_leads: Sequence[bool] = (),
) -> Centre:
    """Combines turns or pairs, each weighted by its `work`, and `expected` to scatter so far."""
    count, prior = len(base), EXPECTED_FREEDOM if expected else 0
    weights = [amount / statistics.fmean(work) for amount in work] or [1.0] * count
    old, new = (statistics.fmean(values, weights) for values in (base, head))
    misfits = [w * (h / new - b / old) for b, h, w in zip(base, head, weights, strict=True)]
    foreseen = sum((w * scatter) ** 2 for w, scatter in zip(weights, expected, strict=False))
    squares, freedom = math.hypot(*misfits) ** 2, count - 1
    # What it costs to go second cancels once each side has led as often, and is then no scatter.
    if count > 2 and 2 * sum(head_leads) == count:
        order = statistics.fmean(itertools.compress(misfits, head_leads))
        squares, freedom = max(0, squares - count * order**2), count - 2
    variance = (prior * foreseen / count + squares) / max(1, prior + freedom)
    return Centre(old, new, math.sqrt(variance / count), prior + FREEDOM_KEPT * freedom)


def pairs_to_settle(now: Centre, pairs: int, threshold: float) -> int | None:
    """Returns how many pairs should give a verdict if they go on like these, if any can."""
    limit, size = math.log1p(threshold), abs(math.log(now.head / now.base))
    # A few pairs that seem to lie at the threshold most likely don't.
    room = size if size - now.error > limit else limit - max(0, size - now.error)
    # About four standard errors must fit, with some to spare since the estimate will move too.
    needed = pairs * (5 * now.error / max(room, 1e-9)) ** 2
    return next((look for look in LOOKS if look > pairs and look >= needed), None)
