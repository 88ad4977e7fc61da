"""`torchrl-asv backfill` and `merge`, end to end."""

import os
import re
import signal
from pathlib import Path

import pytest
from helpers import SINGLE_CALLS, Workspace, append, git, snapshot, wait_until

from torchrl_asv.store.wheels import Matches
from torchrl_asv.versions.origin import Origin

CALLS = "envs.Single.track_rollout_calls"


def measured(screen):
    return int(re.search(r"Measured (\d+) build", screen)[1])


@pytest.mark.slow
def test_two_shards_merge_into_the_whole_and_no_build_is_measured_twice(tmp_path, planted):
    one, other = (Workspace(tmp_path / name, planted) for name in ("one", "other"))
    args = ("backfill", "adds-waiting..last", "-b", SINGLE_CALLS)
    assert "7 commits with 6 distinct builds" in one.tool(*args, "--dry-run")
    assert not (one.root / "results").exists()

    first, second = one.tool(*args, "--shard", "1/2"), other.tool(*args, "--shard=2/2")
    # The shards share the commit at which they meet.
    assert measured(first) + measured(second) == 6 + 1
    assert "1 failed: " in second
    one.tool("merge", f"{other.root}/")
    screen = one.tool(*args)
    assert measured(screen) == 0
    assert re.findall(r"\.\.(\S+) differs", screen) == ["speeds-up"]
    assert screen.endswith("""speeds-up -b "envs.Single.time_rollout('CartPole-v1', 'cpu')\"""")

    before, step, broken = git(planted, "rev-parse", "speeds-up^", "speeds-up", "last^").split()
    # The planted code makes two calls in each of 400 rounds.
    assert round(one.row(before, CALLS)["result"][0] - one.row(step, CALLS)["result"][0]) == 800
    assert "SyntaxError" in "".join(one.notes(broken).failed.values())
    merged = snapshot(one.root / "results")
    assert "0 result files" in one.tool("merge", other.root / "results")
    assert snapshot(one.root / "results") == merged


def test_an_end_gets_the_number_of_its_build_and_other_commits_get_none(forked_git, repo):
    forked_git.asv("run", f"{repo.docs_only}^!", "-b", "Quick.time")
    screen = forked_git.tool("backfill", f"{repo.docs_only}..{repo.merge}", "-b", "Quick.time")
    assert "(end): 1 case" in screen
    name = "faults.Quick.time_nothing"
    assert (
        forked_git.row(repo.merge, name)["result"] == forked_git.row(repo.docs_only, name)["result"]
    )
    assert forked_git.notes(repo.merge).shared_with[name] == repo.docs_only
    assert len(list(forked_git.root.glob("results/*/*/*-py3.11-*.json"))) == 2


@pytest.mark.parametrize(
    "ending",
    [pytest.param(signal.SIGALRM, marks=pytest.mark.slow), signal.SIGKILL],
    ids=["budget", "kill-9"],
)
def test_a_stop_loses_only_the_benchmark_in_flight(on_git, repo, ending):
    args = ("backfill", f"{repo.mended}^!", "-b", "Quick.time", "-b", "WithWorkers.time.*hangs")
    run = on_git.start("torchrl-asv", *args, "--budget", "1h")
    wait_until((on_git.root / "started").exists)
    # The next benchmark starts while the last is being stored.
    for name in ("Quick.time_nothing", "Quick.track_nothing_calls"):
        wait_until(lambda name=name: name in "".join(map(Path.read_text, on_git.result_files())))
    # The budget's own alarm, rung early: a short budget would race with the machine.
    run.send_signal(ending)
    assert ("Run this again to resume" in run.communicate()[0]) == (ending == signal.SIGALRM)
    wait_until(lambda: not on_git.processes(), seconds=20)
    assert on_git.row(repo.mended, "faults.Quick.time_nothing")["result"][0] > 0
    assert "(end): 2 cases" in on_git.tool(*args, "--dry-run")


def test_a_budget_ends_a_run_that_would_never_end(forked_git, repo):
    args = ("backfill", f"{repo.mended}^!", "-b", "WithWorkers.time.*hangs", "--budget", "3s")
    assert "Run this again to resume" in forked_git.tool(*args)


