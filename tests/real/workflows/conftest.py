"""A stand-in for GitHub, with its repositories, and a runner of workflows."""

import pytest
from actions import REPOSITORY, Actions
from fake_github import FakeGitHub
from helpers import git

from experiments.browser import serve


@pytest.fixture
def server(tmp_path):
    for name in ("pytorch/rl", REPOSITORY):
        git(tmp_path, "init", "--bare", "--initial-branch=main", tmp_path / f"server/{name}.git")
    return tmp_path / "server"


@pytest.fixture
def clone(tmp_path, server, repo):
    """Of pytorch/rl on the server, before its planted slowdown."""
    bare = server / "pytorch/rl.git"
    git(repo.path, "push", bare, f"{repo.mended}:refs/heads/main")
    git(tmp_path, "clone", bare, "clone")
    return tmp_path / "clone"


@pytest.fixture
def github(server):
    return FakeGitHub(server)


@pytest.fixture
def actions(tmp_path, github):
    with serve(github.handler) as address:
        sources = {
            "TORCHRL_SOURCE": f"{address}/pytorch/rl.git",
            "TENSORDICT_SOURCE": "pypi",
        }
        yield Actions(tmp_path, address, sources | {"NIGHTLY_BENCH": "Steady.time"})
