"""Stock asv commands, end to end, on a local clone."""

import json
import math
import pstats
import re

import pytest
from helpers import PAIRED, SINGLE, SINGLE_CALLS, append, commit, snapshot

CALLS = "envs.Single.track_rollout_calls"
GROWING = """
class Growing(Tracked):
    params = [[10, 1000]]

    def track_size(self, size):
        return size + 404 * on_the_head()
"""


def test_a_range_goes_on_past_a_broken_commit_and_leaves_the_clone_alone(on_git, repo):
    clone = snapshot(repo.path)
    log = on_git.asv("run", f"{repo.merge}..{repo.slow}", "-b", SINGLE_CALLS, status=2)
    assert "SyntaxError" in log
    failed, not_asked_for, *_ = on_git.row(repo.broken, CALLS)["result"]
    assert failed is None
    assert math.isnan(not_asked_for)
    (reason,) = on_git.notes(repo.broken).failed.values()
    assert "SyntaxError" in reason
    before, after = (on_git.row(c, CALLS)["result"][0] for c in (repo.mended, repo.slow))
    # The planted code makes 401 calls a step.
    assert round(after - before, 6) == 401

    on_git.asv("run", "HEAD^!", "-b", SINGLE_CALLS)
    on_git.asv("run", "v0.15.1^!", "-b", SINGLE_CALLS)
    assert "Couldn't find" not in on_git.asv("publish")
    (regressions,) = on_git.root.glob("html/*/regressions.json")
    assert regressions.parent.name != "pypi"
    assert "+ |" in on_git.asv("compare", repo.mended, repo.slow)
    assert snapshot(repo.path) == clone


def test_a_build_that_fails_later_keeps_its_numbers(on_git, repo):
    on_git.asv("run", f"{repo.mended}^!", "-b", "Quick.time")
    measured = on_git.row(repo.mended, "faults.Quick.time_nothing")["result"]
    (matches,) = on_git.root.glob("results/*/pairings.jsonl")
    record = json.loads(matches.read_text())
    record["tensordict"] |= {"filename": "dropped.whl", "sha256": "0" * 64}
    matches.write_text(json.dumps(record))
    assert "no longer has" in on_git.asv("run", f"{repo.mended}^!", "-b", "Quick.time", status=2)
    assert on_git.row(repo.mended, "faults.Quick.time_nothing")["result"] == measured
    assert on_git.notes(repo.mended).failed == {}


def test_continuous_flags_a_slowdown(on_git, repo):
    on_git.env |= PAIRED
    log = on_git.asv("continuous", "2024", repo.slow, "-b", SINGLE_CALLS, "-b", SINGLE, status=1)
    assert f"2024 is the commit {repo.mended[:8]}" in log
    assert "PERFORMANCE DECREASED" in log
    assert len(on_git.row(repo.slow, "envs.Single.time_rollout")["samples"][0]) >= 4
    assert re.search(r"\| \+ .*? \| envs.Single.time_rollout", log)


def test_find_steps_over_a_broken_commit(on_git, repo):
    log = on_git.asv("find", f"{repo.docs_only}..{repo.slow}", SINGLE_CALLS)
    assert "Build failed" in log
    assert f"Greatest regression found: {repo.slow[:8]}" in log


def test_profile_holds_the_burst_and_no_setup(on_git, repo):
    on_git.env |= PAIRED
    on_git.asv("profile", SINGLE, repo.slow, "--output", on_git.root / "profile")
    functions = pstats.Stats(str(on_git.root / "profile")).get_stats_profile().func_profiles
    assert functions["_planted_step"].ncalls == "100"
    assert "make_env" not in functions


def test_two_runs_at_once_lose_nothing(on_git, repo):
    patterns = [rf"{CALLS}\('{name}-v1', 'cpu'" for name in ("CartPole", "Pendulum")]
    runs = [on_git.start("asv", "run", f"{repo.mended}^!", "-b", pattern) for pattern in patterns]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    values = on_git.row(repo.mended, CALLS)["result"]
    assert values[0] > 0
    assert values[2] > 0


def test_setup_runs_once_and_the_time_is_divided_by_the_work(on_git, repo):
    on_git.asv("run", f"{repo.mended}^!", "-b", "Quick.time", "-b", "Plain", "-a", "repeat=12")
    assert (on_git.root / "setups").read_text() == "\n"
    row = on_git.row(repo.mended, "faults.Quick.time_nothing")
    assert row["stats_repeat"] == [12]
    # A burst sleeps for 2 ms and stands for 100 frames.
    assert 2e-5 <= row["result"][0] < 2e-3
    assert on_git.row(repo.mended, "faults.Plain.time_sum")["result"][0] > 0


