from helpers import commit, git

from torchrl_asv.versions.sources import FolderSource


def test_commits_that_are_fetched_but_not_pulled_are_on_main(open_resolver, repo, tree):
    git(tree, "update-ref", "refs/remotes/origin/main", "main")
    git(tree, "reset", "--hard", repo.first)
    history = open_resolver(tree).history
    assert history.fork_point(repo.slow) is None
    assert history.fork_point(repo.merged_in) == repo.docs_only


def test_a_working_tree_is_its_files_less_the_ignored_ones(tree):
    clean = FolderSource.read(tree).content
    (tree / ".gitignore").write_text("version.py\n")
    (tree / "torchrl/version.py").write_text("left by a local install")
    (tree / "torchrl/_torchrl.so").write_text("so is this")
    assert FolderSource.read(tree).content == clean
    (tree / "torchrl/new.py").write_text("")
    assert FolderSource.read(tree).content != clean


def test_a_url_is_mirrored_and_fetched_again(open_resolver, repo, tree, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHRL_ASV_CACHE", str(tmp_path / "cache"))
    assert open_resolver(tree.as_uri()).history.pull_request(7) == repo.off_main
    newer = commit(tree, "Newer")
    history = open_resolver(tree.as_uri()).history
    assert history.repository.resolve("HEAD") == newer
    assert history.repository.resolve("stable") == repo.first
    assert history.repository.resolve("heads/stable") == repo.off_main


def test_a_shallow_clone_and_a_worktree_are_sources(open_resolver, repo, tree, tmp_path):
    git(tmp_path, "clone", "--depth=1", tree.as_uri(), "shallow")
    git(tree, "worktree", "add", "--detach", str(tmp_path / "worktree"))
    trees = {
        open_resolver(tmp_path / name).history.source(repo.new_extension).content
        for name in ("shallow", "worktree")
    }
    assert trees == {git(tree, "rev-parse", "HEAD:torchrl")}
