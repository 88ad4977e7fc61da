"""Backfill's plan on simulated histories."""

import math
import random
from itertools import pairwise

import pytest

from experiments.simulated_backfill import CALLS, line_of, rising_at, simulate, simulate_times
from torchrl_asv.judge.series import Series
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.search.plan import WHOLE, Plan, Shard, grid
from torchrl_asv.suite import Case


def found(series):
    return [(gap.start, gap.end) for gap in series.differing_gaps()]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("commits", [200, 30_000])
def test_measurements_grow_as_steps_times_log_commits(seed, commits):
    rng = random.Random(seed)
    steps = sorted(rng.sample(range(1, commits), rng.randint(1, 12)))
    series = simulate(line_of(commits), rising_at(steps))
    assert found(series) == [(step - 1, step) for step in steps]
    assert len(series.values) <= len(grid(commits, WHOLE)) + len(steps) * math.log2(commits / 12)


@pytest.mark.parametrize("seed", range(20))
def test_shards_together_find_what_one_run_does(seed):
    rng = random.Random(seed)
    commits, total = rng.choice([1, 2, 5, 200, 1733]), rng.choice([2, 3, 7, 256])
    value = rising_at(rng.sample(range(commits), min(commits, 6)))
    timeline, merged = line_of(commits), Series(CALLS)
    for number in range(1, total + 1):
        merged.values |= simulate(timeline, value, Shard(number, total)).values
    assert found(merged) == found(simulate(timeline, value))
    assert {0, commits - 1} <= merged.values.keys()


def test_broken_commits_leave_the_narrowest_range():
    rising = rising_at([70, 140])
    series = simulate(line_of(200), lambda i: None if i in (69, 70, 96, 141) else rising(i))
    assert found(series) == [(68, 71), (139, 140)]


@pytest.mark.parametrize("shards", [1, 2])
def test_steps_are_found_beside_a_broken_end_of_the_range_or_of_a_shard(shards):
    steps, broken = [3, 108, 115, 195], (0, grid(200, Shard(1, 2))[-1], 199)
    rising, merged = rising_at(steps), Series(CALLS)
    for number in range(1, shards + 1):
        own = simulate(
            line_of(200), lambda i: None if i in broken else rising(i), Shard(number, shards)
        )
        merged.values |= own.values
    assert found(merged) == [(step - 1, step) for step in steps]


def test_any_stop_leaves_an_even_graph_and_leftover_time_finds_a_hidden_regression():
    plan, series = Plan(line_of(257), {"100"}), Series(CALLS)
    reasons, widest = [], []
    while move := plan.next_move([series], fill=True):
        assert move.index not in series.values
        series.values[move.index] = 2 if 35 <= move.index < 38 else 1
        reasons.append(move.reason)
        widest.append(max((b - a for a, b in pairwise(sorted(series.values))), default=256))
        if len(series.values) == 80:
            assert found(series) == [(34, 35), (37, 38)]
    assert list(dict.fromkeys(reasons)) == ["end", "release", "grid", "widest gap", "differing gap"]
    assert widest[5] <= 64
    assert len(series.values) == 257


def test_commits_with_one_build_are_one_place():
    commits = list(map(str, range(200)))
    timeline = Timeline(commits, {commit: str(int(commit) // 50) for commit in commits})
    assert sorted(simulate(timeline, rising_at([2])).values) == [0, 1, 2, 3]


def test_only_the_work_that_differs_is_measured_in_a_gap():
    def work(name):
        return [
            Case(f"{name}.time_x", (), 0),
            Case(f"{name}.track_x", (), 0, series="calls", timing="time_x"),
        ]

    plan, known = Plan(line_of(200), ()), [Series(case) for case in work("moves") + work("stays")]
    rng = random.Random(0)
    while move := plan.next_move(known, fill=False):
        for series in (series for series in known if series.case in move.cases):
            level = 1 + (move.index >= 70 and series.case.name.startswith("moves"))
            series.values[move.index] = level * (
                1 if series.case.is_count else rng.uniform(0.9, 1.1)
            )
    assert [len(series.values) for series in known] == [18, 18, 14, 14]


def test_every_build_is_counted_and_times_go_to_the_grid_and_the_changes():
    counts = Series(Case("simulated.track_x", (), 0, series="calls", timing="time_x"))
    times, plan = Series(Case("simulated.time_x", (), 0)), Plan(line_of(200), (), WHOLE, True)
    while move := plan.next_move([counts, times], fill=False):
        assert times.case not in move.cases or len(counts.values) == 200
        for series in (series for series in (counts, times) if series.case in move.cases):
            series.values[move.index] = 2 if move.index == 37 and series is counts else 1
    assert found(counts) == [(36, 37), (37, 38)]
    assert times.values.keys() == {*grid(200, WHOLE), 36, 37, 38}


def test_a_tenth_is_found_on_a_busy_machine_by_measuring_beside_the_lead():
    planted, hits = {41: 1.1, 97: 1.25, 133: 0.8, 171: 1.12}, 0
    for seed in range(10):
        gaps = found(simulate_times(random.Random(seed), planted, 0.04))
        assert all(any(start < at <= end for at in planted) for start, end in gaps)
        hits += len(gaps)
        flat = simulate_times(random.Random(seed), {}, 0.04)
        assert (found(flat), len(flat.values) < 50) == ([], True)
    assert hits >= 37
