import math
import random

import pytest

from torchrl_asv.measure.sampler import LONG_SECONDS, Sample, Trial, run_pairs, seconds_of
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.statistics import MIN_PAIRS
from torchrl_asv.store.finding import Absence
from torchrl_asv.suite import Case


def test_pairs_are_spent_on_open_cases_only():
    rng, opened = random.Random(0), []
    scatter = {"plain": 0.0001, "noisy": 1, "fails": 0}

    def sample(case, number):
        opened.append((case.name, number))
        if case.name == "fails":
            raise NotMeasuredError(Absence("head", "failed", "why"))
        return Sample(
            1, rng.lognormvariate(math.log(2) * (case.name == "plain"), scatter[case.name])
        )

    trials = [Trial(Case(name, (), 0), 0.03, 3) for name in scatter]
    assert list(run_pairs(trials, sample, most=6)) == [3, 4, 6]
    taken = {name: [number for own, number in opened if own == name] for name in scatter}
    assert taken == {"plain": [0, 1, 2], "noisy": [0, 1, 2, 3, 4, 5], "fails": [0]}
    assert [trial.finding().verdict for trial in trials] == ["slower", "unknown", "failed"]


def test_a_slow_case_leaves_the_others_their_share_of_the_time():
    seconds = {"slow": 60, "quick": 1}
    slow, quick = trials = [Trial(Case(name, (), 0), 1e-6) for name in seconds]

    def sample(case, number):
        return Sample(1, 2 if number % 2 else 0.5, seconds=seconds[case.name])

    seen = [(len(slow.samples), len(quick.samples)) for _ in run_pairs(trials, sample, 16)]
    assert seen[:7] == [(3, 3), (3, 4), (3, 6), (3, 8), (3, 12), (3, 16), (4, 16)]


TIME = Case("a.time_it", (), 0, threshold=0.02, in_process=True)


def settled(others, head=1):
    """The finding of a time, given a function from a pair's number to its other samples."""
    trial = Trial(TIME, TIME.threshold)
    list(run_pairs([trial], lambda _, n: Sample(1, head, 0.002, others=others(n)), 12))
    return trial.finding()


def test_same_needs_a_long_pair():
    assert seconds_of(TIME, settled(lambda _: {}).pairs - 1) == LONG_SECONDS
    assert settled(lambda _: {}, head=2).pairs == MIN_PAIRS


@pytest.mark.parametrize(
    ("measure", "base", "head", "verdict"),
    [
        ("kept", 0, 0.05, "slower"),
        # A buffer that fills on both sides.
        ("kept", 3, 3.1, "same"),
        ("kept", 0, 0.005, "same"),
        ("kept_tensors", 0, 4000, "slower"),
        ("peak_memory", 4e8, 5e8, "slower"),
        ("peak_memory", 5e8, 4e8, "faster"),
        ("first_use", 0.03, 2, "slower"),
        ("first_use", 0.01, 0.1, "same"),
    ],
)
def test_another_measure_decides_though_the_time_is_the_same(measure, base, head, verdict):
    found = settled(lambda _: {measure: Sample(base, head, 0.1, cause="why")})
    assert (found.verdict, found.measures[measure].verdict) == ("same", verdict)
    assert (found.regression, found.measures[measure].cause) == (verdict == "slower", "why")


def test_one_odd_pair_is_no_leak_and_half_of_them_leave_it_open():
    def kept(leaks):
        return settled(lambda number: {"kept": Sample(0, leaks(number))})

    assert kept(lambda number: number == 1).measures["kept"].verdict == "same"
    assert kept(lambda number: number % 3 < 2).open_measures == ["kept"]
