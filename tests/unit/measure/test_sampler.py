import contextlib
import math
import random

from torchrl_asv.measure.outcome import Absence
from torchrl_asv.measure.pair import NotMeasuredError
from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.suite import Case


def test_pairs_are_spent_on_open_cases_only():
    rng, opened = random.Random(0), []
    scatter = {"plain": 0.0001, "noisy": 1, "fails": 0}

    def sample(case):
        if case.name == "fails":
            raise NotMeasuredError(Absence("head", "failed", "why"))
        return Sample(rng.gauss(math.log(2) * (case.name == "plain"), scatter[case.name]), 1, 2)

    def open_pair(number, still_open):
        opened.append((number, still_open))
        return contextlib.nullcontext(sample)

    trials = [Trial(Case(name, (), 0), 0.03, 3) for name in scatter]
    assert list(run_pairs(trials, open_pair, most=6)) == [1, 2, 3, 4, 5, 6]
    assert opened == [(0, 3), (1, 2), (2, 2), (3, 1), (4, 1), (5, 1)]
    assert [trial.outcome().verdict for trial in trials] == ["slower", "unknown", "failed"]
