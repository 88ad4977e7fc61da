"""The deployment of a site, against a stand-in for GitHub."""

import json
import os
from unittest import mock

import pytest
from actions import REPOSITORY
from helpers import git

from torchrl_asv.errors import UserError
from torchrl_asv.workflows.site import deploy


@pytest.fixture
def deploy_files(actions, tmp_path_factory):
    def deploy_(**files):
        site = tmp_path_factory.mktemp("site")
        for name, text in files.items():
            (site / name).write_text(text)
        with mock.patch.dict(os.environ, variables):
            deploy(site, REPOSITORY)

    variables = {
        "GITHUB_API_URL": actions.address,
        "GITHUB_SERVER_URL": actions.address,
        "GITHUB_TOKEN": json.dumps({"contents": "write", "pages": "write"}),
        "GITHUB_STEP_SUMMARY": str(actions.folder / "summary"),
    }
    return deploy_


def test_each_site_is_a_new_commit_that_replaces_the_last(deploy_files, github, server):
    github.pages["cname"] = "example.invalid"
    deploy_files(index="Monday", gone="")
    deploy_files(index="Tuesday")
    bare, (first, second) = server / f"{REPOSITORY}.git", github.builds
    assert [git(bare, "show", f"{c}:index") for c in (first, second)] == ["Monday", "Tuesday"]
    assert git(bare, "ls-tree", "--name-only", second).split() == [".nojekyll", "CNAME", "index"]
    assert git(bare, "rev-list", "gh-pages") == second


def test_pages_with_another_source_is_an_error(deploy_files, github):
    github.pages["build_type"] = "workflow"
    with pytest.raises(UserError, match=r"still shows an old site.*gh-pages"):
        deploy_files(index="")


def test_the_branch_is_there_to_choose_before_pages_is_on(deploy_files, github, server, tmp_path):
    github.pages = None
    deploy_files(index="First")
    assert git(server / f"{REPOSITORY}.git", "show", "gh-pages:index") == "First"
    assert "Pages is off" in (tmp_path / "summary").read_text()
