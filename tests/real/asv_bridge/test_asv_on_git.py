"""Stock asv commands, end to end, on a local clone."""

import json
import math
import pstats
import re
import shutil

import pytest
from helpers import RAW, SINGLE, SINGLE_CALLS, Workspace, snapshot

CALLS = "envs.Single.track_rollout_calls"
QUICK, STEADY = "faults.Quick.time_nothing", "faults.Steady.time_nothing"
MEMMAP = "replay.Buffer.track_add_operators('memmap')"


@pytest.fixture(scope="module")
def ranged(tmp_path_factory, repo):
    """Has counted a range with a broken commit in it."""
    made = Workspace(tmp_path_factory.mktemp("ranged") / "my benchmarks", repo.path)
    made.clone = snapshot(repo.path)
    made.log = made.asv("run", f"{repo.merge}..HEAD", "-b", SINGLE_CALLS, status=2)
    return made


@pytest.fixture(scope="module")
def assorted(tmp_path_factory, repo):
    """Has run sound and faulty benchmarks on the slow commit."""
    made = Workspace(tmp_path_factory.mktemp("assorted"), repo.path, extra_benchmarks=True)
    options = ("-b", r"faults\.(Quick|Steady|Newer|Broken|Plain)\.time", "-b", MEMMAP)
    made.log = made.asv("run", f"{repo.slow}^!", *options, "-a", "repeat=12", status=2)
    return made


def test_a_range_goes_on_past_a_broken_commit(ranged, repo):
    assert "SyntaxError" in ranged.log
    failed, not_asked_for, *_ = ranged.row(repo.broken, CALLS)["result"]
    assert failed is None
    assert math.isnan(not_asked_for)
    (reason,) = ranged.notes(repo.broken).failed.values()
    assert "SyntaxError" in reason
    commits = repo.mended, repo.slow, repo.new_extension
    before, after, last = (ranged.row(c, CALLS)["result"][0] for c in commits)
    # The planted code makes 401 calls a step.
    assert round(after - before, 6) == 401
    assert last == after


def test_a_tag_off_main_is_published_and_the_clone_is_left_alone(ranged, repo):
    ranged.asv("run", "v0.15.1^!", "-b", SINGLE_CALLS)
    assert ranged.row(repo.off_main, CALLS)["result"][0] > 100
    assert "Couldn't find" not in ranged.asv("publish")
    (regressions,) = ranged.root.glob("html/*/regressions.json")
    assert regressions.parent.name != "pypi"
    assert "| + |" in ranged.asv("compare", repo.mended, repo.slow)
    assert snapshot(repo.path) == ranged.clone


def test_a_build_that_fails_later_keeps_its_numbers(ranged, on_git, repo):
    shutil.copytree(ranged.root / "results", on_git.root / "results")
    measured = on_git.row(repo.mended, CALLS)["result"][0]
    (matches,) = on_git.root.glob("results/*/pairings.jsonl")
    records = list(map(json.loads, matches.read_text().splitlines()))
    for record in records:
        record["tensordict"] |= {"filename": "dropped.whl", "sha256": "0" * 64}
    matches.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert "no longer has" in on_git.asv("run", f"{repo.mended}^!", "-b", SINGLE_CALLS, status=2)
    assert on_git.row(repo.mended, CALLS)["result"][0] == measured > 0
    assert on_git.notes(repo.mended).failed == {}


def test_profile_holds_the_burst_and_no_setup(on_git, repo):
    on_git.asv("profile", SINGLE, repo.slow, "--output", on_git.root / "profile")
    functions = pstats.Stats(str(on_git.root / "profile")).get_stats_profile().func_profiles
    assert functions["_planted_step"].ncalls == "100"
    assert "make_env" not in functions


def test_setup_runs_once_a_process_and_the_time_is_divided_by_the_work(assorted, repo):
    pairs = assorted.notes(repo.slow).paired[QUICK].pairs
    assert (assorted.root / "setups").read_text() == "\n" * 2 * len(pairs)
    assert len(pairs[0]["head"]) >= 12
    # A burst sleeps for 2 ms and stands for 100 frames.
    assert 1.5e-5 < assorted.row(repo.slow, QUICK)["result"][0] < 2e-4


def test_a_plain_class_is_measured_as_asv_would(assorted, repo):
    row = assorted.row(repo.slow, "faults.Plain.time_sum")
    assert row["result"][0] > 0
    assert row["stats_repeat"][0] in (12, 24)


def test_faults_fail_one_case_each_with_the_reason(assorted, repo):
    failed = assorted.notes(repo.slow).failed
    reasons = {case.split("'")[1]: reason for case, reason in failed.items()}
    assert len(reasons) == 4
    assert "batch size" in reasons["stops at done"]
    assert "Segmentation fault" in reasons["crashes"]
    assert "NotImplementedError" in reasons["not implemented"]
    assert "half set up" in reasons["setup fails"]
    assert (assorted.root / "closed").exists()


def test_a_count_that_cannot_be_taken_is_stored_as_a_skip(assorted, repo):
    ((case, reason),) = assorted.notes(repo.slow).skipped.items()
    assert case == MEMMAP
    assert "tensor subclass" in reason


def test_a_case_that_the_reference_lacks_is_timed_alone_with_the_reason(assorted, repo):
    assert "1 timed alone: skipped beside the reference: it is too old" in assorted.log
    assert assorted.row(repo.slow, "faults.Newer.time_nothing")["result"][0] > 0
    assert list(assorted.notes(repo.slow).unpaired) == ["faults.Newer.time_nothing"]


def test_an_unpaired_time_is_never_compared_and_backfill_pairs_it_if_it_can(assorted, on_git, repo):
    shutil.copytree(assorted.root / "results", on_git.root / "results")
    on_git.asv("run", f"{repo.mended}^!", "-b", STEADY, **RAW)
    alone = on_git.row(repo.mended, STEADY)
    assert alone["stats_repeat"] == [10]
    assert on_git.notes(repo.mended).paired == {}
    marked = rf"\| (\S) (?:\| \S+ ){{3}}\| {STEADY}"
    assert re.findall(marked, on_git.asv("compare", repo.mended, repo.slow)) == ["x"]

    newer = ("-b", "Newer.time")
    screen = on_git.tool("backfill", f"{repo.mended}..{repo.slow}", "-b", STEADY, *newer)
    assert re.search(rf"differs \+[12]\d\d\.\d% {STEADY}", screen)
    assert on_git.notes(repo.mended).repeats[STEADY][0]["result"] == alone["result"]
    assert re.findall(marked, on_git.asv("compare", repo.mended, repo.slow)) == ["+"]
    assert "0 builds to" in on_git.tool("backfill", f"{repo.slow}^!", *newer, "--dry-run")


@pytest.mark.slow
def test_a_lost_level_comes_back_and_raw_samples_join_no_paired_ones(on_git, repo):
    name, args = QUICK, ("-b", "Quick.time", "--record-samples")
    on_git.asv("run", f"{repo.mended}^!", *args, "--quick")
    assert on_git.row(repo.mended, name)["stats_number"][0] > 1
    next(on_git.root.glob("results/*/levels.jsonl")).unlink()
    on_git.asv("run", f"{repo.first}^!", *args)
    assert len({on_git.notes(c).paired[name].level for c in (repo.first, repo.mended)}) == 1
    on_git.asv("run", f"{repo.first}^!", *args, "--append-samples", **RAW)
    assert len(on_git.row(repo.first, name)["samples"][0]) == 10
