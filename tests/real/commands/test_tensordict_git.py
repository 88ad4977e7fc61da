"""tensordict as a git repository or a folder, end to end."""

import json
import re
import shutil

import pytest
from helpers import SINGLE, SINGLE_CALLS, Workspace, append, git
from playwright.sync_api import expect

from experiments.browser import visit
from experiments.two_histories import SLOWER_SET, two_histories
from torchrl_asv.report import alert
from torchrl_asv.store import logs


@pytest.fixture(scope="module")
def histories(tmp_path_factory, release):
    return two_histories(tmp_path_factory.mktemp("both"), release("v0.15.0"), 6, 3)


@pytest.fixture
def workspace(tmp_path, histories):
    workspace = Workspace(tmp_path / "benchmarks", histories[0])
    workspace.env["TENSORDICT_SOURCE"] = str(histories[1])
    return workspace


@pytest.mark.slow
def test_a_commit_of_tensordict_is_named_everywhere_and_none_of_torchrl(workspace, histories):
    planted = git(histories[1], "rev-parse", "planted")
    options = ("-b", SINGLE_CALLS, "--counts-only", "--every-commit", "--jobs=2")
    screen = workspace.tool("backfill", "main", *options)
    assert "Measured 3 builds" in screen
    assert re.search(r"tensordict 0.15.3\+g\w+ to \S+ or \w+\.\.last differs", screen)
    assert not workspace.processes()

    screen = workspace.tool("blame", "last^", "last", "-b", SINGLE, "--threshold=20%", "--json=r")
    (step,) = json.loads((workspace.root / "r").read_text())["steps"]
    assert (step["project"], step["pull_request"]) == ("tensordict", None)
    assert step["tensordict_step"]["commit"] == planted
    pull_request = "https://github.com/pytorch/tensordict/pull/4"
    assert f"tensordict {planted[:8]}: slower" in screen
    assert f"commit/{planted} {pull_request} torchrl is cleared" in screen

    (results,) = workspace.root.glob("results/*-tensordict-git")
    stored = logs.changes(results).latest()
    assert alert.title(stored).startswith(f"Regression in tensordict {planted[:8]}")
    assert pull_request in alert.body(stored)
    assert "Edit torchrl" not in screen + alert.body(stored)

    workspace.asv("publish")
    with visit(workspace.root / "html" / results.name) as (page, address):
        page.goto(f"{address}changes.html")
        expect(page.get_by_role("link", name="pull request")).to_have_attribute(
            "href", pull_request
        )
        expect(page.locator("main")).not_to_contain_text("Edit torchrl")
        page.goto(f"{address}index.html#/regressions")
        expect(page.locator("#regressions-display")).to_contain_text(f"tensordict {planted[:8]}")


def test_an_edited_folder_is_compared_with_a_commit(workspace, histories, tmp_path):
    folder = shutil.copytree(histories[1], tmp_path / "my tensordict")
    git(folder, "checkout", "first")
    append(folder / "tensordict/__init__.py", SLOWER_SET)
    sides = ("first", "first", "--base-tensordict=first", f"--head-tensordict={folder}")
    screen = workspace.compare(*sides, "-b", SINGLE, "--counts-only")
    assert f"0.15.3 in {folder}" in screen
    assert "Only tensordict differs" in screen
    assert re.search(r"0.00 to [1-9][\d,.]* _planted_work", screen)
    assert not list(workspace.root.glob("results/*/pairings.jsonl"))


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("main", "pypi", "set TENSORDICT_SOURCE"),
        ("9.9.9", None, "Unknown revision '9.9.9'"),
        ("./benchmarks", None, "is not a tensordict tree"),
        ("main", "nowhere", "TENSORDICT_SOURCE=pypi"),
    ],
)
def test_a_bad_tensordict(forked, workspace, name, source, message):
    forked(workspace)
    env = {"TENSORDICT_SOURCE": source} if source else {}
    assert message in workspace.compare("first", "last", "--head-tensordict", name, status=2, **env)
