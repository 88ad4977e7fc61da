import math
import random
import shlex

import pytest
from helpers import STORED

from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.report.blame_terminal import blame_command, by_commit
from torchrl_asv.report.blame_wording import culprit
from torchrl_asv.report.explanation import why
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import read_records
from torchrl_asv.suite import Case, select


@pytest.mark.parametrize("seed", range(20))
def test_a_summary_fits_a_screen_and_keeps_the_largest_move(seed):
    rng = random.Random(seed)
    groups = [
        (
            f"commit {n}",
            {Case(f"a.B.time_{k}", (), 0): rng.gauss(0, 1) for k in range(rng.randint(1, 90))},
        )
        for n in range(rng.randint(1, 40))
    ]
    findings = [
        finding_of(case, 0.03, Estimate.between(1, math.exp(move)), label=label)
        for label, moves in groups
        for case, move in moves.items()
    ]
    lines = list(by_commit(findings, lambda finding: finding.label))
    assert len(lines) <= 20
    largest = max((move for _, moves in groups for move in moves.values()), key=abs)
    assert any(f"{math.expm1(largest):+.1%}" in line for line in lines)
    named = [line for line in lines if line.startswith("commit")]
    assert len(named) == len(groups) or f"And {len(groups) - len(named)} smaller" in lines[-1]


@pytest.mark.parametrize("value", ["'CartPole-v1'", "'$HOME `x`'"])
def test_the_next_command_selects_the_timing_of_a_count(value):
    timing = Case("a.B.time_x", (value,), 0)
    count = Case("a.B.track_x_calls", (value,), 0, series="calls", timing="time_x")
    command = blame_command("v1; rm", "v2", count)
    *words, pattern = shlex.split(command)
    assert words == ["torchrl-asv", "blame", "v1; rm", "v2", "-b"]
    assert select([timing, count], [pattern]) == [timing]
    assert "$" not in value or command.endswith("'")


@pytest.mark.parametrize(
    ("part", "move"), [(0.62, "2026.9.18 to 2026.9.19"), (0.79, "0.14.3 to 0.15.3")]
)
def test_a_nightly_that_made_a_part_of_a_change_is_not_named_for_all_of_it(part, move):
    step = {"before": "2026.9.18", "after": "2026.9.19", "low": part - 0.03, "high": part + 0.03}
    step |= {"pairs": 3}
    change = read_records(STORED / "findings.jsonl")[0] | {"ratio": 0.61, "low": 0.58, "high": 0.65}
    change |= {"tensordict": {"before": "0.14.3", "after": "0.15.3"}, "tensordict_step": step}
    assert culprit(Finding(**change | {"project": "tensordict"})) == f"tensordict {move}"


def test_a_case_that_the_budget_did_not_reach_is_not_called_uncountable():
    finding = finding_of(Case("a.B.time_x", (), 0), 0.03, None, timed=False, was_reached=False)
    assert why(finding) == "The budget ran out before it was counted."
