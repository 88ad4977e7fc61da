"""`torchrl-asv compare` with one argument, end to end. experiments.reviews scores it."""

import json
import shutil

import pytest
from helpers import Workspace, append, commit, git

from experiments.reviews import insert

PARALLEL = r"Parallel.time_rollout\(.CartPole-v1., 2, .cpu"


@pytest.fixture
def branch(tree, repo):
    git(tree, "switch", "--force-create", "main", repo.mended)
    git(tree, "switch", "--create", "change")
    return tree


@pytest.fixture
def workspace(tmp_path, branch):
    return Workspace(tmp_path / "benchmarks", branch)


def plant(path, before, lines):
    text = path.read_text()
    assert text.count(before) == 1
    path.write_text(text.replace(before, lines + before))


def review(workspace, *args, status=0):
    screen = workspace.compare(*args, "--json=r.json", status=status)
    return screen, json.loads((workspace.root / "r.json").read_text())


def test_a_branch_is_reviewed_against_its_merge_base(workspace, branch, repo):
    file = branch / "torchrl/objectives/value/functional.py"
    top = "    returns = reward + gamma * not_terminated * next_state_value\n"
    plant(file, top, "    _pause()\n")
    append(
        file,
        "\n\ndef _pause():\n    __import__('time').sleep(0.002)\n\n\ndef _unused():\n    pass\n",
    )
    head = commit(branch, "Pause")
    git(branch, "switch", "main")
    append(branch / "torchrl/__init__.py", "def broken(:\n")
    commit(branch, "Move main on")

    # They reach the edit too, and each further case costs its counts, and perhaps its pairs.
    for name in ("losses", "trainers"):
        (workspace.root / f"benchmarks/{name}.py").unlink()
    options = "--threshold=100%", "--markdown=c.md", "--html=p.html"
    screen, report = review(workspace, "change", *options, status=1)
    assert (report["base"]["commit"], report["head"]["commit"]) == (repo.mended, head)
    assert {f["function"]: (f["kind"], f["measured_by"]) for f in report["functions"]} == {
        "td0_return_estimate": ("edited", "case"),
        "_pause": ("new", "case"),
        "_unused": ("new", "nothing"),
    }
    worst = max(report["benchmarks"], key=lambda benchmark: benchmark["ratio"])
    assert (worst["name"], worst["params"]) == (
        "values.Function.time_estimate",
        ["td0_return_estimate"],
    )
    edited, first = worst["profile"]["functions"][:2]
    assert (edited["function"], edited["with_callees"]) == ("td0_return_estimate", True)
    assert (first["function"], first["process"]) == ("_pause", "main")
    assert first["head"] - first["base"] == pytest.approx(worst["head_value"], rel=0.4)
    assert (
        git(branch, "show", f"change:{first['file']}").splitlines()[first["line"] - 1]
        == "def _pause():"
    )
    assert "Chosen from the diff" in screen
    assert (
        f"/blob/{head}/{first['file']}#L{first['line']})" in (workspace.root / "c.md").read_text()
    )
    assert "<figure" in (workspace.root / "p.html").read_text()
    assert workspace.processes() == []


@pytest.mark.slow
def test_a_slower_worker_leads_and_not_the_parent_that_waits(workspace, branch):
    pause = "        if __import__('multiprocessing').parent_process():\n"
    pause += "            __import__('time').sleep(0.002)\n"
    plant(branch / "torchrl/envs/gym_like.py", "        if len(self.action_keys) == 1:\n", pause)
    _, report = review(workspace, branch, "-b", PARALLEL, "--threshold=30%", status=1)
    first = report["benchmarks"][0]["profile"]["functions"][0]
    assert (first["function"], first["process"]) == ("GymLikeEnv._step", "worker")
    assert workspace.processes() == []


def test_docs_and_comments_are_answered_without_a_stack(workspace, branch):
    append(branch / "README.md", "More.\n")
    append(branch / "torchrl/envs/common.py", "# More.\n")
    commit(branch, "Explain")
    workspace.configure(env_dir="no stack")
    screen, report = review(workspace, "HEAD", "--strict")
    assert "Nothing to measure" in screen
    assert screen.endswith(f"(1 commit on {git(branch, 'rev-parse', 'main')[:8]})")
    assert (report["benchmarks"], report["unreached"]) == ([], [])
    assert not (workspace.root / "no stack").exists()


def test_code_that_nothing_runs_is_listed_and_is_no_pass(workspace, branch, repo):
    assert "no commit and no edit" in workspace.compare(branch, status=2)
    insert(branch, "torchrl/envs/libs/isaac_lab.py", never := "IsaacLabWrapper.seed", ["pass"])
    screen, report = review(workspace, branch, "--strict", status=3)
    assert report["unreached"] == [{"file": "torchrl/envs/libs/isaac_lab.py", "function": never}]
    assert screen.endswith(
        f"no case runs the changed code (uncommitted edits on {repo.mended[:8]})"
    )


@pytest.mark.slow
def test_an_edit_of_tensordict_is_reviewed(tmp_path, release):
    shutil.copytree(release("v0.15.0").path / "tensordict", tmp_path / "td/tensordict")
    (tmp_path / "td/version.txt").write_text("0.15.3")
    file = tmp_path / "td/tensordict/_torch_func.py"
    top = "    td_types = [type(td) for td in list_of_tensordicts]\n"
    plant(file, top, "    __import__('time').sleep(0.001)\n")
    workspace = Workspace(tmp_path / "benchmarks", "pypi")
    _, report = review(workspace, "v0.15.0", "--head-tensordict", tmp_path / "td", status=1)
    assert report["base"]["commit"] == report["head"]["commit"]
    worst = max(report["benchmarks"], key=lambda benchmark: benchmark["ratio"])
    assert worst["profile"]["functions"][0]["function"] == "_stack"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "Name what to compare"),
        (("main", "main", "--onto=main"), "two sides are named"),
        (("main", "--json=x", "--html=./x"), "--json and --html both name"),
        (("v0.15.1", "--onto=nowhere"), "nowhere"),
    ],
)
def test_bad_arguments_are_refused(forked_git, args, message):
    assert message in forked_git.compare(*args, status=2)
