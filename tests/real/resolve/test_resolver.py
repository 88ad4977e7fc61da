from dataclasses import replace

import pytest
from helpers import append, built, commit, git, prepared

from torchrl_asv.errors import BuildError


@pytest.fixture(scope="module")
def resolver(open_resolver, repo):
    return open_resolver(repo.path)


@pytest.mark.parametrize("name", ["off_main", "merged_in"])
def test_a_commit_off_main_is_matched_as_its_merge_base(resolver, repo, name):
    # By their own dates they would take a later one.
    assert (
        prepared(resolver, getattr(repo, name)).spec.tensordict
        == prepared(resolver, repo.first).spec.tensordict
    )


def test_a_commit_that_does_not_import_is_not_matched(resolver, repo):
    with pytest.raises(BuildError, match="SyntaxError"):
        built(resolver, repo.broken)
    assert resolver.matches.get(repo.broken) is None


def test_a_failing_match_gives_way_to_a_neighbour_for_good(open_resolver, resolver, repo, tree):
    first_choice = prepared(resolver, repo.first).spec.tensordict
    refusal = f"import tensordict\nassert tensordict.__version__ != '{first_choice.version}'\n"
    append(tree / "torchrl/__init__.py", refusal)
    picky = commit(tree, "Refuse one tensordict")
    own = open_resolver(tree)
    chosen = built(own, picky).spec.tensordict
    assert chosen != first_choice
    assert prepared(replace(own, index=None), picky).spec.tensordict == chosen


def test_a_check_that_the_machine_ends_chooses_no_other_tensordict(open_resolver, repo, tree):
    (once := tree.parent / "once").touch()
    dies = f"import os\nif os.path.exists({str(once)!r}):\n    os.remove({str(once)!r})\n"
    append(tree / "torchrl/__init__.py", f"{dies}    os.kill(os.getpid(), 9)\n")
    base = commit(tree, "Be killed once")
    git(tree, "switch", "--create", "branch")
    branch = commit(tree, "Come later", date="2026-12-20T12:00:00Z")
    git(tree, "switch", "main")
    resolver = open_resolver(tree)
    with pytest.raises(BuildError, match="SIGKILL"):
        built(resolver, branch)
    assert resolver.matches.all() == {}
    assert built(resolver, branch).spec.tensordict == prepared(resolver, base).spec.tensordict
