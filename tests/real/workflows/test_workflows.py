"""The workflows, end to end, against bare repositories and a stand-in for GitHub's API."""

import json
import re
import shutil

import pytest
from actions import REPOSITORY, Actions
from fake_github import FakeGitHub
from helpers import append, commit, git
from upstream import ADDS_CALLS, HOSTILE

from experiments.browser import serve

QUICK, STEADY = "Quick.time", "Steady.time"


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
def actions(tmp_path, server, github):
    with serve(github.handler) as api:
        sources = {
            "TORCHRL_SOURCE": (server / "pytorch/rl.git").as_uri(),
            "TENSORDICT_SOURCE": "pypi",
        }
        yield Actions(tmp_path, api, sources | {"NIGHTLY_BENCH": STEADY})


def stored(actions):
    return git(actions.server / f"{REPOSITORY}.git", "ls-tree", "-r", "--name-only", "results")


def outside_code(markdown):
    return re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", markdown, flags=re.DOTALL)


def slow_down(clone):
    append(clone / "torchrl/envs/gym_like.py", ADDS_CALLS)
    return commit(clone, f"{HOSTILE} (#4321)")


def test_nights_catch_up_and_report_a_regression_once(actions, github, clone, repo):
    assert set(actions.run("nightly.yml", without={"site"}).values()) == {"success"}, actions.log
    assert github.issues == []
    first = git(clone, "rev-parse", "HEAD")
    assert first[:8] in stored(actions)

    # Two nights are missed, and on the third the API is down.
    slow = slow_down(clone)
    append(clone / "README.md", "More.\n")
    tip = commit(clone, "Add words")
    git(clone, "push")
    git(repo.path, "push", actions.variables["TORCHRL_SOURCE"], "v0.15.1")
    github.is_down = True
    assert actions.run("nightly.yml") == {
        **dict.fromkeys(["plan", "measure", "store"], "success"),
        "alert": "failure",
    }, actions.log
    assert tip[:8] in stored(actions)
    assert repo.off_main[:8] in stored(actions)
    entries = json.loads((actions.site / "observatory/data/entries.json").read_text())
    (step,) = (row for entry in entries for row in entry["rows"] if row["evidence"] == "confirmed")
    assert (step["commit"], step["before"], step["verdict"]) == (slow, first, "slower")

    github.is_down = False
    marker = f"<!-- torchrl-asv regression {slow} -->"
    github.issues += [{"user": {"login": "stranger"}, "body": marker}] * 3
    assert actions.run("nightly.yml", without={"site"})["measure"] == "skipped"
    (issue,) = github.issues[3:]
    assert issue["title"].startswith(f"Regression in {slow[:8]}")
    assert all(text in issue["body"] for text in (HOSTILE, "/pull/4321)", "_planted_work"))
    assert not re.search("@|<(?!!--)|HYPERLINK", outside_code(issue["body"]))

    issue["state"] = "closed"
    assert actions.run("nightly.yml", without={"plan", "store"})["alert"] == "success"
    assert len(github.issues) == 4


@pytest.mark.slow
def test_a_backfill_stores_its_shards_and_refuses_a_forged_one(actions, clone, repo):
    assert actions.run("backfill.yml", shards="257")["plan"] == "failure"
    assert "from 1 to 256" in actions.log

    def forge(artifact):
        for path in artifact.glob(f"shard-1/*/{repo.mended[:8]}-*.json"):
            path.write_text(path.read_text().replace(repo.mended, repo.first))

    actions.tamper = forge
    inputs = {"range": f"{repo.merge}..main", "shards": "2", "bench": QUICK}
    assert actions.run("backfill.yml", **inputs)["store"] == "failure"
    assert f"shard-1 was refused: it holds results for {repo.first}" in actions.log
    assert repo.merge[:8] in stored(actions)
    assert repo.mended[:8] not in stored(actions)
    assert (actions.site / "coverage.html").exists()


def open_pull_request(actions, clone):
    """Number 12, in a repository that has adopted the workflow. Returns that and the head."""
    git(clone, "switch", "--create", "feature")
    head = slow_down(clone)
    git(clone, "switch", "main")
    commit(clone, "Move main on")
    own = actions.server / f"{REPOSITORY}.git"
    git(clone, "push", own, "main", f"{head}:refs/pull/12/head")
    git(own, "symbolic-ref", "HEAD", "refs/heads/main")
    return own, head


