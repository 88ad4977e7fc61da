"""Stock asv commands, end to end, on a local clone."""

import json
import math
import pstats

from helpers import SINGLE, SINGLE_CALLS, snapshot

CALLS = "envs.Single.track_rollout_calls"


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
    log = on_git.asv("continuous", "2024", repo.slow, "-b", SINGLE_CALLS, "-b", SINGLE, status=1)
    assert f"2024 is the commit {repo.mended[:8]}" in log
    assert "PERFORMANCE DECREASED" in log
    assert len(on_git.row(repo.slow, "envs.Single.time_rollout")["samples"][0]) == 10


def test_find_steps_over_a_broken_commit(on_git, repo):
    log = on_git.asv("find", f"{repo.docs_only}..{repo.slow}", SINGLE_CALLS)
    assert "Build failed" in log
    assert f"Greatest regression found: {repo.slow[:8]}" in log


def test_profile_holds_the_burst_and_no_setup(on_git, repo):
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
    on_git.asv("run", f"{repo.mended}^!", "-b", "Broken.time", status=2)
    notes = on_git.notes(repo.mended)
    reasons = {case.split("'")[1]: reason for case, reason in notes.failed.items()}
    assert "batch size" in reasons["stops at done"]
    assert "Segmentation fault" in reasons["crashes"]
    assert "NotImplementedError" in reasons["not implemented"]
    assert "half set up" in reasons["setup fails"]
    assert (on_git.root / "closed").exists()
    assert notes.skipped == {}
