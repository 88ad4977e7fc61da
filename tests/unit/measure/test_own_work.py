import random

import pytest

from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.measure.turns import Taken
from torchrl_asv.report import explanation, wording
from torchrl_asv.suite import Case


def finding(kind, taken, first_work=None):
    case = Case("s.py", (), 0, per="run", threshold=0.02, in_process=True, own="{}", own_kind=kind)
    trial = Trial(case, case.threshold)
    trial.first_work = first_work or {}
    list(run_pairs([trial], lambda *_: Sample.of(case, taken())))
    return trial.finding()


def script(base_frames, head_frames, **notes):
    frames = {"base": base_frames, "head": head_frames}
    phases = {side: {"collecting": [count, 0.5]} for side, count in frames.items()}
    return Taken({"base": [1.0], "head": [1.0]}, units=1, phases=phases, notes=notes)


@pytest.mark.parametrize("head_frames", [340, 1020])
def test_unequal_work_gets_no_ratio_and_stays_open(head_frames):
    found = finding("script", lambda: script(1000, head_frames))
    assert (wording.verdict(found), found.ratio, found.pairs) == ("unequal work", None, 3)
    assert found.open_measures == ["time"]


@pytest.mark.parametrize("seed", range(10))
def test_work_that_varies_on_both_sides_alike_is_equal(seed):
    rng = random.Random(seed)
    found = finding("script", lambda: script(rng.randint(970, 1030), rng.randint(970, 1030)))
    assert found.verdict == "same"


def test_a_fixed_time_that_does_a_little_less_is_unequal():
    frames = iter([(3000, 2830), (3010, 2850), (2990, 2820)])
    assert finding("script", lambda: script(*next(frames))).unequal_work


def test_runs_that_resume_from_the_first_are_unequal():
    assert finding("script", lambda: script(0, 0), script(500, 500).phases).unequal_work


def test_state_and_renames_are_named():
    base = {"state": {"threads": "1", "dtype": "a"}}
    head = {"state": {"threads": "8", "dtype": "a"}, "renames": {"torchrl.Old": "torchrl.New"}}
    notes = list(explanation.notes(finding("script", lambda: script(9, 9, base=base, head=head))))
    assert notes[1:] == [
        "The sides leave threads differently: 1 on the base, and 8 on the head.",
        "To run on the head, your code must change torchrl.Old to torchrl.New.",
    ]


@pytest.mark.parametrize(("slope", "verdict"), [(0, "same"), (0.5, "slower")])
def test_a_warm_up_neither_hides_aging_nor_leaves_it_open(slope, verdict):
    turns = {
        "base": [9.0] * 3 + [1.0] * 57,
        "head": [9.0] + [1 + slope * n / 59 for n in range(59)],
    }
    assert finding("bursts", lambda: Taken(turns, units=60)).measures["aging"].verdict == verdict


@pytest.mark.parametrize(
    ("base_slope", "head_slope", "verdict"),
    [(0, 0.5, "slower"), (0.5, 0.5, "same"), (-0.5, 0, "same")],
)
def test_only_a_head_that_slows_as_it_runs_is_worse_in_aging(base_slope, head_slope, verdict):
    slopes = {"base": base_slope, "head": head_slope}
    turns = {
        side: [1 + slope * (n / 60 - 0.5) for n in range(60)] for side, slope in slopes.items()
    }
    assert finding("bursts", lambda: Taken(turns, units=60)).measures["aging"].verdict == verdict
