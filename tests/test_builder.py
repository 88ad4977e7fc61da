import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import append, commit, git
from torchrl_asv.history.revision import WorkingTree
from upstream import SMALL_EXTENSION, replace_extension

from torchrl_asv.build.cache import Cache
from torchrl_asv.errors import BuildError


@pytest.fixture(scope="module")
def builder(open_builder, repo):
    return open_builder(repo.path)


def prepare(builder, commit):
    return builder.prepare(builder.history.revision(commit))


def evaluate(builder, build, code):
    command = [builder.stack.python, "-c", code]
    done = subprocess.run(command, env={"PYTHONPATH": build.path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\n")[-2]


@pytest.fixture
def tree(repo, tmp_path):
    return shutil.copytree(repo.path, tmp_path / "tree")


def test_a_build_holds_two_packages_their_metadata_and_their_bytecode(release):
    build = release("v0.15.0")
    folders = {path.name for path in build.path.iterdir() if path.is_dir()}
    assert folders == {
        "torchrl",
        "tensordict",
        "torchrl-0.15.0.dist-info",
        "tensordict-0.15.3.dist-info",
    }
    assert len(list(build.path.rglob("*.pyc"))) == len(list(build.path.rglob("*.py")))


def test_a_commit_knows_its_version_and_has_a_working_extension(builder, repo):
    code = (
        "import torchrl; from torchrl._torchrl import SumSegmentTreeFp32 as Tree;"
        "tree = Tree(4); tree[1] = 2.5; print(torchrl.__version__, tree.query(0, 4))"
    )
    assert evaluate(builder, prepare(builder, repo.first), code) == "0.15.0 2.5"


def test_commits_with_the_same_package_share_a_build(builder, repo):
    paths = {
        prepare(builder, c).path for c in (repo.first, repo.docs_only, repo.merge, repo.mended)
    }
    assert len(paths) == 1
    assert prepare(builder, repo.slow).path not in paths


@pytest.mark.parametrize("name", ["off_main", "merged_in"])
def test_a_commit_off_main_pairs_as_its_merge_base(builder, repo, name):
    # By their own dates they would take a later one.
    assert (
        prepare(builder, getattr(repo, name)).tensordict == prepare(builder, repo.first).tensordict
    )


def test_commits_that_are_fetched_but_not_pulled_are_on_main(open_builder, repo, tree):
    git(tree, "update-ref", "refs/remotes/origin/main", "main")
    git(tree, "reset", "--hard", repo.first)
    history = open_builder(tree).history
    assert history.fork_point(repo.slow) is None
    assert history.fork_point(repo.merged_in) == repo.docs_only


def test_the_extension_is_compiled_once_for_each_content(builder, tree, tmp_path):
    said = []
    builder = replace(builder, cache=Cache(tmp_path / "cache", 10**10), say=said.append)
    builder.prepare(WorkingTree.read(tree))
    append(tree / "torchrl/__init__.py", "# other Python, the same C++\n")
    builder.prepare(WorkingTree.read(tree))
    assert sum("Compiling" in line for line in said) == 1

    replace_extension(tree, SMALL_EXTENSION % "second")
    build = builder.prepare(WorkingTree.read(tree))
    assert sum("Compiling" in line for line in said) == 2
    code = "from torchrl import _torchrl; print(_torchrl.__doc__)"
    assert evaluate(builder, build, code) == "second"


def test_without_a_compiler_the_rest_still_runs(builder, repo, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    build = builder.build(builder.history.revision(repo.first))
    assert "no C++ compiler" in (build.path / "torchrl/_torchrl.missing").read_text()


def test_sources_that_do_not_compile_leave_the_compilers_words(builder, tree):
    replace_extension(tree, "int main() { return undeclared; }")
    build = builder.prepare(WorkingTree.read(tree))
    assert "undeclared" in (build.path / "torchrl/_torchrl.missing").read_text()


def test_a_commit_that_does_not_import_is_not_paired(builder, repo):
    with pytest.raises(BuildError, match="SyntaxError"):
        builder.build(builder.history.revision(repo.broken))
    assert builder.pairings.get(repo.broken) is None


def test_a_failing_pair_gives_way_to_a_neighbour_for_good(open_builder, builder, repo, tree):
    first_choice = prepare(builder, repo.first).tensordict
    refusal = f"import tensordict\nassert tensordict.__version__ != '{first_choice.version}'\n"
    append(tree / "torchrl/__init__.py", refusal)
    picky = commit(tree, "Refuse one tensordict")
    own = open_builder(tree)
    chosen = own.build(own.history.revision(picky)).tensordict
    assert chosen != first_choice
    assert prepare(replace(own, index=None), picky).tensordict == chosen


def test_a_working_tree_is_its_files_less_the_ignored_ones(tree):
    clean = WorkingTree.read(tree).content
    (tree / ".gitignore").write_text("version.py\n")
    (tree / "torchrl/version.py").write_text("left by a local install")
    (tree / "torchrl/_torchrl.so").write_text("so is this")
    assert WorkingTree.read(tree).content == clean
    (tree / "torchrl/new.py").write_text("")
    assert WorkingTree.read(tree).content != clean


def test_a_url_is_mirrored_and_fetched_again(open_builder, repo, tree, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHRL_ASV_CACHE", str(tmp_path / "cache"))
    assert open_builder(tree.as_uri()).history.pull_request(7) == repo.off_main
    newer = commit(tree, "Newer")
    history = open_builder(tree.as_uri()).history
    assert history.repository.resolve("HEAD") == newer
    assert history.repository.resolve("stable") == repo.first
    assert history.repository.resolve("heads/stable") == repo.off_main


def test_a_shallow_clone_and_a_worktree_are_sources(open_builder, repo, tree, tmp_path):
    git(tmp_path, "clone", "--depth=1", tree.as_uri(), "shallow")
    git(tree, "worktree", "add", "--detach", str(tmp_path / "worktree"))
    trees = {
        open_builder(tmp_path / name).history.revision(repo.new_extension).content
        for name in ("shallow", "worktree")
    }
    assert trees == {git(tree, "rev-parse", "HEAD:torchrl")}
