"""Paths, clones, names and files as people really give them."""

import json

import pytest
from helpers import Workspace, git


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
