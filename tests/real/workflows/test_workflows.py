"""The workflows and the action, end to end, against a stand-in for GitHub."""

import json
import re

import pytest
from actions import COMMENTED, EXAMPLES, FOR_FORKS, NIGHTLY_SCRIPT, REPOSITORY, REVIEW
from fake_github import BOT
from helpers import append, commit, git
from upstream import ADDS_CALLS, HOSTILE

from experiments.browser import site_data
from experiments.common import start_history

QUICK, STEADY = "Quick.time", "Steady.time"
MARKER = "<!-- torchrl-asv comparison -->"
RED = {"resolve": "success", "measure": "failure", "report": "failure"}


def stored(actions):
    return git(actions.server / f"{REPOSITORY}.git", "ls-tree", "-r", "--name-only", "results")


def served(actions, github, file):
    return git(actions.server / f"{REPOSITORY}.git", "show", f"{github.builds[-1]}:{file}")


def outside_code(markdown):
    return re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", markdown, flags=re.DOTALL)


def slow_down(clone):
    append(clone / "torchrl/envs/gym_like.py", ADDS_CALLS)
    return commit(clone, f"{HOSTILE} (#4321)")


@pytest.mark.slow
def test_nights_catch_up_and_report_a_regression_once(actions, github, clone):
    github.private = {"pytorch/rl", REPOSITORY}
    actions.secrets["READ_TOKEN"] = json.dumps({"contents": "read"})
    assert set(actions.run("nightly.yml", without={"site"}).values()) == {"success"}, actions.log
    assert "/github-hosted-" in stored(actions)
    assert github.issues == []
    first = git(clone, "rev-parse", "HEAD")
    assert first[:8] in stored(actions)

    # Two nights are missed, and on the third the API is down.
    slow = slow_down(clone)
    append(clone / "README.md", "More.\n")
    tip = commit(clone, "Add words")
    git(clone, "push")
    github.is_down = True
    assert actions.run("nightly.yml") == {
        **dict.fromkeys(["plan", "measure", "store"], "success"),
        "alert": "failure",
    }, actions.log
    assert tip[:8] in stored(actions)
    git(
        actions.server,
        "clone",
        "--branch=gh-pages",
        f"{REPOSITORY}.git",
        site := clone.with_name("site"),
    )
    assert git(site, "rev-parse", "HEAD") == github.builds[-1]
    entries = site_data(site, "changes")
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
def test_a_backfill_stores_its_shards_and_refuses_a_forged_one(actions, github, clone, repo):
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
    assert served(actions, github, "coverage.html")


@pytest.mark.parametrize(
    ("workflow", "step"), [("nightly.yml", "measure-nightly"), ("backfill.yml", "measure-shard")]
)
def test_a_runner_of_your_own_measures_under_its_own_name(actions, workflow, step):
    actions.variables["BENCHMARK_RUNNER"] = "gpu"
    plan = {"range": "a..b", "shards": '["1/1"]'}
    for name in ("fetch-results", "plan-nightly", "plan-backfill", step, "pack"):
        actions.stand_ins[name] = lambda: (0, plan)
    actions.run(workflow, without={"store", "alert"})
    assert actions.runners == {"plan": "ubuntu-24.04", "measure": "gpu"}
    assert actions.steps[step].env["TORCHRL_ASV_MACHINE_KIND"] == ""


def open_pull_request(actions, clone):
    """Number 12, in a repository that has adopted the workflow. Returns that and the head."""
    git(clone, "switch", "--create", "feature")
    head = slow_down(clone)
    git(clone, "switch", "main")
    commit(clone, "Move main on")
    own = actions.server / f"{REPOSITORY}.git"
    git(clone, "push", own, "main", f"{head}:refs/pull/12/head")
    return own, head


def push_event(actions, base, head, source="fork/rl", labels=("benchmark",), added=None):
    """Makes the run that of a push to pull request 12, or of the label that is `added` to it."""
    pull = {"number": "12", "labels": [{"name": name} for name in labels], "base": {"sha": base}}
    pull["head"] = {"sha": head, "repo": {"full_name": source}}
    actions.event_name = "pull_request"
    actions.event = {"number": "12", "pull_request": pull, "label": {"name": added or ""}}


