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
    on_git.compare(repo.mended, f"{tree}/", *options, status=1)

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
    assert found[""]["pairs"] == 4
    assert found[""]["ratio"] > 0
    assert not report["tensordict_differs"]
    assert on_git.processes() == []


def test_a_head_that_does_not_import_is_a_regression(on_git, repo):
    on_git.compare(repo.merge, repo.broken, "-b", SINGLE, "-b", "Quick", "--json=r.json", status=1)
    benchmarks = json.loads((on_git.root / "r.json").read_text())["benchmarks"]
    assert [b["verdict"] for b in benchmarks] == ["failed", "failed"]
    assert all(b["why"].startswith("Failed on the head: SyntaxError") for b in benchmarks)
