from dataclasses import replace
from types import SimpleNamespace

import pytest
from helpers import append, built, commit, git, prepared

from torchrl_asv.commands.sides import find_sides
from torchrl_asv.errors import BuildError
from torchrl_asv.resolve.names import find_source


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


def test_a_change_to_tensordict_gets_the_torchrl_of_its_day_or_the_next_that_runs(releases, hosts):
    project = SimpleNamespace(history=releases.history, tensordicts=releases.tensordicts)
    sides = find_sides(project, [], "0.6.0", "0.6.2", None)
    assert (sides.base.label, sides.head.label) == ("v0.6.0", "v0.6.0")
    newest = find_source("latest", releases.history)
    wrong = replace(sides, base=newest, head=newest, head_tensordict=sides.base_tensordict)
    specs = replace(wrong, alternatives=(sides.base.commit,)).resolve(releases, hosts.get)
    assert [spec.torchrl.label for spec in specs] == ["v0.6.0", "v0.6.0"]
