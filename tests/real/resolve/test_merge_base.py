"""The base of a change, in the layouts that clones really have. Each change is two commits."""

from types import SimpleNamespace

import pytest
from helpers import commit, git

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.merge_base import merge_base
from torchrl_asv.resolve.names import find_source
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.sources import FolderSource


def edit(folder, name, subject=None):
    (folder / "torchrl" / f"{name}.py").write_text(f"{name} = 1\n")
    return commit(folder, subject or name)


def change(folder):
    edit(folder, "slowdown")
    return edit(folder, "comment")


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").joinpath("torchrl").mkdir(parents=True)
    git(folder, "init", "--initial-branch=main")
    edit(folder, "__init__")
    tip = edit(folder, "earlier")

    def clone(name, *options, of=folder):
        git(tmp_path, "clone", *options, of.as_uri(), name)
        return tmp_path / name

    def history(source):
        return GitHistory(
            Origin.parse(str(source), ""), tmp_path / "mirrors", ["main"], True, print
        )

    return SimpleNamespace(path=folder, tip=tip, clone=clone, history=history)


@pytest.fixture(params=["as a folder", "as the source"])
def base_of(request, project):
    def find(clone, target=None):
        if request.param == "as a folder":
            return merge_base(FolderSource.read(clone), None, target)[1:3]
        history = project.history(clone)
        return merge_base(find_source("HEAD", history), history, target)[1:3]

    return find


@pytest.mark.parametrize("option", ["--single-branch", "--depth=1"])
def test_a_clone_of_one_branch_is_refused_until_it_has_fetched_what_it_is_told(
    project, base_of, option
):
    git(project.path, "switch", "--create", "feature")
    change(project.path)
    clone = project.clone("clone", option, "--branch=feature")
    with pytest.raises(UserError, match="fetch origin main:refs/remotes/origin/main") as refusal:
        base_of(clone)
    git(clone, "fetch", "origin", "main:refs/remotes/origin/main")
    if option == "--depth=1":
        assert "fetch --unshallow" in str(refusal.value)
        with pytest.raises(UserError, match="fetch --unshallow"):
            base_of(clone)
        git(clone, "fetch", "--unshallow")
    assert base_of(clone) == (project.tip, 2)


@pytest.mark.parametrize("is_cloned", [False, True])
def test_the_main_branch_may_be_called_master(project, base_of, is_cloned):
    git(project.path, "branch", "--move", "master")
    folder = project.clone("clone") if is_cloned else project.path
    git(folder, "switch", "--create", "feature")
    change(folder)
    assert base_of(folder) == (project.tip, 2)


def test_commits_on_a_local_main_are_the_change(project, base_of):
    change(clone := project.clone("clone"))
    assert base_of(clone) == (project.tip, 2)


@pytest.mark.parametrize(("ours", "theirs"), [("origin", "upstream"), ("fork", "origin")])
def test_a_forks_main_is_part_of_the_change(project, base_of, ours, theirs):
    edit(fork := project.clone("fork"), "slowdown")
    clone = project.clone("clone", f"--origin={ours}", of=fork)
    git(clone, "remote", "add", "--fetch", theirs, project.path)
    git(clone, "switch", "--create", "feature")
    edit(clone, "comment")
    assert base_of(clone) == (project.tip, 2)


def test_a_clone_that_knows_only_a_fork_takes_the_sources_main_or_is_refused(project, base_of):
    change(fork := project.clone("fork"))
    clone = project.clone("clone", of=fork)
    git(clone, "remote", "set-url", "origin", "git@github.com:someone/rl.git")
    with pytest.raises(UserError, match="remote add --fetch upstream"):
        base_of(clone)
    assert base_of(clone, "HEAD~2") == (project.tip, 2)
    found = merge_base(FolderSource.read(clone), project.history(project.path.as_uri()))
    assert found[1:3] == (project.tip, 2)


def test_a_commit_of_the_projects_main_is_compared_with_its_parent(project):
    history = project.history(project.clone("clone"))
    assert merge_base(history.source(project.tip), history)[1:3] == (
        git(project.path, "rev-parse", "HEAD^"),
        1,
    )


def test_a_checkout_with_no_change_is_empty(project):
    clone = project.clone("clone")
    assert merge_base(FolderSource.read(clone), None).is_empty
    (clone / "torchrl/new.py").touch()
    assert not merge_base(FolderSource.read(clone), None).is_empty


@pytest.fixture
def stack(project):
    """By number: the base and the head of three pull requests, laid out as ghstack does."""
    folder, made = project.path, {}
    for number in (1, 2, 3):
        git(folder, "switch", "--create", f"gh/me/{number}/base", "main")
        for below in range(1, number):
            (folder / f"torchrl/part{below}.py").write_text(f"part{below} = 1\n")
        base = commit(folder, "Update\n\n[ghstack-poisoned]") if number > 1 else project.tip
        git(folder, "switch", "--create", f"gh/me/{number}/head")
        made[number] = base, edit(folder, f"part{number}", "Update\n\n[ghstack-poisoned]")
        git(folder, "update-ref", f"refs/pull/{number}/head", "HEAD")
    git(folder, "switch", "main")
    return made


def base_of_pull_request(project, number):
    history = project.history(project.path.as_uri())
    return merge_base(find_source(str(number), history), history)[1:3]


def test_each_pull_request_of_a_stack_is_charged_with_its_own_change(project, stack):
    for number, (base, _) in stack.items():
        assert base_of_pull_request(project, number) == (base, 1)


def test_without_its_branches_a_stacked_pull_request_needs_githubs_trial_merge(project, stack):
    (base, head), folder = stack[3], project.path
    git(folder, "branch", "--delete", "--force", "gh/me/3/base", "gh/me/3/head")
    with pytest.raises(UserError, match=r"stacked pull request.*--onto"):
        base_of_pull_request(project, 3)
    merge = git(folder, "commit-tree", "-p", base, "-p", head, "-m", "Merge", f"{head}^{{tree}}")
    git(folder, "update-ref", "refs/pull/3/merge", merge)
    assert base_of_pull_request(project, 3) == (base, 1)
