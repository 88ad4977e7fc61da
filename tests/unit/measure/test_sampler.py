import math
import random

from torchrl_asv.measure.pair import NotMeasuredError
from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.store.finding import Absence
from torchrl_asv.suite import Case


def test_pairs_are_spent_on_open_cases_only():
    rng, opened = random.Random(0), []
    scatter = {"plain": 0.0001, "noisy": 1, "fails": 0}

    def sample(case, number):
        opened.append((case.name, number))
        if case.name == "fails":
            raise NotMeasuredError(Absence("head", "failed", "why"))
        return Sample(rng.gauss(math.log(2) * (case.name == "plain"), scatter[case.name]), 1, 2)

    trials = [Trial(Case(name, (), 0), 0.03, 3) for name in scatter]
    assert list(run_pairs(trials, sample, most=6)) == [1, 2, 3, 4, 5, 6]
    taken = {name: [number for own, number in opened if own == name] for name in scatter}
    assert taken == {"plain": [0, 1, 2], "noisy": [0, 1, 2, 3, 4, 5], "fails": [0]}
    assert [trial.finding().verdict for trial in trials] == ["slower", "unknown", "failed"]
