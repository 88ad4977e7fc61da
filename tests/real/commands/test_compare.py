"""`torchrl-asv compare`, end to end. How well it resolves small changes is for the calibration."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest
from helpers import SINGLE, Workspace, append, git

import torchrl_asv

PARALLEL = r"Parallel.time_rollout\(.CartPole-v1., 2, .cpu"
TD0 = r"values.Function.time_estimate\(.td0_"
TD0_CASE = "values.Function.time_estimate('td0_return_estimate')"
AS_A_PROGRAM = """
import json, pathlib, sys, psutil, torchrl_asv
base, head, *bench = sys.argv[1:]
report = torchrl_asv.compare(base, pathlib.Path(head), bench=bench, counts_only=True)
left = [child.cmdline() for child in psutil.Process().children() if child.status() != "zombie"]
pathlib.Path("returned.json").write_text(json.dumps({"report": report, "left": left}))
"""
# Makes the system call for reading another process fail, as a container's seccomp profile does.
WITHOUT_TRACING = """
import ctypes, os, struct, sys
LOAD, IF_EQUAL, RETURN, ALLOW, DENY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50001
PTRACE, READ_MEMORY = 101, 310
steps = [(LOAD, 0, 0, 0), (IF_EQUAL, 2, 0, PTRACE), (IF_EQUAL, 1, 0, READ_MEMORY)]
steps += [(RETURN, 0, 0, ALLOW), (RETURN, 0, 0, DENY)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, program, 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_slowdown_is_traced_to_its_function_even_where_tracing_is_forbidden(on_git, repo):
    report, comment = on_git.root / "report.json", on_git.root / "comment.md"
    command = f"{sys.prefix}/bin/torchrl-asv", "compare", repo.mended, repo.slow, "-b", SINGLE
    command += "--json", report, "--markdown", comment
    screen = on_git.run("python", "-c", WITHOUT_TRACING, *command, status=1, cwd="benchmarks")
    (benchmark,) = json.loads(report.read_text())["benchmarks"]
    assert benchmark["verdict"] == "slower"
    assert 1 < benchmark["low"] < benchmark["ratio"] < benchmark["high"]
    culprit = benchmark["calls"]["functions"][0]
    assert (culprit["function"], culprit["base"], culprit["head"]) == ("_planted_work", 0, 200)
    source = (repo.path / culprit["file"]).read_text().splitlines()
    assert source[culprit["line"] - 1] == "def _planted_work():"
    assert "Not profiled. This system doesn't allow tracing." in screen
    assert "0.00 to 200.00 _planted_work" in screen
    assert comment.read_text().startswith("### Regression: 1 slower")


@pytest.mark.slow
def test_faults_of_an_uncommitted_tree_spare_the_other_benchmarks(on_git, repo, tmp_path):
    tree = shutil.copytree(repo.path, tmp_path / "tree")
    git(tree, "checkout", "--detach", repo.mended)
    append(tree / "torchrl/__init__.py", "IS_HEAD = True\n")
    on_git.configure(default_benchmark_timeout=5)
    options = ["-b", "OnlyOnHead", "-b", "Quick|Tracked", "--budget=1s", "--json", "report.json"]
    options.append("--no-profile")
    assert "too small for any verdict" in on_git.compare(
        repo.mended, f"{tree}/", *options, status=1
    )

    report = json.loads((on_git.root / "report.json").read_text())
    found = {"".join(map(str, b["params"])): b for b in report["benchmarks"]}
    under_the_floor, doubled = found.pop("0"), found.pop("1000")
    assert (under_the_floor["verdict"], under_the_floor["head_value"]) == ("same", 50)
    assert (doubled["verdict"], doubled["unit"]) == ("slower", "bytes")
    assert doubled["ratio"] == pytest.approx(2.05)
    assert {fault: b["verdict"] for fault, b in found.items() if b["regression"] and fault} == {
        "fails": "failed",
        "skips": "skipped",
        "hangs": "failed",
        "kills its host": "failed",
    }
    assert "timed out" in found["hangs"]["why"]
    assert found[""]["pairs"] in (3, 4)
    assert found[""]["ratio"] > 0
    assert not report["tensordict_differs"]
    assert on_git.processes() == []


def test_a_head_that_does_not_import_is_a_regression(forked_git, repo):
    forked_git.compare(
        repo.merge, repo.broken, "-b", SINGLE, "-b", "Quick", "--json=r.json", status=1
    )
    benchmarks = json.loads((forked_git.root / "r.json").read_text())["benchmarks"]
    assert [b["verdict"] for b in benchmarks] == ["failed", "failed"]
    assert all(b["why"].startswith("Failed on the head: SyntaxError") for b in benchmarks)


@pytest.fixture(scope="module")
def counted(tmp_path_factory, repo):
    """The counts of a tree that adds calls to each step of an env, and operators to TD(0)."""
    folder = tmp_path_factory.mktemp("counted")
    tree = shutil.copytree(repo.path, folder / "tree")
    git(tree, "checkout", "--detach", repo.slow)
    file = tree / "torchrl/objectives/value/functional.py"
    line = "    returns = reward + gamma * not_terminated * next_state_value\n"
    assert file.read_text().count(line) == 1
    file.write_text(file.read_text().replace(line, "    reward = reward * 1\n" * 50 + line))

    workspace, patterns = Workspace(folder / "b", repo.path), (SINGLE, PARALLEL, TD0)
    options = *(f"--bench={p}" for p in patterns), "--counts-only", "--json=r", "--markdown=c"
    screen = workspace.compare(repo.mended, tree, *options, status=1)
    report = json.loads((workspace.root / "r").read_text())
    return SimpleNamespace(
        workspace=workspace,
        arguments=(repo.mended, tree, *patterns),
        screen=screen,
        report=report,
        comment=(workspace.root / "c").read_text(),
        by_class={b["name"].split(".")[1]: b for b in report["benchmarks"]},
    )


def test_counts_alone_are_exact_and_give_no_verdict_on_time(counted):
    single, parallel = counted.by_class["Single"], counted.by_class["Parallel"]
    assert (single["verdict"], single["pairs"], single["ratio"]) == ("not timed", 0, None)
    assert single["calls"]["head"] - single["calls"]["base"] == pytest.approx(401)
    # With workers, only TorchRL's own functions count, and not their calls of `sum`.
    assert parallel["calls"]["head"] - parallel["calls"]["base"] == pytest.approx(201, abs=1)
    assert parallel["calls"]["functions"][0]["function"] == "_planted_work"


def test_more_calls_with_the_same_operators_are_no_regression(counted):
    single = counted.by_class["Single"]
    operators = single["measures"]["operators"]
    assert operators["head"] == operators["base"] > 0
    assert (operators["verdict"], single["regression"]) == ("same", False)


def test_added_operators_are_a_regression_that_every_report_names(counted):
    td0 = counted.by_class["Function"]
    operators = td0["measures"]["operators"]
    assert operators["head"] > 2 * operators["base"] > 0
    assert (operators["verdict"], td0["regression"]) == ("slower", True)
    assert counted.report["regression"]
    assert f"worse in operators {TD0_CASE}" in counted.screen
    assert counted.screen.endswith(headline := "Regression: 1 worse in operators, 2 not timed")
    assert counted.comment.startswith(f"### {headline}\n")
    assert f"| **worse in operators** | `{TD0_CASE}` |" in counted.comment
    for text in (td0["why"], counted.screen, counted.comment):
        assert "Torch operators per" in text


@pytest.fixture(scope="module")
def returned(counted):
    counted.workspace.run("python", "-c", AS_A_PROGRAM, *counted.arguments)
    return json.loads((counted.workspace.root / "returned.json").read_text())


def test_the_function_returns_what_json_writes(counted, returned):
    assert returned["report"] | {"seconds": 0} == counted.report | {"seconds": 0}


def test_the_function_leaves_its_caller_no_process(returned):
    assert returned["left"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"benches": "Serial"}, "benches"),
        ({"budget": 90}, 'budget="90s"'),
        ({"threshold": "0.05"}, "Write it as 5%"),
    ],
)
def test_the_function_refuses_a_bad_option(on_pypi, monkeypatch, options, message):
    monkeypatch.chdir(on_pypi.root)
    with pytest.raises(torchrl_asv.UserError, match=message):
        torchrl_asv.compare("v0.7.0", "v0.7.1", **options)
    assert not (on_pypi.root / "results").exists()


def test_the_budget_ends_a_case_that_hangs_and_exits_3(on_git, repo):
    options = ["-b", "WithWorkers.time.*hangs", "--budget=20s", "--markdown=c.md"]
    screen = on_git.compare(repo.first, repo.mended, *options, status=3)
    assert "any change is still possible" in screen
    assert (on_git.root / "c.md").read_text().startswith("### Not settled")
    assert on_git.processes() == []
