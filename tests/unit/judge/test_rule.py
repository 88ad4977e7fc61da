import math
import random

import pytest

from torchrl_asv.judge.series import Series, limits, watched
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case


@pytest.mark.parametrize(("factor", "expected"), [(10, [(0, 1)]), (1.2, [])])
def test_two_times_alone_can_differ(factor, expected):
    gaps = Series(Case("simulated.time_it", (), 0), {0: 1.0, 1: factor}).differing_gaps()
    assert [(gap.start, gap.end) for gap in gaps] == expected


TIME = Case("simulated.time_it", (), 0, threshold=0.03)
COUNT = Case("simulated.track_it_calls", (), 0, threshold=0.03, series="calls")


def is_beyond(one, other):
    """What the upgrade page does with the figures."""
    return any(all(a > b for a, b in zip(one[0], row, strict=False)) for row in other[1:])


@pytest.mark.parametrize("seed", range(50))
def test_the_limits_of_two_versions_are_the_rule_for_a_series_of_two(seed):
    rng = random.Random(seed)
    old, new = (rng.lognormvariate(0, 0.4) for _ in range(2))
    gaps = Series(TIME, {0: old, 1: new}).differing_gaps()
    before, after = (limits(TIME, Reading(value), None) for value in (old, new))
    assert is_beyond(after, before) == any(gap.log_ratio > 0 for gap in gaps)
    assert is_beyond(before, after) == any(gap.log_ratio < 0 for gap in gaps)


@pytest.mark.parametrize(
    ("new", "calls", "expected"),
    [
        (Reading(1.2, 1.15, 1.25), 104, True),
        (Reading(1.2, 1.15, 1.25), 102, False),
        (Reading(1.09, 1.08, 1.1), 200, False),
        (Reading(1.6, 1.0, 2.0), 200, False),
    ],
)
def test_calls_bear_a_smaller_change_out_unless_the_intervals_overlap(new, calls, expected):
    old = limits(TIME, Reading(1, 0.95, 1.05), (COUNT, 100))
    assert is_beyond(limits(TIME, new, (COUNT, calls)), old) == expected


def paired_series(rng, levels, error=0.015):
    series = Series(TIME)
    for index, level in enumerate(levels):
        series.add(
            index, Reading(level * rng.lognormvariate(0, error), None, None, None, None, "r", error)
        )
    return series


@pytest.mark.parametrize("seed", range(30))
def test_every_planted_change_of_a_tenth_is_found_and_nothing_else(seed):
    rng = random.Random(seed)
    planted = {at + rng.randrange(30): rng.choice([1.1, 1 / 1.1, 2]) for at in (5, 50, 100, 160)}
    levels = [math.prod(f for at, f in planted.items() if i >= at) for i in range(200)]
    gaps = paired_series(rng, levels).differing_gaps()
    assert len(gaps) == len(planted)
    for gap, (at, factor) in zip(gaps, planted.items(), strict=True):
        assert gap.start < at <= gap.end
        assert math.exp(gap.log_ratio) == pytest.approx(factor, 0.03)


def test_a_point_that_fits_either_side_is_not_named():
    series = paired_series(random.Random(0), [1] * 6 + [1.1] * 6, 0.01)
    series.add(6, Reading(1.05, reference="r", error=0.05))
    assert [gap[:2] for gap in series.differing_gaps()] == [(5, 7)]


def test_an_unpaired_time_makes_no_change_against_a_paired_one():
    series = paired_series(random.Random(0), [1, 1, 1])
    series.add(3, Reading(5))
    series.add(4, Reading(9, reference="other", error=0.01))
    assert series.differing_gaps() == []


def test_an_overhead_is_asked_only_while_its_time_is_unpaired():
    overhead = Series(
        Case("simulated.track_it_overhead", (), 0, series="overhead", timing="time_it")
    )
    alone, paired = Series(TIME, {0: 1}), paired_series(random.Random(0), [1])
    assert (watched([alone, overhead]), watched([paired, overhead])) == ([overhead], [paired])
