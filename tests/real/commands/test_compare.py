"""`torchrl-asv compare`, end to end. How well it resolves small changes is for the calibration."""

import json
import shutil

import pytest
from helpers import SINGLE, append, git


def test_a_slowdown_is_traced_to_its_function(on_git, repo):
    report, comment = on_git.root / "report.json", on_git.root / "comment.md"
    options = ["-b", SINGLE, "--json", report, "--markdown", comment]
    screen = on_git.compare(repo.mended, repo.slow, *options, status=1, cwd="benchmarks")
    (benchmark,) = json.loads(report.read_text())["benchmarks"]
    assert benchmark["verdict"] == "slower"
    assert 1 < benchmark["low"] < benchmark["ratio"] < benchmark["high"]
    culprit = benchmark["calls"]["functions"][0]
    assert (culprit["function"], culprit["base"], culprit["head"]) == ("_planted_work", 0, 200)
    source = (repo.path / culprit["file"]).read_text().splitlines()
    assert source[culprit["line"] - 1] == "def _planted_work():"
    assert "_planted_work" in screen
    assert comment.read_text().startswith("### Regression: 1 slower")


def test_faults_of_an_uncommitted_tree_spare_the_other_benchmarks(on_git, repo, tmp_path):
    tree = shutil.copytree(repo.path, tmp_path / "tree")
    git(tree, "checkout", "--detach", repo.mended)
    append(tree / "torchrl/__init__.py", "IS_HEAD = True\n")
    on_git.configure(default_benchmark_timeout=8)
    options = ["-b", "OnlyOnHead", "-b", "Quick|Tracked", "--budget=1s", "--json", "report.json"]
    assert "too small for any verdict" in on_git.compare(
        repo.mended, f"{tree}/", *options, status=1
    )

    report = json.loads((on_git.root / "report.json").read_text())
    found = {"".join(map(str, b["params"])): b for b in report["benchmarks"]}
    under_the_floor, doubled = found.pop("0"), found.pop("1000")
    assert (under_the_floor["verdict"], under_the_floor["head_value"]) == ("same", 50)
    assert (doubled["verdict"], doubled["unit"]) == ("slower", "bytes")
    assert doubled["ratio"] == pytest.approx(2.05)
    assert {fault: b["verdict"] for fault, b in found.items() if b["regression"] and fault} == {
        "fails": "failed",
        "skips": "skipped",
        "hangs": "failed",
        "kills its host": "failed",
    }
    assert "timed out" in found["hangs"]["why"]
    assert found[""]["pairs"] == 3
    assert found[""]["ratio"] > 0
    assert not report["tensordict_differs"]
    assert on_git.processes() == []


def test_a_head_that_does_not_import_is_a_regression(on_git, repo):
    on_git.compare(repo.merge, repo.broken, "-b", SINGLE, "-b", "Quick", "--json=r.json", status=1)
    benchmarks = json.loads((on_git.root / "r.json").read_text())["benchmarks"]
    assert [b["verdict"] for b in benchmarks] == ["failed", "failed"]
    assert all(b["why"].startswith("Failed on the head: SyntaxError") for b in benchmarks)


def test_counts_alone_are_exact_and_give_no_verdict_on_time(on_git, repo):
    options = [
        "-b",
        SINGLE,
        "-b",
        r"Parallel.time_rollout\(.CartPole-v1., 2, .cpu",
        "--counts-only",
    ]
    screen = on_git.compare(repo.mended, repo.slow, *options, "--strict", "--json=r.json")
    assert "no verdict on time: 2 with more calls" in screen
    single, parallel = json.loads((on_git.root / "r.json").read_text())["benchmarks"]
    assert (single["verdict"], single["pairs"], single["ratio"]) == ("not timed", 0, None)
    assert single["calls"]["head"] - single["calls"]["base"] == pytest.approx(401)
    assert parallel["calls"]["name"] == "envs.Serial.time_rollout"


def test_the_budget_ends_a_case_that_hangs_and_strict_exits_3(on_git, repo):
    options = ["-b", "WithWorkers.time.*hangs", "--budget=20s", "--strict", "--markdown=c.md"]
    screen = on_git.compare(repo.first, repo.mended, *options, status=3)
    assert "any change is still possible" in screen
    assert (on_git.root / "c.md").read_text().startswith("### Not settled")
    assert on_git.processes() == []
