"""Fixtures of the tier that runs real TorchRL, asv, git and Chromium."""

import shutil

import pytest
import upstream
from helpers import ENV_DIR, ROOT, Workspace, built

from experiments.long_history import long_history
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build.stack import discover
from torchrl_asv.measure.hosts import Hosts


@pytest.fixture(scope="session")
def open_resolver(tmp_path_factory):
    """The product's resolver for a source, with results of its own."""

    def open_for(source):
        conf = configuration.load_configuration(ROOT)
        conf.env_dir, conf.results_dir = str(ENV_DIR), str(tmp_path_factory.mktemp("results"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TORCHRL_SOURCE", str(source))
            configuration.adopt(conf, True, print, ROOT)
        return configuration.create_environment(conf).resolver

    return open_for


@pytest.fixture(scope="session")
def releases(open_resolver):
    return open_resolver("pypi")


@pytest.fixture(scope="session")
def release(releases):
    return lambda name: built(releases, name)


@pytest.fixture(scope="session")
def stack(releases):
    return releases.stack


@pytest.fixture(scope="module")
def hosts(stack):
    """For a `Pair` in the test's own process."""
    yield (made := Hosts(stack))
    made.close()


@pytest.fixture(scope="session")
def benchmarks(stack):
    return discover(stack)


@pytest.fixture(scope="session")
def repo(tmp_path_factory, release):
    build = release("v0.15.0")
    return upstream.assemble(tmp_path_factory.mktemp("upstream") / "rl é", build.path / "torchrl")


@pytest.fixture(scope="session")
def planted(tmp_path_factory, release):
    """A history of 16 commits, with three changes and a commit that doesn't import."""
    path = tmp_path_factory.mktemp("planted") / "rl"
    long_history(path, release("v0.15.0"), 16)
    return path


def quick_workspace(tmp_path, source):
    """With the tiny benchmarks of tests/extra_benchmarks beside the suite."""
    return Workspace(tmp_path / "my benchmarks", source, extra_benchmarks=True)


@pytest.fixture
def on_pypi(tmp_path, stack):
    return quick_workspace(tmp_path, "pypi")


@pytest.fixture
def on_git(tmp_path, repo):
    return quick_workspace(tmp_path, repo.path)


@pytest.fixture
def tree(repo, tmp_path):
    return shutil.copytree(repo.path, tmp_path / "tree")
