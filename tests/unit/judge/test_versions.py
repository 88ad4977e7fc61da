"""The finding between any two versions, on simulated histories."""

import math
import random
from itertools import combinations, pairwise, product
from types import SimpleNamespace

import pytest

from torchrl_asv.judge.lines import Line
from torchrl_asv.judge.series import ALONE_THRESHOLD, Series
from torchrl_asv.judge.verdict import Estimate, reverse
from torchrl_asv.judge.versions import Plateaus
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case

TIME = Case("simulated.time_it", (), 0, threshold=0.03)
COUNT = Case("simulated.track_it_calls", (), 0, threshold=0.03, series="calls")
KINDS = {"count": (COUNT, 0, None), "alone": (TIME, 0.02, None), "paired": (TIME, 0.01, "r")}


def history(case, readings, beside=None):
    """Returns a series and its plateaus. A commit is its place in the line, as text."""
    series, by_commit = Series(case), {str(index): own for index, own in enumerate(readings)}
    for index, reading in enumerate(readings):
        series.add(index, reading)
    line = Line([SimpleNamespace(commit=commit) for commit in by_commit], {case: series}, False)
    return series, Plateaus(case, [line], by_commit | (beside or {}))


def finding(plateaus, base, head):
    return plateaus.finding(*plateaus.of_pair(str(base), str(head)))


def stepping(rng, kind):
    case, noise, reference = KINDS[kind]
    steps = {at: rng.choice([1.02, 1.07, 1.15, 0.8]) for at in rng.sample(range(1, 40), 4)}
    steps[rng.randrange(10, 30)] = 2
    levels = (math.prod(f for at, f in steps.items() if index >= at) for index in range(40))
    values = [level * rng.lognormvariate(0, noise) for level in levels]
    return history(case, [Reading(value, reference=reference, error=noise) for value in values])


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("kind", KINDS)
def test_neighbouring_plateaus_give_the_very_changes_of_the_series(kind, seed):
    series, plateaus = stepping(random.Random(seed), kind)
    changes = [
        (
            old.last,
            new.first,
            Estimate(*(getattr(f, name) for name in Estimate._fields)),
            f.threshold,
        )
        for (base, (_, old)), (head, (_, new)) in pairwise(enumerate(plateaus.plateaus))
        if (f := plateaus.finding(base, head)).has_changed
    ]
    assert changes == series.differing_gaps(notable=True) != []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_going_back_mirrors_going_forward(kind, seed):
    _, plateaus = stepping(random.Random(seed), kind)
    assert plateaus.of.keys() == set(map(str, range(40)))
    for base, head in combinations(range(0, 40, 3), 2):
        mirrored, backward = reverse(finding(plateaus, base, head)), finding(plateaus, head, base)
        assert backward.verdict == mirrored.verdict
        assert (backward.low, backward.high) == pytest.approx((mirrored.low, mirrored.high))


@pytest.mark.parametrize("seed", range(50))
def test_two_versions_alone_are_judged_as_a_series_of_two(seed):
    rng = random.Random(seed)
    series, plateaus = history(TIME, [Reading(rng.lognormvariate(0, 0.4)) for _ in range(2)])
    signs = [math.copysign(1, gap.log_ratio) for gap in series.differing_gaps()]
    assert signs == {"slower": [1], "faster": [-1]}.get(finding(plateaus, 0, 1).verdict, [])


@pytest.mark.parametrize("seed", range(10))
def test_times_of_different_kinds_never_compare(seed):
    rng = random.Random(seed)
    levels = {None: 1, "r": 5, "other": 25}
    references = rng.sample([*levels] * 6, 18)
    readings = [Reading(levels[own], reference=own, error=0.01) for own in references]
    # The last three are on no line, as a pull request's head is.
    beside = {str(index): readings[index] for index in range(15, 18)}
    series, plateaus = history(TIME, readings[:15], beside)
    assert series.differing_gaps() == []
    for base, head in product(range(18), repeat=2):
        found = finding(plateaus, base, head)
        expected = 1 if references[base] == references[head] else None
        assert (found and round(found.ratio, 9)) == expected


def test_a_version_with_no_number_is_on_no_plateau():
    failed = Reading(failed="broken")
    _, plateaus = history(TIME, [Reading(1), failed, Reading(1)], {"3": failed})
    assert plateaus.of.keys() == {"0", "2"}


def drifting(seed):
    rng = random.Random(seed)
    rate = rng.choice([1, -1]) * rng.uniform(0.002, 0.01)
    logs = [rate * index + rng.gauss(0, 0.002) for index in range(rng.randint(120, 160))]
    return logs, *history(TIME, [Reading(math.exp(log)) for log in logs])


@pytest.mark.parametrize("seed", range(10))
def test_a_slow_drift_in_unpaired_times_is_not_called_the_same(seed):
    logs, _, plateaus = drifting(seed)
    assert finding(plateaus, 0, len(logs) - 1).verdict == ("slower" if logs[-1] > 0 else "faster")
    # Beyond the threshold by more than the noise of two numbers.
    apart = math.log1p(ALONE_THRESHOLD) + 0.02
    spans = {
        plateaus.of_pair(str(base), str(head))
        for base, head in combinations(range(len(logs)), 2)
        if abs(logs[head] - logs[base]) > apart
    }
    assert spans
    assert "same" not in {plateaus.finding(*span).verdict for span in spans}


def test_a_slow_drift_in_unpaired_times_is_not_pinned_on_a_commit():
    pinned = []
    for seed in range(10):
        logs, series, _ = drifting(seed)
        shares = {
            g[:2]: (logs[g.end] - logs[g.start]) / g.log_ratio for g in series.differing_gaps()
        }
        pinned += [(seed, ends, round(share, 2)) for ends, share in shares.items() if share < 0.5]
    assert pinned == []


def test_two_versions_on_one_plateau_differ_if_their_intervals_part():
    values = [1.3, 1.2] * 10 + [1]
    readings = [Reading(v, v / 1.05, v * 1.05, reference="r", error=0.02) for v in values]
    _, plateaus = history(TIME, readings)
    assert plateaus.between("19", "20").ratio == 1
    assert list(plateaus.hidden(["0", "1"])) == []
    (far,) = plateaus.hidden(["19", "20"])
    assert (far.before, far.verdict, far.ratio) == ("19", "faster", pytest.approx(1 / 1.2))
