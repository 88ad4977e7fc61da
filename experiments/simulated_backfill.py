"""Backfill's plan on histories with made-up numbers, which may be too long to measure."""

import math
import random
from collections.abc import Callable

from torchrl_asv.judge.series import Series
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.search.plan import WHOLE, Plan, Shard
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case

CALLS = Case("simulated.track_calls", (), 0, series="calls")


def line_of(commits: int) -> Timeline:
    names = list(map(str, range(commits)))
    return Timeline(names, {name: name for name in names})


def simulate(
    timeline: Timeline, value: Callable[[int], float | None], shard: Shard = WHOLE
) -> Series:
    plan, series = Plan(timeline, (), shard), Series(CALLS)
    while move := plan.next_move([series], fill=False):
        series.values[move.index] = value(move.index)
    return series


def simulate_times(rng: random.Random, factors: dict[int, float], error: float) -> Series:
    """Backfills 200 commits with paired times, which are off by more than they say now and then."""
    plan, series = Plan(line_of(200), ()), Series(Case("simulated.time_it", (), 0, threshold=0.03))
    while move := plan.next_move([series], fill=False):
        level = math.prod(factor for at, factor in factors.items() if move.index >= at)
        stated = error * rng.uniform(0.6, 1.2)
        value = level * rng.lognormvariate(0, stated * rng.choice([1] * 9 + [2]))
        series.add(move.index, Reading(value, reference="simulated", error=stated))
    return series


def rising_at(steps: list[int]) -> Callable[[int], float]:
    return lambda index: 1.05 ** sum(index >= step for step in steps)
