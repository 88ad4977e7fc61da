"""Paths, clones, names and files as people really give them."""

import itertools
import json
import math
import os
import re
import signal

import pytest
from helpers import Workspace, append, git

PASTED = "envs.Single.track_rollout_calls('CartPole-v1', 'cpu')"


def plan(workspace, range_, **options):
    return workspace.tool("backfill", range_, "-b", "Quick.time", "--dry-run", **options)


def test_every_spelling_of_a_path_is_one_source(forked_git, repo):
    spellings = [f"{repo.path}/", f"~/{repo.path.name}", f" {repo.path}/../{repo.path.name} "]
    for spelling in spellings:
        env = {"TORCHRL_SOURCE": spelling, "HOME": str(repo.path.parent)}
        forked_git.asv("publish", **env)
    assert len(list(forked_git.root.glob("html/*/index.html"))) == 1


def test_a_worktree_is_read_at_what_it_has_checked_out(forked, tmp_path, repo):
    git(tmp_path, "clone", repo.path, "clone")
    git(tmp_path / "clone", "worktree", "add", "--detach", tmp_path / "work tree", repo.slow)
    workspace = forked(Workspace(tmp_path / "é", tmp_path / "work tree", extra_benchmarks=True))
    assert f"{repo.slow[:8]} (end)" in plan(workspace, "HEAD^!")


@pytest.fixture(scope="module")
def shallow(forked, tmp_path_factory, repo):
    """A workspace on a shallow clone that has an uncommitted edit."""
    folder = tmp_path_factory.mktemp("shallow")
    git(folder, "clone", "--depth=2", repo.path.as_uri(), "clone")
    append(folder / "clone/torchrl/__init__.py", "# edited\n")
    return forked(Workspace(folder / "b", folder / "clone", extra_benchmarks=True))


@pytest.fixture(scope="module")
def pasted_run(shallow):
    return shallow.asv("run", "HEAD^!", "-b", PASTED)


def test_a_shallow_clone_works_as_far_as_it_goes_and_says_where_it_ends(shallow, repo):
    screen = plan(shallow, "main")
    assert "2 commits with 2 distinct builds" in screen
    assert "fetch --unshallow" in screen
    assert "fetch --unshallow" in plan(shallow, f"{repo.first}..main", status=2)


def test_a_clones_edits_are_pointed_out_once(pasted_run):
    assert pasted_run.count("has uncommitted changes") == 1


def test_a_version_needs_no_v_and_a_subfolder_will_do(forked_pypi):
    expected = plan(forked_pypi, "v0.12.0..v0.14.1")
    assert plan(forked_pypi, "0.12.0..0.14.1", cwd="benchmarks/support") == expected
    assert "asv.conf" in forked_pypi.asv("publish", cwd="benchmarks", status=1)
    forked_pypi.asv("publish", "--config", "../asv.conf.json", cwd="benchmarks")
    assert (forked_pypi.root / "html/pypi/index.html").exists()


@pytest.mark.parametrize("name", ["7", "#7", "https://example.invalid/pytorch/rl/pull/7/files"])
def test_a_pull_request_by_number_or_url(forked_git, repo, name):
    assert "v0.15.1 (end)" in plan(forked_git, f"{name}^!")


def test_a_configuration_that_was_saved_on_windows(forked_pypi):
    expected, path = plan(forked_pypi, "HEAD^!"), forked_pypi.root / "asv.conf.json"
    text = json.dumps(json.loads(path.read_text()), indent=4)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert plan(forked_pypi, "HEAD^!") == expected
    forked_pypi.asv("publish")
    path.write_text(text, encoding="utf-16", newline="\r\n")
    assert "Save it as UTF-8" in plan(forked_pypi, "HEAD^!", status=2)


@pytest.mark.parametrize("key", ["version", "default_benchmark_timeout"])
def test_a_number_in_quotes_is_named(forked_pypi, key):
    forked_pypi.configure(**{key: "1"})
    assert f'"{key}" in asv.conf.json must be a number' in plan(forked_pypi, "HEAD^!", status=2)


def test_a_null_timeout_is_named(forked_pypi):
    forked_pypi.configure(default_benchmark_timeout=None)
    expected = '"default_benchmark_timeout" in asv.conf.json must be a number of seconds'
    assert expected in forked_pypi.asv("run", "HEAD^!", "-b", "Quick.time", status=1)


def test_a_pasted_name_selects_its_case(pasted_run, shallow, repo):
    counted, *others = shallow.row(repo.new_extension, PASTED.partition("(")[0])["result"]
    assert counted > 0
    assert others
    assert all(math.isnan(value) for value in others)
    screen = shallow.tool("backfill", "main", "-b", PASTED, "--dry-run")
    assert f"{repo.slow[:8]} (end): 1 case" in screen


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
def test_a_name_that_is_nearly_right_gets_the_nearest(forked_pypi, typed, offered):
    assert f"The nearest names are: {offered}" in plan(forked_pypi, f"{typed}^!", status=2)


@pytest.mark.parametrize("branch", ["7/speedup", "it's-faster", "pr-7"])
def test_a_branch_is_itself_whatever_it_looks_like(forked_git, repo, tree, branch):
    git(tree, "update-ref", f"refs/remotes/origin/{branch}", repo.slow)
    forked_git.env["TORCHRL_SOURCE"] = str(tree)
    assert f"{repo.slow[:8]} (end)" in plan(forked_git, f"{branch}^!")
    assert "Published" in forked_git.asv("publish", f"{repo.mended}..{branch}")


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
def test_check_names_a_mistake_in_a_benchmark(forked_pypi, mistake, message):
    source = f"from .support.workload import Workload\n\n{mistake}\n"
    (forked_pypi.root / "benchmarks/mine.py").write_text(source)
    screen = forked_pypi.asv("check", status=1)
    assert message in screen
    assert "Traceback" not in screen


def test_a_field_of_a_later_release_is_read_and_kept(forked_pypi):
    results = forked_pypi.add_stored_sample()
    for path in results.rglob("*.jsonl"):
        path.write_text(path.read_text().replace('"format"', '"later": 1, "format"'))
    (notes,) = results.glob("*/43b84965-*.jsonl")
    assert '"later"' in notes.read_text()
    assert "damaged" not in forked_pypi.asv("publish", "--no-pull")
    assert '"later"' in notes.read_text()