def test_faults_fail_one_case_each_with_the_reason(on_git, repo):
    on_git.env |= PAIRED
    on_git.asv("run", f"{repo.mended}^!", "-b", "Broken.time", status=2)
    notes = on_git.notes(repo.mended)
    reasons = {case.split("'")[1]: reason for case, reason in notes.failed.items()}
    assert "batch size" in reasons["stops at done"]
    assert "Segmentation fault" in reasons["crashes"]
    assert "NotImplementedError" in reasons["not implemented"]
    assert "half set up" in reasons["setup fails"]
    assert (on_git.root / "closed").exists()
    assert notes.skipped == {}


def test_continuous_honours_the_factor_and_a_failure_hides_no_table(on_git, repo):
    args = ("continuous", repo.mended, repo.slow, "-b", "Steady.time", "-b", "Broken.time.*crashes")
    log = on_git.asv(*args, "--factor=10", "--no-only-changed", "--quick", status=2)
    assert re.search(r"\| \| \S+ \| \S+ \| ~[23]\.\d+ \| faults.Steady.time_nothing", log)
    assert "failed | failed" in log
    assert "BENCHMARKS NOT SIGNIFICANTLY CHANGED" in log


def test_find_names_nobody_where_nothing_changed(on_git, repo):
    log = on_git.asv("find", f"{repo.first}..{repo.mended}", SINGLE_CALLS)
    assert "nobody is named" in log
    assert "Greatest" not in log


@pytest.mark.slow
def test_find_confirms_a_time_by_letting_the_two_commits_take_turns(on_git, repo):
    on_git.env |= PAIRED
    log = on_git.asv("find", f"{repo.docs_only}..{repo.slow}", "Steady.time")
    assert "take turns" in log
    assert f"Greatest regression found: {repo.slow[:8]}" in log


def test_an_unpaired_time_is_kept_and_never_compared_with_a_paired_one(on_git, repo):
    on_git.env |= PAIRED
    name, args = "faults.Steady.time_nothing", ("-b", "Steady.time")
    on_git.asv("run", f"{repo.mended}^!", *args, TORCHRL_ASV_REFERENCE="none")
    alone = on_git.row(repo.mended, name)["result"]
    assert on_git.notes(repo.mended).paired == {}
    on_git.asv("run", f"{repo.slow}^!", *args)
    assert "| x |" in on_git.asv("compare", repo.mended, repo.slow)

    screen = on_git.tool("backfill", f"{repo.mended}..{repo.slow}", *args)
    assert re.search(r"differs \+[12]\d\d\.\d% faults.Steady.time_nothing", screen)
    assert on_git.notes(repo.mended).repeats[name][0]["result"] == alone
    assert "| + |" in on_git.asv("compare", repo.mended, repo.slow)


def test_a_case_that_the_reference_lacks_is_timed_alone_with_the_reason(on_git, repo):
    on_git.env |= PAIRED
    log = on_git.asv("run", f"{repo.slow}^!", "-b", "Newer.time")
    assert "1 timed alone: skipped beside the reference: it is too old" in log
    assert on_git.row(repo.slow, "faults.Newer.time_nothing")["result"][0] > 0
    assert list(on_git.notes(repo.slow).unpaired) == ["faults.Newer.time_nothing"]
    on_git.tool("backfill", f"{repo.slow}^!", "-b", "Newer.time")
    assert "0 builds to" in on_git.tool(
        "backfill", f"{repo.slow}^!", "-b", "Newer.time", "--dry-run"
    )


@pytest.mark.slow
def test_a_lost_level_comes_back_and_raw_samples_join_no_paired_ones(on_git, repo):
    name, args = "faults.Quick.time_nothing", ("-b", "Quick.time", "--record-samples")
    on_git.asv("run", f"{repo.mended}^!", *args, "--quick", **PAIRED)
    assert on_git.row(repo.mended, name)["stats_number"][0] > 1
    next(on_git.root.glob("results/*/levels.jsonl")).unlink()
    on_git.asv("run", f"{repo.first}^!", *args, **PAIRED)
    assert len({on_git.notes(c).paired[name].level for c in (repo.first, repo.mended)}) == 1
    on_git.asv("run", f"{repo.first}^!", *args, "--append-samples")
    assert len(on_git.row(repo.first, name)["samples"][0]) == 10


@pytest.mark.slow
def test_a_tracked_value_is_shown_and_found_at_its_size(on_git, repo, tree):
    append(on_git.root / "benchmarks/faults.py", GROWING)
    append(tree / "torchrl/__init__.py", "IS_HEAD = True\n")
    head = commit(tree, "Grow")
    on_git.env["TORCHRL_SOURCE"] = str(tree)
    table = on_git.asv("continuous", f"{head}^", head, "-b", r"Growing.*\(10\)", status=1)
    assert re.search(r"\| 10±0 \| 414±0 \|", table)
    log = on_git.asv("find", f"{repo.mended}..{head}", r"Growing.*\(1000\)")
    assert f"Greatest regression found: {head[:8]}" in log