@pytest.mark.slow
def test_a_fork_is_measured_at_the_labelled_commit_and_answered_afterwards(actions, github, clone):
    own, head = open_pull_request(actions, clone)
    github.pulls["fork:it's/$(faster)"] = 12
    git(clone, "switch", "feature")
    git(clone, "revert", "--no-edit", "HEAD")
    git(clone, "push", own, "HEAD:refs/pull/12/head")
    actions.event_name = "pull_request"
    actions.event = {"pull_request": {"number": "12", "head": {"sha": head}}}
    results = actions.run(
        "pull-request.yml", **{"pull-request": "12", "repository": "", "bench": STEADY}
    )
    assert results == {"resolve": "success", "measure": "success", "report": "failure"}, actions.log
    assert "A fork's run can't comment" in actions.summary
    assert github.comments == []

    run = {"event": "pull_request", "head_sha": head, "head_branch": "it's/$(faster)"}
    run["head_repository"] = {"owner": {"login": "fork"}}
    actions.event_name = "workflow_run"
    for conclusion, result in [("skipped", "skipped"), ("failure", "success")]:
        actions.event = {"workflow_run": run | {"conclusion": conclusion}}
        assert actions.run("comment.yml") == {"comment": result}, actions.log
    (comment,) = github.comments
    for text in ("has changed since this was measured", "Regression: 1 slower", head[:8]):
        assert text in comment["body"]


@pytest.mark.slow
def test_a_night_reports_a_benchmark_that_starts_to_fail(actions, github, clone):
    actions.run("nightly.yml")
    append(clone / "torchrl/__init__.py", "def broken(:\n")
    broken = commit(clone, "Break it")
    git(clone, "push")
    for _ in range(2):
        assert actions.run("nightly.yml")["alert"] == "success", actions.log
    (issue,) = github.issues
    assert issue["title"].startswith(f"No number since {broken[:8]}")
    assert all(text in issue["body"] for text in (STEADY, "SyntaxError"))


@pytest.mark.slow
def test_the_next_night_resumes_a_blame_that_ran_out_of_time(actions, github, clone):
    actions.run("nightly.yml")
    slow = slow_down(clone)
    git(clone, "push")
    actions.overrides = {"BUDGET": "2s"}
    actions.run("nightly.yml")
    assert github.issues == []
    actions.overrides = {}
    assert set(actions.run("nightly.yml").values()) == {"success"}, actions.log
    assert "Resuming the blame of an earlier night" in actions.log
    assert [issue["title"][:22] for issue in github.issues] == [f"Regression in {slow[:8]}"]
    assert actions.run("nightly.yml")["measure"] == "skipped"


def test_a_pull_request_gets_one_comment_that_is_updated(actions, github, clone, repo):
    own, head = open_pull_request(actions, clone)
    github.comments += [{"user": {"login": "x"}, "body": "<!-- torchrl-asv comparison -->"}] * 3
    inputs = {"pull-request": " #12", "repository": REPOSITORY, "bench": STEADY}

    results = actions.run("pull-request.yml", **inputs)
    assert results == {"resolve": "success", "measure": "success", "report": "failure"}, actions.log
    (comment,) = github.comments[3:]
    assert comment["body"].partition("\n")[2].strip() == actions.summary.strip()
    for text in ("Regression: 1 slower", repo.mended[:8], head[:8], "_planted_work"):
        assert text in comment["body"]

    # A second run hands in the first one's report, which is about other commits.
    (report,) = actions.artifacts.values()
    actions.stand_ins["measure-pull-request"] = lambda job: shutil.copytree(
        report, job / "artifacts"
    )
    git(clone, "switch", "feature")
    git(clone, "push", own, f"{commit(clone, 'Go on')}:refs/pull/12/head")
    assert actions.run("pull-request.yml", **inputs) == results
    assert len(github.comments) == 4
    assert "No verdict" in comment["body"]
    assert "about other commits" in comment["body"]


@pytest.mark.slow
def test_a_pull_request_that_does_not_import_gets_its_comment_too(actions, github, clone):
    own, _ = open_pull_request(actions, clone)
    git(clone, "switch", "feature")
    append(clone / "torchrl/__init__.py", "def broken(:\n")
    git(clone, "push", own, f"{commit(clone, 'Break it')}:refs/pull/12/head")
    inputs = {"pull-request": "12", "repository": REPOSITORY, "bench": QUICK}
    results = actions.run("pull-request.yml", **inputs)
    assert results == {"resolve": "success", "measure": "success", "report": "failure"}, actions.log
    (comment,) = github.comments
    assert "SyntaxError" in comment["body"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("12; rm -rf", "is not a pull request"), ("99", "GitHub answered 404")],
)
def test_a_bad_pull_request_starts_no_measuring(actions, text, message):
    results = actions.run("pull-request.yml", **{"pull-request": text})
    assert results == {"resolve": "failure", "measure": "skipped", "report": "skipped"}
    assert message in actions.log
