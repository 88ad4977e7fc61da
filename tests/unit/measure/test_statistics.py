"""The statistics alone, on seeded noise."""

import math
import random
import statistics

import pytest

from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.measure.statistics import MAX_PAIRS, centre_of, pairs_to_settle
from torchrl_asv.measure.turns import LEAST_TURNS, Taken
from torchrl_asv.suite import Case

NOISES = {
    "normal": lambda rng: rng.gauss(0, 1),
    "uniform": lambda rng: rng.uniform(-1.7, 1.7),
    "heavy tails": lambda rng: rng.gauss(0, 1) * (8 if rng.random() < 0.1 else 1),
    # Each side is at times much slower than usual, and never much faster.
    "one-sided spikes": lambda rng: rng.lognormvariate(0, 1) - rng.lognormvariate(0, 1),
}


def sample_of(log_ratio, scatter=None):
    return Sample(math.exp(-log_ratio / 2), math.exp(log_ratio / 2), scatter)


def trial_of(log_ratios, threshold, cases, scatter=None):
    trial = Trial(Case("a", (), 0), threshold, cases)
    trial.samples = [sample_of(log_ratio, scatter) for log_ratio in log_ratios]
    return trial


def sample_until_decided(draw, threshold, benchmarks, most_pairs=MAX_PAIRS):
    trial = trial_of([], threshold, benchmarks)
    list(run_pairs([trial], lambda *_: sample_of(draw()), most_pairs))
    return trial.finding()


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("benchmarks", "runs"), [(1, 2000), (8, 500)])
def test_at_most_one_run_in_a_hundred_has_a_false_alarm(noise, benchmarks, runs):
    rng = random.Random(0)

    def raises_an_alarm():
        # Noise far above the threshold is the worst case: the threshold then protects nothing.
        budget = rng.choice([7, 13, 30, 30])
        results = (
            sample_until_decided(lambda: 0.2 * NOISES[noise](rng), 0.03, benchmarks, budget)
            for _ in range(benchmarks)
        )
        return any(result.verdict in ("slower", "faster") for result in results)

    assert sum(raises_an_alarm() for _ in range(runs)) <= 0.01 * runs


@pytest.mark.parametrize(
    ("ratio", "scatter", "threshold", "verdict"),
    [
        (1.05, 0.015, 0.03, "slower"),
        (1.15, 0.05, 0.1, "slower"),
        (1 / 1.05, 0.015, 0.03, "faster"),
        (1, 0.015, 0.03, "same"),
        (1, 0.3, 0.03, "unknown"),
    ],
)
def test_verdicts_at_realistic_noise(ratio, scatter, threshold, verdict):
    rng = random.Random(0)
    results = [
        sample_until_decided(lambda: rng.gauss(math.log(ratio), scatter), threshold, 8)
        for _ in range(300)
    ]
    assert sum(result.verdict == verdict for result in results) >= 285
    assert sum(result.low <= ratio <= result.high for result in results) >= 297


@pytest.mark.parametrize("seed", range(20))
def test_swapping_the_sides_mirrors_the_answer(seed):
    rng = random.Random(seed)
    shift = rng.uniform(-0.1, 0.1)
    logs = [rng.gauss(shift, 0.02) for _ in range(8)]
    forward, backward = (trial_of(own, 0.03, 3).finding() for own in (logs, [-x for x in logs]))
    assert forward.low == pytest.approx(1 / backward.high)
    opposite = {"slower": "faster", "faster": "slower"}
    assert backward.verdict == opposite.get(forward.verdict, forward.verdict)
    assert (forward.verdict == "same") == (forward.low >= 1 / 1.03 and forward.high <= 1.03)


def test_a_rare_stall_counts_for_what_it_costs():
    base, head = [1.0] * 100, [1.0] * 99 + [36.0]
    estimate = centre_of(base, head).estimate(0.01)
    assert (estimate.ratio, estimate.base_value, estimate.head_value) == (1.35, 1, 1.35)


