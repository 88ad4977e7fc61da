"""Paths, clones, names and files as people really give them."""

import itertools
import json
import math
import os
import re
import signal

import pytest
from helpers import Workspace, append, git


def plan(workspace, range_, **options):
    return workspace.tool("backfill", range_, "-b", "Quick.time", "--dry-run", **options)


def test_every_spelling_of_a_path_is_one_source(on_git, repo):
    spellings = [f"{repo.path}/", f"~/{repo.path.name}", f" {repo.path}/../{repo.path.name} "]
    for spelling in spellings:
        env = {"TORCHRL_SOURCE": spelling, "HOME": str(repo.path.parent)}
        on_git.asv("publish", **env)
    assert len(list(on_git.root.glob("html/*/index.html"))) == 1


def test_a_worktree_is_read_at_what_it_has_checked_out(tmp_path, repo):
    git(tmp_path, "clone", repo.path, "clone")
    git(tmp_path / "clone", "worktree", "add", "--detach", tmp_path / "work tree", repo.slow)
    workspace = Workspace(tmp_path / "é", tmp_path / "work tree", extra_benchmarks=True)
    assert f"{repo.slow[:8]} (end)" in plan(workspace, "HEAD^!")


def test_a_shallow_clone_works_as_far_as_it_goes(tmp_path, repo):
    git(tmp_path, "clone", "--depth=2", repo.path.as_uri(), "shallow")
    workspace = Workspace(tmp_path / "b", tmp_path / "shallow", extra_benchmarks=True)
    assert "2 commits with 2 distinct builds" in plan(workspace, "main")
    assert "fetch --unshallow" in plan(workspace, f"{repo.first}..main", status=2)


def test_a_version_needs_no_v_and_a_subfolder_will_do(on_pypi):
    expected = plan(on_pypi, "v0.12.0..v0.14.1")
    assert plan(on_pypi, "0.12.0..0.14.1", cwd="benchmarks/support") == expected
    assert "asv.conf" in on_pypi.asv("publish", cwd="benchmarks", status=1)
    on_pypi.asv("publish", "--config", "../asv.conf.json", cwd="benchmarks")
    assert (on_pypi.root / "html/pypi/index.html").exists()


@pytest.mark.parametrize("name", ["7", "#7", "https://example.invalid/pytorch/rl/pull/7/files"])
def test_a_pull_request_by_number_or_url(on_git, repo, name):
    assert "v0.15.1 (end)" in plan(on_git, f"{name}^!")


def test_a_configuration_that_was_saved_on_windows(on_pypi):
    expected, path = plan(on_pypi, "HEAD^!"), on_pypi.root / "asv.conf.json"
    text = json.dumps(json.loads(path.read_text()), indent=4)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert plan(on_pypi, "HEAD^!") == expected
    on_pypi.asv("publish")
    path.write_text(text, encoding="utf-16", newline="\r\n")
    assert "Save it as UTF-8" in plan(on_pypi, "HEAD^!", status=2)


@pytest.mark.parametrize("key", ["version", "default_benchmark_timeout"])
def test_a_number_in_quotes_is_named(on_pypi, key):
    on_pypi.configure(**{key: "1"})
    assert f'"{key}" in asv.conf.json must be a number' in plan(on_pypi, "HEAD^!", status=2)


def test_a_null_timeout_is_named(on_pypi):
    on_pypi.configure(default_benchmark_timeout=None)
    expected = '"default_benchmark_timeout" in asv.conf.json must be a number of seconds'
    assert expected in on_pypi.asv("run", "HEAD^!", "-b", "Quick.time", status=1)


PASTED = "envs.Single.track_rollout_calls('CartPole-v1', 'cpu')"


