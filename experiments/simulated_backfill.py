"""Backfill's plan on histories too long to measure: how many builds it takes to find each step.

.venv/bin/python -m experiments.simulated_backfill
"""

import math
import random
import time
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


def main() -> None:
    rng = random.Random(0)
    print("commits  steps  found  measured  per step x log2(commits)  seconds")
    for commits, count in ((300, 10), (3000, 10), (30_000, 10), (30_000, 30), (30_000, 100)):
        steps, start = rng.sample(range(1, commits), count), time.perf_counter()
        series = simulate(line_of(commits), rising_at(steps))
        seconds, measured = time.perf_counter() - start, len(series.values)
        found = sum(
            gap.end in steps and gap.end - gap.start == 1 for gap in series.differing_gaps()
        )
        share = measured / (count * math.log2(commits))
        print(f"{commits:7}  {count:5}  {found:5}  {measured:8}  {share:24.2f}  {seconds:7.2f}")


if __name__ == "__main__":
    main()
