import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import append, built, prepared
from upstream import SMALL_EXTENSION, replace_extension

from torchrl_asv.build.cache import Cache
from torchrl_asv.errors import BuildError
from torchrl_asv.versions.sources import FolderSource


@pytest.fixture(scope="module")
def resolver(open_resolver, repo):
    return open_resolver(repo.path)


def evaluate(resolver, build, code):
    command = [resolver.stack.python, "-c", code]
    done = subprocess.run(command, env={"PYTHONPATH": build.path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\n")[-2]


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


def test_a_commit_knows_its_version_and_has_a_working_extension(resolver, repo):
    code = (
        "import torchrl; from torchrl._torchrl import SumSegmentTreeFp32 as Tree;"
        "tree = Tree(4); tree[1] = 2.5; print(torchrl.__version__, tree.query(0, 4))"
    )
    assert evaluate(resolver, prepared(resolver, repo.first), code) == "0.15.0 2.5"


def test_commits_with_the_same_package_share_a_build(resolver, repo):
    paths = {
        prepared(resolver, c).path for c in (repo.first, repo.docs_only, repo.merge, repo.mended)
    }
    assert len(paths) == 1
    assert prepared(resolver, repo.slow).path not in paths


def test_the_extension_is_compiled_once_for_each_content(resolver, tree, tmp_path):
    said = []
    resolver = replace(resolver, cache=Cache(tmp_path / "cache", 10**10), say=said.append)
    prepared(resolver, FolderSource.read(tree))
    append(tree / "torchrl/__init__.py", "# other Python, the same C++\n")
    prepared(resolver, FolderSource.read(tree))
    assert sum("Compiling" in line for line in said) == 1

    replace_extension(tree, SMALL_EXTENSION % "second")
    build = prepared(resolver, FolderSource.read(tree))
    assert sum("Compiling" in line for line in said) == 2
    code = "from torchrl import _torchrl; print(_torchrl.__doc__)"
    assert evaluate(resolver, build, code) == "second"


def test_only_what_is_needed_is_compiled_and_tensordicts_once(resolver, tree, tmp_path):
    said, folder = [], tmp_path / "tensordict"
    cache = Cache(tmp_path / "cache", 10**10)
    resolver = replace(resolver, cache=cache, say=said.append, extension=False)
    (folder / "tensordict/csrc").mkdir(parents=True)
    (folder / "tensordict/csrc/utils.cpp").write_text("int defined_once() { return 1; }")
    module = SMALL_EXTENSION.replace("_torchrl", "_tensordict") % "compiled"
    (folder / "tensordict/csrc/pybind.cpp").write_text(f'#include "utils.cpp"\n{module}')

    def make(text):
        (folder / "tensordict/__init__.py").write_text(text)
        sources = FolderSource.read(tree), FolderSource.read(folder, "tensordict")
        return resolver.builds.make(resolver.with_tensordict(*sources))

    for build in map(make, ("# one", "# other")):
        code = "from tensordict import _tensordict; print(_tensordict.__doc__)"
        assert evaluate(resolver, build, code) == "compiled"
    assert [line.split("'")[0] for line in said if "Compiling" in line] == ["Compiling tensordict"]
    (folder / "tensordict/csrc/utils.cpp").write_text("int f() { return undeclared; }")
    with pytest.raises(BuildError, match=r"tensordict needs.*undeclared"):
        make("# broken")


def test_without_a_compiler_the_rest_still_runs(resolver, repo, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    build = built(resolver, repo.first)
    assert "no C++ compiler" in (build.path / "torchrl/_torchrl.missing").read_text()


def test_sources_that_do_not_compile_leave_the_compilers_words(resolver, tree):
    replace_extension(tree, "int main() { return undeclared; }")
    build = prepared(resolver, FolderSource.read(tree))
    assert "undeclared" in (build.path / "torchrl/_torchrl.missing").read_text()


def test_equal_specs_are_one_value_and_one_build(resolver, open_resolver, repo):
    resolvers = resolver, open_resolver(repo.path)
    one, other = (r.resolve(r.history.source(repo.first)) for r in resolvers)
    assert len({one, other}) == 1
    assert resolver.builds.make(one).path == resolver.builds.make(other).path


def test_a_folder_is_built_as_it_was_read(resolver, tree):
    append(tree / "torchrl/__init__.py", "# as it was read\n")
    source = FolderSource.read(tree)
    append(tree / "torchrl/__init__.py", "# edited later\n")
    text = (prepared(resolver, source).path / "torchrl/__init__.py").read_text()
    assert text.endswith("# as it was read\n")


def test_a_tensordict_may_be_a_folder_too(resolver, release, tmp_path):
    wheels = release("v0.15.0")
    shutil.copytree(wheels.path / "tensordict", tmp_path / "tensordict")
    (tmp_path / "version.txt").write_text("0.15.3")
    append(tmp_path / "tensordict/__init__.py", "IS_EDITED = True\n")
    spec = replace(wheels.spec, tensordict=FolderSource.read(tmp_path, "tensordict"))
    code = "import torchrl, tensordict; print(tensordict.IS_EDITED)"
    assert evaluate(resolver, resolver.builds.make(spec), code) == "True"


def test_the_callers_git_settings_do_not_reach_a_build(resolver, repo, tmp_path, monkeypatch):
    (tmp_path / "attributes").write_text("*.py export-ignore\n")
    settings = f"[core]\nautocrlf = true\nattributesFile = {tmp_path}/attributes\n"
    (tmp_path / "config").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))
    resolver.history.source(repo.mended).export(tmp_path / "torchrl")
    exported, original = (root / "torchrl/__init__.py" for root in (tmp_path, repo.path))
    assert exported.read_bytes() == original.read_bytes()
