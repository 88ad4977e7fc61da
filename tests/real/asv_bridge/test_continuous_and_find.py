"""`asv continuous` and `asv find`, end to end, on a local clone."""

import re

import pytest
from helpers import RAW, SINGLE_CALLS, append, commit

GROWING = """
class Growing(Tracked):
    params = [[10, 1000]]

    def track_size(self, size):
        return size + 404 * on_the_head()
"""


def test_continuous_flags_a_slowdown(on_git, repo):
    chosen = ("-b", SINGLE_CALLS, "-b", "Steady.time")
    log = on_git.asv("continuous", "2024", repo.slow, *chosen, status=1)
    assert f"2024 is the commit {repo.mended[:8]}" in log
    assert "take turns" in log
    assert "PERFORMANCE DECREASED" in log
    assert len(on_git.row(repo.slow, "faults.Steady.time_nothing")["samples"][0]) >= 4
    slower = re.findall(r"\| \+ (?:\| \S+ ){3}\| ([\w.]+)", log)
    assert sorted(slower) == ["envs.Single.track_rollout_calls", "faults.Steady.time_nothing"]


@pytest.mark.slow
def test_continuous_honours_the_factor_and_a_failure_hides_no_table(on_git, repo):
    args = ("continuous", repo.mended, repo.slow, "-b", "Steady.time", "-b", "Broken.time.*crashes")
    log = on_git.asv(*args, "--factor=10", "--no-only-changed", "--quick", status=2, **RAW)
    assert re.search(r"\| \| \S+ \| \S+ \| [23]\.\d+ \| faults.Steady.time_nothing", log)
    assert "failed | failed" in log
    assert "BENCHMARKS NOT SIGNIFICANTLY CHANGED" in log


def test_find_steps_over_a_broken_commit(on_git, repo):
    log = on_git.asv("find", f"{repo.docs_only}..{repo.slow}", SINGLE_CALLS)
    assert "Build failed" in log
    assert f"Greatest regression found: {repo.slow[:8]}" in log


def test_find_names_nobody_where_nothing_changed(on_git, repo):
    log = on_git.asv("find", f"{repo.first}..{repo.mended}", SINGLE_CALLS)
    assert "nobody is named" in log
    assert "Greatest" not in log


@pytest.mark.slow
def test_find_confirms_a_time_by_letting_the_two_commits_take_turns(on_git, repo):
    log = on_git.asv("find", f"{repo.docs_only}..{repo.slow}", "Steady.time")
    assert "take turns" in log
    assert f"Greatest regression found: {repo.slow[:8]}" in log


@pytest.mark.slow
def test_a_tracked_value_is_shown_and_found_at_its_size(on_git, repo, tree):
    append(on_git.root / "benchmarks/faults.py", GROWING)
    append(tree / "torchrl/__init__.py", "IS_HEAD = True\n")
    head = commit(tree, "Grow")
    on_git.env["TORCHRL_SOURCE"] = str(tree)
    table = on_git.asv("continuous", f"{head}^", head, "-b", r"Growing.*\(10\)", status=1)
    assert re.search(r"\| 10(\.0)? \| 414(\.0)? \|", table)
    log = on_git.asv("find", f"{repo.mended}..{head}", r"Growing.*\(1000\)")
    assert f"Greatest regression found: {head[:8]}" in log
