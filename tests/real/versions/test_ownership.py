"""Results belong to a history and a tensordict, whatever their folder or the clone is called."""

import shutil

import pytest
from helpers import STORED, Workspace, commit, git, snapshot

QUICK = ("-b", r"Tracked.*1000")


def workspace(folder, source):
    return Workspace(folder, source, extra_benchmarks=True)


@pytest.fixture(scope="module")
def worker(tmp_path_factory, repo):
    """Has measured one commit of a clone, which has been removed since."""
    root = tmp_path_factory.mktemp("worker")
    git(root, "clone", repo.path, "clone")
    made = workspace(root / "folder", root / "clone")
    made.asv("run", f"{repo.mended}^!", *QUICK)
    shutil.rmtree(root / "clone")
    (made.results,) = (made.root / "results").iterdir()
    return made


@pytest.fixture
def stranger(tree):
    """The same files, in a history of their own."""
    shutil.rmtree(tree / ".git")
    git(tree, "init", "--initial-branch=main")
    commit(tree, "Another start")
    return tree


@pytest.mark.parametrize("stored_format", [1, 2])
def test_a_clone_that_has_moved_keeps_its_series(worker, on_git, repo, stored_format):
    results = shutil.copytree(worker.results, on_git.root / "results" / worker.results.name)
    if stored_format == 1:
        (results / "source.jsonl").unlink(missing_ok=True)
    assert "0 builds to" in on_git.tool("backfill", f"{repo.mended}^!", *QUICK, "--dry-run")
    on_git.asv("publish")
    assert (on_git.root / "html" / results.name / "index.html").exists()


def test_another_history_at_the_same_path_starts_its_own_series(worker, stranger, tmp_path):
    later = workspace(tmp_path / "later", stranger)
    later.asv("publish")
    (site,) = (later.root / "html").iterdir()
    results = later.root / "results" / site.name
    before = snapshot(shutil.copytree(worker.results, results, dirs_exist_ok=True))
    later.asv("publish")
    assert len(list((later.root / "html").iterdir())) == 2
    assert snapshot(results) == before


def test_merge_finds_the_results_of_a_clone_that_lay_elsewhere(worker, on_git):
    assert "1 result file" in on_git.tool("merge", worker.root)


def test_merge_refuses_a_renamed_copy_of_other_results(worker, on_git, stranger, tmp_path):
    of_git = shutil.copytree(worker.results, tmp_path / "backup")
    of_pypi = shutil.copytree(STORED, tmp_path / "old backup")
    for copy, settings in [
        (of_git, {"TORCHRL_SOURCE": "pypi"}),
        (of_git, {"TORCHRL_SOURCE": str(stranger)}),
        (of_git, {"TENSORDICT_VERSION": "0.15.3"}),
        (of_pypi, {}),
        (of_pypi, {"TORCHRL_SOURCE": "pypi", "TENSORDICT_VERSION": "0.6.0"}),
    ]:
        assert "another source or tensordict" in on_git.tool("merge", copy, status=2, **settings)
    assert snapshot(on_git.root / "results") == {}