@pytest.mark.parametrize("seed", range(20))
def test_the_ratio_is_that_of_the_two_values_and_of_the_totals(seed):
    rng, trial = random.Random(seed), trial_of([], 0.02, 1)
    trial.samples = [Sample(1 + rng.random(), 1 + rng.random(), 0.1, n) for n in range(1, 9)]
    found = trial.finding()
    base, head = (sum(s[side] * s.work for s in trial.samples) for side in (0, 1))
    assert found.ratio == pytest.approx(head / base)
    assert found.ratio == pytest.approx(found.head_value / found.base_value)
    assert found.low < found.ratio < found.high


def simulated_pair(rng, log_ratio, noise, between, turns):
    """A pair as the sampler sees it. `between` is scatter that its turns can't show."""
    offset = log_ratio + rng.gauss(0, between)
    base, head = (
        [math.exp(at + 0.08 * NOISES[noise](rng)) for _ in range(turns)] for at in (0, offset)
    )
    return Sample.of(
        Case("a", (), 0, in_process=True), Taken({"base": base, "head": head}, units=1)
    )


def judge(draw, most_pairs, threshold=0.03):
    trial = Trial(Case("a", (), 0), threshold, 1)
    list(run_pairs([trial], lambda *_: draw(), most_pairs))
    return trial.finding()


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("between", "turns"), [(0.005, LEAST_TURNS), (0.005, 16), (0.03, 16)])
def test_the_turns_scatter_is_used_and_the_error_rate_holds(noise, between, turns):
    rng = random.Random(0)
    findings = [
        judge(lambda: simulated_pair(rng, 0, noise, between, turns), 8, 1e-9) for _ in range(400)
    ]
    assert sum(finding.has_changed for finding in findings) <= 4


@pytest.mark.parametrize("ratios", [(2, 2, 2), (2, 28, 5), (40, 3, 300)])
def test_a_plain_slowdown_is_called_within_a_few_pairs_however_its_size_scatters(ratios):
    for sign, verdict in ((1, "slower"), (-1, "faster")):
        logs = [sign * math.log(ratio) for ratio in ratios]
        assert trial_of(logs * 3, 0.1, 1, 0.1).finding().verdict == verdict


def test_fewer_than_three_pairs_give_no_verdict():
    assert trial_of([3, 3], 0.03, 1, 0.01).finding().verdict == "unknown"
    assert trial_of([3, 3, 3], 0.03, 1, 0.01).finding().verdict == "slower"


def test_the_pairs_that_are_said_to_settle_a_case_mostly_do():
    rng, settled = random.Random(0), []
    for _ in range(100):
        trial = trial_of([rng.gauss(0, 0.04) for _ in range(4)], 0.03, 1, 0.04)
        if needed := pairs_to_settle(trial.centre, 4, 0.03):
            list(run_pairs([trial], lambda *_: sample_of(rng.gauss(0, 0.04), 0.04), needed))
            settled += [needed] * (trial.finding().verdict == "same")
    assert len(settled) >= 60
    assert statistics.median(settled) <= MAX_PAIRS / 2


@pytest.mark.parametrize("pairs", [4, 8])
def test_what_going_second_costs_is_no_scatter_and_the_interval_still_holds(pairs):
    rng, misses, widest = random.Random(pairs), 0, 0
    leads = [bool(number % 2) for number in range(pairs)]
    for _ in range(4000):
        base = [rng.lognormvariate(0, 0.07) * (1.7 if leading else 1) for leading in leads]
        head = [rng.lognormvariate(0, 0.07) * (1 if leading else 1.7) for leading in leads]
        centre = centre_of(base, head, (), [0.1] * pairs, leads)
        estimate = centre.estimate(0.01)
        misses += not estimate.low < 1 < estimate.high
        widest = max(widest, centre.error / centre_of(base, head, (), [0.1] * pairs).error)
    assert misses <= 40
    assert widest < 0.7
