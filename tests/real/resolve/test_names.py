import shutil

import pytest
from helpers import git

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_source


def test_a_pull_request_of_another_repository_is_refused(open_resolver, repo, tmp_path):
    clone = shutil.copytree(repo.path, tmp_path / "clone")
    git(clone, "remote", "add", "origin", "git@example.invalid:Team/rl.git")
    history = open_resolver(clone).history
    assert find_source("https://example.invalid/team/rl/pull/7", history).commit == repo.off_main
    with pytest.raises(UserError, match="belongs to team/tensordict"):
        find_source("https://example.invalid/team/tensordict/pull/7", history)


@pytest.mark.parametrize("name", ["7", "#7", "pr/7", "https://example.invalid/a/rl/pull/7/files"])
def test_a_pull_request_as_people_name_it(open_resolver, repo, name):
    assert find_source(name, open_resolver(repo.path).history).commit == repo.off_main


def test_a_pull_request_that_a_clone_lacks_comes_with_the_command(open_resolver, repo):
    with pytest.raises(UserError, match="git fetch origin refs/pull/8/head"):
        find_source("8", open_resolver(repo.path).history)
