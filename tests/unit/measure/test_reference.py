import math
import random

import pytest

from torchrl_asv.measure.reference import paired_time, time_in_turns
from torchrl_asv.measure.turns import LEAST_TURNS, Taken
from torchrl_asv.suite import Case

CASE = Case("a", (), 0, in_process=True, threshold=0.03, reference="r")
SECONDS_A_TURN = 0.125


class SimulatedPair:
    def __init__(self, rng, noise):
        self.rng, self.noise = rng, noise

    def sample(self, case, seconds, least, bursts, takes_end):
        turns = max(LEAST_TURNS, round(seconds / SECONDS_A_TURN))
        head = [self.rng.lognormvariate(-(self.noise**2) / 2, self.noise) for _ in range(turns)]
        return Taken({"base": [1] * turns, "head": head}, seconds=seconds)


@pytest.mark.parametrize(("noise", "most_error"), [(0.005, 0.01), (0.3, 0.08)])
def test_a_busy_machine_gets_more_turns_and_a_quiet_one_does_not(monkeypatch, noise, most_error):
    monkeypatch.setattr("torchrl_asv.measure.reference.SECONDS_A_CASE", 0)
    rng = random.Random(0)
    runs = [time_in_turns(lambda _: SimulatedPair(rng, noise), CASE, 1) for _ in range(100)]
    errors = [math.log(paired_time(CASE, [p.turns for p in pairs], 1).ratio) for pairs in runs]
    assert math.hypot(*errors) / 10 < most_error
    assert (max(map(len, runs)) == 1) == (noise < 0.01)
