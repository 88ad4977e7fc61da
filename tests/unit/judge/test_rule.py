import math
import random

import pytest

from torchrl_asv.judge.series import Series, watched
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case


@pytest.mark.parametrize(("factor", "expected"), [(10, [(0, 1)]), (1.2, [])])
def test_two_times_alone_can_differ(factor, expected):
    gaps = Series(Case("simulated.time_it", (), 0), {0: 1.0, 1: factor}).differing_gaps()
    assert [(gap.start, gap.end) for gap in gaps] == expected


TIME = Case("simulated.time_it", (), 0, threshold=0.03)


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