def test_a_pasted_name_selects_its_case(on_git, repo):
    on_git.asv("run", f"{repo.mended}^!", "-b", PASTED)
    counted, *others = on_git.row(repo.mended, PASTED.partition("(")[0])["result"]
    assert counted > 0
    assert all(math.isnan(value) for value in others)
    assert "(end): 1 case" in on_git.tool("backfill", f"{repo.slow}^!", "-b", PASTED, "--dry-run")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("asv continuous {old} {new} -b {case}", 1, "PERFORMANCE DECREASED"),
        ("asv find {old}~3..{new} {case}", 0, "Greatest regression found"),
        ("asv profile {case} {new}", 0, "function calls"),
        ("torchrl-asv compare {old} {new} -b {case}", 1, "1 slower"),
        ("torchrl-asv blame {old} {new} -b {case}", 0, "Add calls to every step"),
    ],
)
def test_a_pasted_name_works_in_every_command(on_git, repo, command, status, expected):
    names = {"old": repo.mended, "new": repo.slow}
    names["case"] = "envs.Single.time_rollout('CartPole-v1', 'cpu')"
    assert expected in on_git.run(*(w.format(**names) for w in command.split()), status=status)


@pytest.mark.parametrize(("typed", "offered"), [("0.10", "v0.10.0, v0.10.1"), ("mian", "main")])
def test_a_name_that_is_nearly_right_gets_the_nearest(on_pypi, typed, offered):
    assert f"The nearest names are: {offered}" in plan(on_pypi, f"{typed}^!", status=2)


@pytest.mark.parametrize("branch", ["7/speedup", "it's-faster", "pr-7"])
def test_a_branch_is_itself_whatever_it_looks_like(on_git, repo, tree, branch):
    git(tree, "update-ref", f"refs/remotes/origin/{branch}", repo.slow)
    on_git.env["TORCHRL_SOURCE"] = str(tree)
    assert f"{repo.slow[:8]} (end)" in plan(on_git, f"{branch}^!")
    assert "Published" in on_git.asv("publish", f"{repo.mended}..{branch}")


def test_a_clones_edits_and_a_shallow_clones_end_are_pointed_out(tmp_path, repo):
    git(tmp_path, "clone", "--depth=2", repo.path.as_uri(), "shallow")
    append(tmp_path / "shallow/torchrl/__init__.py", "# edited\n")
    workspace = Workspace(tmp_path / "b", tmp_path / "shallow", extra_benchmarks=True)
    assert "fetch --unshallow" in plan(workspace, "main")
    screen = workspace.asv("run", "HEAD^!", "-b", r"Tracked.*\(0")
    assert screen.count("has uncommitted changes") == 1


def test_a_long_run_says_first_what_it_will_take(on_pypi):
    process = on_pypi.start("asv", "run", "TAGS", "-b", "Quick.time", PYTHONUNBUFFERED="1")
    before = "".join(itertools.takewhile(lambda line: "For torchrl" not in line, process.stdout))
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    forecast = r"Measuring \d{3} builds, \d{3} of them nightlies, with 1 case each: about \d+ min"
    assert re.search(forecast, " ".join(before.split()))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("import no_such_module", "No module named 'no_such_module' (mine.py, line 3)"),
        ("class A(Workload):\n version = '1'\n def time_it(self): pass", "needs a `verify`"),
    ],
    ids=["an import", "no verify"],
)
def test_check_names_a_mistake_in_a_benchmark(on_pypi, mistake, message):
    source = f"from .support.workload import Workload\n\n{mistake}\n"
    (on_pypi.root / "benchmarks/mine.py").write_text(source)
    screen = on_pypi.asv("check", status=1)
    assert message in screen
    assert "Traceback" not in screen


def test_a_field_of_a_later_release_is_read_and_kept(on_pypi):
    results = on_pypi.add_stored_sample()
    for path in results.rglob("*.jsonl"):
        path.write_text(path.read_text().replace('"format"', '"later": 1, "format"'))
    (notes,) = results.glob("*/43b84965-*.jsonl")
    assert "damaged" not in on_pypi.asv("publish", "--no-pull")
    assert '"later"' in notes.read_text()
