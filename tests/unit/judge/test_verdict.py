"""The judge, on random estimates."""

import math
import random
from collections import Counter

import pytest

from torchrl_asv.judge.verdict import Estimate, finding_of, judge, reverse
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case

CASE = Case("simulated.time_it", (), 0)
OPPOSITE = {"slower": "faster", "faster": "slower", "same": "same", "unknown": "unknown"}


def estimates(threshold):
    """Returns estimates around the threshold, with lopsided intervals and some with none."""
    rng, found = random.Random(0), []
    for _ in range(500):
        base, ratio = rng.lognormvariate(0, 5), rng.lognormvariate(0, 1.5 * threshold)
        below, above = (math.exp(rng.choice([0, 3]) * rng.random() * threshold) for _ in range(2))
        found.append(Estimate(ratio, ratio / below, ratio * above, base, base * ratio))
    verdicts = Counter(judge(estimate, threshold) for estimate in found)
    assert min(verdicts[verdict] for verdict in OPPOSITE) > 25
    return found


@pytest.mark.parametrize("threshold", [0.01, 0.03, 0.1, 0.5])
def test_a_verdict_agrees_with_its_interval(threshold):
    limit = 1 + threshold
    for estimate in estimates(threshold):
        ratio, low, high, *_ = estimate
        verdict = judge(estimate, threshold)
        assert (verdict == "same") == (1 / limit <= low and high <= limit)
        assert (verdict == "slower") == (low > 1 and ratio > limit)
        assert (verdict == "faster") == (high < 1 and ratio < 1 / limit)


@pytest.mark.parametrize("threshold", [0.01, 0.1])
def test_a_wider_interval_can_only_lose_a_verdict(threshold):
    for estimate in estimates(threshold):
        wider = estimate._replace(low=estimate.low / 1.02, high=estimate.high * 1.02)
        assert judge(wider, threshold) in (judge(estimate, threshold), "unknown")


@pytest.mark.parametrize("threshold", [0.01, 0.1])
def test_a_reversed_finding_mirrors_it_and_reverses_to_it(threshold):
    for estimate in estimates(threshold):
        forward = finding_of(CASE, threshold, estimate, before="a", commit="b")
        backward = reverse(forward)
        assert backward.verdict == OPPOSITE[forward.verdict]
        assert backward.regression == (forward.verdict == "faster")
        assert (backward.before, backward.commit) == ("b", "a")
        assert backward.low <= backward.ratio <= backward.high
        assert backward.ratio == pytest.approx(backward.head_value / backward.base_value)
        again = reverse(backward)
        assert [getattr(again, name) for name in Estimate._fields] == pytest.approx(estimate)
        assert (again.verdict, again.before, again.commit) == (forward.verdict, "a", "b")


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (Reading(1.2, 1.15, 1.25), "slower"),
        (Reading(1.02, 1.01, 1.03), "same"),
        (Reading(1.09, 1.08, 1.1), "unknown"),
        (Reading(1.6, 1.0, 2.0), "unknown"),
        (Reading(1.6), "slower"),
    ],
)
def test_two_stored_numbers_differ_only_if_their_intervals_part(head, verdict):
    base = Reading(1, 0.95, 1.05)
    assert judge(Estimate.of_readings(base, head, 0), 0.1) == verdict
    assert judge(Estimate.of_readings(head, base, 0), 0.1) == OPPOSITE[verdict]


@pytest.mark.parametrize(
    ("base", "head", "floor", "verdict"),
    [(0, 0, 0, "same"), (0, 5, 0, "slower"), (-3, 9, 10, "same"), (1, 12, 10, "slower")],
)
def test_values_under_the_floor_count_as_equal(base, head, floor, verdict):
    assert judge(Estimate.between(base, head, floor), 0.1) == verdict
    assert judge(Estimate.between(head, base, floor), 0.1) == OPPOSITE[verdict]
