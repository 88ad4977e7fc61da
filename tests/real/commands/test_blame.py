"""`torchrl-asv blame`, end to end. experiments/searches.py does the same on 200 commits."""

import json
import os
import signal

import pytest
from helpers import SINGLE, Workspace, git, wait_until

from torchrl_asv.store import logs


@pytest.mark.slow
def test_the_planted_commits_are_named_even_after_kill_9(tmp_path, planted):
    workspace = Workspace(tmp_path / "benchmarks", planted)
    args = ("blame", "first", "last", "-b", SINGLE, "--threshold=20%", "--json=report.json")
    killed = workspace.start("torchrl-asv", *args)
    before = []
    while not before or "pair 3" not in before[-1]:
        before.append(killed.stdout.readline())
        assert before[-1], before
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    wait_until(lambda: not workspace.processes(), seconds=20)

    screen = workspace.tool(*args)
    assert "Resuming" in screen
    done = [" ".join(line.split()) for line in before if "pair 1" in line]
    assert done
    assert [line for line in done if line in screen] == []
    steps = json.loads((workspace.root / "report.json").read_text())["steps"]
    assert [(s["label"], s["verdict"], s["project"], s["exact"]) for s in steps] == [
        ("adds-calls", "slower", "torchrl", True),
        ("adds-waiting", "slower", "torchrl", True),
        ("speeds-up", "faster", "torchrl", True),
    ]
    calls, waiting, _ = steps
    assert (calls["commit"], calls["before"]) == tuple(
        git(planted, "rev-parse", "adds-calls", "adds-calls^").split()
    )
    assert 1 < calls["low"] < calls["ratio"] < calls["high"]
    assert calls["calls"]["functions"][0]["function"] == "_planted_work"
    assert calls["pull_request"].endswith("/pull/1004")
    assert "did not move" in waiting["why"]
    assert "Change 9 (#1009)" in screen
    (results,) = (workspace.root / "results").iterdir()
    assert [f.label for f in logs.changes(results).latest()] == [s["label"] for s in steps]


def test_commits_of_one_build_need_no_measuring(forked_git, repo):
    assert "all these commits have one build" in forked_git.tool(
        "blame", repo.first, repo.merge, "--json=r.json"
    )
    assert json.loads((forked_git.root / "r.json").read_text())["steps"] == []


def test_a_case_that_runs_nowhere_gives_its_reason(forked_git, repo):
    screen = forked_git.tool(
        "blame", repo.mended, repo.slow, "-b", "Broken.time.*setup fails", status=2
    )
    assert "half set up" in screen
    assert "Nothing could be measured" in screen