def test_each_use_of_the_action_takes_under_15_lines():
    lengths = [len(text.splitlines()) for text in EXAMPLES if "uses: OWNER/NAME@" in text]
    assert len(lengths) == 2
    assert max(lengths) < 15


def test_a_push_to_a_stacked_pull_request_is_judged_against_its_own_target(actions, github, clone):
    own, below = open_pull_request(actions, clone)
    git(clone, "switch", "feature")
    append(clone / "README.md", "More.\n")
    head = commit(clone, "Update\n\n[ghstack-poisoned]")
    git(clone, "push", own, f"{below}:refs/heads/gh/x/2/base", f"{head}:refs/pull/12/head")
    github.private = {REPOSITORY}
    push_event(actions, below, head)
    assert actions.run(REVIEW) == {"compare": "success"}, actions.log
    assert "Nothing to measure" in actions.summary
    assert f"1 commit on {below[:8]}" in actions.summary
    assert "GITHUB_TOKEN" not in actions.steps["measure-change"].env

    push_event(actions, below, head, labels=["bug"])
    assert actions.run(REVIEW) == {"compare": "skipped"}


@pytest.mark.parametrize(
    ("runner", "event", "source", "added", "is_measured"),
    [
        ("ubuntu-24.04", "pull_request", "fork/rl", None, True),
        ("ubuntu-24.04", "pull_request_target", "fork/rl", None, False),
        ("gpu", "pull_request", "fork/rl", None, False),
        ("gpu", "pull_request", "fork/rl", "bug", False),
        ("gpu", "pull_request", "fork/rl", "benchmark", True),
        ("gpu", "pull_request", REPOSITORY, None, True),
    ],
)
def test_a_fork_is_measured_unread_only_where_that_is_safe(
    actions, runner, event, source, added, is_measured
):
    push_event(actions, "a" * 40, "b" * 40, source, added=added)
    actions.event_name = event
    actions.stand_ins = dict.fromkeys(["fetch-change", "measure-change"], lambda: (0, {}))
    results = actions.run(REVIEW.replace("ubuntu-24.04", runner))
    assert results == {"compare": "success" if is_measured else "failure"}
    assert ("measure-change" in actions.steps) == is_measured
    assert ("add the label `benchmark`" in actions.summary) != is_measured


def test_a_change_to_tensordict_that_nothing_measures_is_not_green(
    actions, github, release, tmp_path
):
    start_history(clone := tmp_path / "tensordict", release("v0.15.0"), "tensordict")
    (file := clone / "tensordict/unused.py").write_text("def _never_called():\n    return 1\n")
    base = commit(clone, "Start")
    append(file, "    return 2\n")
    head = commit(clone, "Edit a function")
    own = actions.server / f"{REPOSITORY}.git"
    git(clone, "push", own, f"{base}:refs/heads/main", f"{head}:refs/pull/12/head")
    github.comments += [{"user": {"login": "x"}, "body": MARKER}] * 3
    github.comments += [{"user": BOT, "body": MARKER, "id": 3}]
    # A case that always settles, so that only the function can make the check fail.
    bench = r"Tracked.track_size\(0\)"
    inputs = {"pull-request": "12", "repository": REPOSITORY, "bench": bench, "runner": "quiet"}
    assert actions.run("pull-request.yml", **inputs) == RED, actions.log
    assert actions.runners["measure"] == "quiet"
    assert actions.steps["measure-change"].status == 3
    assert actions.summary.count("### ") == 1
    assert "continuous" not in actions.log
    (comment,) = github.comments[3:]
    for text in ("### Not measured", "| same |", "_never_called", f"+g{base[:8]}", f"+g{head[:8]}"):
        assert text in actions.summary
        assert text in comment["body"]


SLOW_ON_A_NIGHTLY = """
import sys
import time

import torchrl


def setup():
    assert sys.argv[1:] == ["--name", "it's $(two words)"]
    return 0.005 if torchrl.__version__.startswith("0.15.0") else 0.05


def run(seconds):
    time.sleep(seconds)
"""