@pytest.mark.slow
def test_a_plain_skip_counts_as_tried_until_the_benchmark_changes(forked_git, repo):
    args = ("backfill", f"{repo.mended}^!", "-b", "PlainSkip", "-b", r"Tracked.*\(0")
    assert measured(forked_git.tool(*args)) == 1
    assert forked_git.notes(repo.mended).skipped == {
        "faults.PlainSkip.time_never": "it gave no number"
    }

    notes = forked_git.notes(repo.mended)
    notes.failed["faults.Tracked.track_size(1000)"] = "a fault of version 1"
    notes.save_beside(forked_git.result_file(repo.mended))
    # A simulator is in the stack only, so the suite has to be listed there.
    append(forked_git.root / "benchmarks/faults.py", "import gymnasium\nTracked.version = '2'\n")
    assert "(end): 1 case" in forked_git.tool(*args)
    assert forked_git.notes(repo.mended).failed == {}


def test_commits_of_one_build_keep_the_tensordict_that_one_of_them_has(forked_git, repo, release):
    earlier = release("v0.15.0").spec.tensordict.wheel
    matches = Matches(forked_git.root / "results" / Origin.parse(str(repo.path), "").slug)
    matches.keep(repo.docs_only, earlier)
    forked_git.tool("backfill", f"{repo.first}..{repo.docs_only}", "-b", r"Tracked.*\(0")
    assert matches.get(repo.first) == earlier
    assert {forked_git.notes(c).tensordict for c in (repo.first, repo.docs_only)} == {
        earlier.version
    }


def test_a_release_off_the_branch_is_planned_too(forked_git, repo):
    assert "v0.15.1 (release)" in forked_git.tool("backfill", "main", "--one-of-each", "--dry-run")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["backfill", "v0.8.0..0.7.0"], "The range is reversed"),
        (["backfill", "v0.8.0..v0.8.0"], "The range is empty"),
        (["backfill", "v0.8.0...main"], "with two dots"),
        (["backfill", "main", "--budget", "5"], "90s, 10m or 1h30m"),
        (["backfill", "main", "--shard", "0/2"], "I from 1 to N"),
        (["backfill", "main", "--shard=1/2", "--executor=slurm"], "give --jobs N instead"),
        (["backfill", "main", "-b", "Atari"], "No benchmark matches 'Atari'"),
        (["blame", "v0.8.0", "nightly"], "unrelated branches"),
        (["blame", "main", "v0.8.0"], "The range is reversed"),
        (["merge", "benchmarks"], "holds no results"),
    ],
)
def test_bad_input_is_refused_before_any_work(forked_pypi, args, message):
    assert message in forked_pypi.tool(*args, status=2)
    assert not (forked_pypi.root / "results").exists()


def test_the_login_node_installs_no_torch_for_slurms_nodes(tmp_path, repo):
    folder, envs = Workspace(tmp_path / "folder", repo.path), tmp_path / "envs"
    folder.configure(env_dir=str(envs))
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text("#!/bin/sh\necho no such partition >&2\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    args = "backfill", f"{repo.merge}..{repo.slow}", "-b", SINGLE_CALLS, "--executor=slurm"
    screen = folder.tool(*args, status=2, PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "Slurm refused the job" in screen
    assert not list(envs.rglob("torch"))


def test_slurm_jobs_cover_the_range(request, on_git, repo):
    if not request.config.getoption("--slurm"):
        pytest.skip("give --slurm to submit jobs")
    args = ("backfill", f"{repo.merge}..{repo.slow}", "-b", SINGLE_CALLS)
    assert on_git.tool(*args, "--executor=slurm", "--jobs=2").count("has finished") == 2
    screen = on_git.tool(*args)
    assert measured(screen) == 0
    assert f"..{repo.slow[:8]} differs" in screen


@pytest.mark.slow
def test_a_retry_stays_within_the_range(on_git, repo):
    (on_git.root / "ailment").write_text("is killed for memory")
    on_git.tool("backfill", f"{repo.first}^!", "-b", "Unwell.time")
    (on_git.root / "ailment").unlink()
    before = on_git.result_file(repo.first).read_bytes()
    assert measured(on_git.tool("backfill", f"{repo.merge}^!", "-b", "Unwell.time")) == 1
    assert on_git.row(repo.merge, "faults.Unwell.time_nothing")["result"][0] > 0
    assert on_git.result_file(repo.first).read_bytes() == before
