"""RLlib, in its own stack."""

import pytest
from helpers import ENV_DIR, RAW, track

from torchrl_asv import suite
from torchrl_asv.measure.side import NotMeasuredError

CASES = r"peers.(CartPole|Vmas.*, 10\)|Policy.time_(policy|data).*lstm)"


def test_the_main_stack_has_no_ray_and_says_how_to_get_it(stack, hosts, release, benchmarks):
    assert "ray" not in stack.packages
    case = suite.select(suite.comparable_cases(benchmarks), ["peers.Cart.*(?i:rllib)"])[0]
    with pytest.raises(NotMeasuredError, match=r"'skipped'.*TORCHRL_ASV_STACK=peers"):
        track(hosts, release("v0.15.0"), case)


@pytest.mark.slow
def test_both_libraries_give_numbers_and_nothing_is_left_running(on_git, repo, stack):
    on_git.asv("run", f"{repo.mended}^!", "-b", CASES, TORCHRL_ASV_STACK="peers", **RAW)
    timings = (
        "CartPole.time_collect",
        "Vmas.time_collect",
        "Policy.time_policy",
        "Policy.time_data",
    )
    for timing in timings:
        assert sum(value > 0 for value in on_git.row(repo.mended, f"peers.{timing}")["result"]) == 2
    assert "ray" in on_git.notes(repo.mended).packages
    assert {path.parents[3] for path in ENV_DIR.glob("*/lib/*/*/ray")}.isdisjoint([stack.prefix])
    assert on_git.processes() == []