@pytest.mark.slow
def test_a_project_tries_its_script_on_the_newest_nightly(actions):
    actions.event_name, actions.files = "schedule", {"train.py": SLOW_ON_A_NIGHTLY}
    inputs = ["base: v0.15.0", """arguments: --name "it's $(two words)\""""]
    workflow = NIGHTLY_SCRIPT + "".join(f"          {line}\n" for line in inputs)
    assert actions.run(workflow) == {"nightly": "failure"}, actions.log
    for text in ("Regression: 1 slower", "`train.py`", "Base: `v0.15.0", "Head: `nightly-"):
        assert text in actions.summary
    assert (actions.artifacts["torchrl-asv-comparison"] / "review.html").exists()

    actions.stand_ins["measure-change"] = lambda: (0, {})
    actions.run(NIGHTLY_SCRIPT)
    assert actions.steps["measure-change"].env["BASE"] == "latest"


@pytest.mark.slow
def test_a_fork_is_measured_at_the_commit_of_its_event_and_answered_afterwards(
    actions, github, clone
):
    own, head = open_pull_request(actions, clone)
    github.pulls["fork:it's/$(faster)"] = 12
    git(clone, "switch", "feature")
    git(clone, "revert", "--no-edit", "HEAD")
    git(clone, "push", own, "HEAD:refs/pull/12/head")
    push_event(actions, git(clone, "rev-parse", "main"), head)
    assert actions.run(f"{COMMENTED}      bench: {STEADY}") == {"compare": "failure"}, actions.log
    assert "A fork's run can't comment" in actions.summary
    assert github.comments == []

    run = {"event": "pull_request", "head_sha": head, "head_branch": "it's/$(faster)"}
    run["head_repository"] = {"owner": {"login": "fork"}}
    actions.event_name = "workflow_run"
    for conclusion, result in [("skipped", "skipped"), ("failure", "success")]:
        actions.event = {"workflow_run": run | {"conclusion": conclusion}}
        assert actions.run(FOR_FORKS) == {"comment": result}, actions.log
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
def test_the_next_night_resumes_a_blame_and_measures_a_new_release(actions, github, clone, repo):
    actions.run("nightly.yml")
    slow = slow_down(clone)
    git(clone, "push")
    actions.overrides = {"BUDGET": "2s"}
    actions.run("nightly.yml")
    assert github.issues == []
    actions.overrides = {}
    git(repo.path, "push", actions.server / "pytorch/rl.git", "v0.15.1")
    assert set(actions.run("nightly.yml").values()) == {"success"}, actions.log
    assert "Resuming the blame of an earlier night" in actions.log
    assert repo.off_main[:8] in stored(actions)
    assert [issue["title"][:22] for issue in github.issues] == [f"Regression in {slow[:8]}"]
    assert actions.run("nightly.yml")["measure"] == "skipped"


@pytest.mark.slow
def test_a_pull_request_gets_one_comment_that_is_updated(actions, github, clone, repo):
    own, head = open_pull_request(actions, clone)
    github.comments += [{"user": {"login": "x"}, "body": MARKER}] * 3
    inputs = {"pull-request": " #12", "repository": REPOSITORY, "bench": STEADY}

    assert actions.run("pull-request.yml", **inputs) == RED, actions.log
    (comment,) = github.comments[3:]
    assert actions.log.count("Regression: 1 slower") == 1
    for text in ("Regression: 1 slower", repo.mended[:8], head[:8], "_planted_work"):
        assert text in comment["body"]
        assert text in actions.summary

    # A second run hands in the first one's report, which is about other commits.
    (report,) = actions.artifacts.values()
    actions.stand_ins["fetch-change"] = lambda: (0, {})
    actions.stand_ins["measure-change"] = lambda: (0, {"reports": str(report)})
    git(clone, "switch", "feature")
    git(clone, "push", own, f"{commit(clone, 'Go on')}:refs/pull/12/head")
    assert actions.run("pull-request.yml", **inputs) == RED | {"measure": "success"}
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
    assert actions.run("pull-request.yml", **inputs) == RED, actions.log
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


def test_the_action_says_when_it_has_nothing_to_compare(actions):
    assert actions.run(NIGHTLY_SCRIPT.partition("        with:")[0]) == {"nightly": "failure"}
    assert "give the action a script" in actions.log
