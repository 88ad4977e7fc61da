"""A review of code that no case runs, in a repository that has tests."""

import json
import shutil

import pytest
from helpers import Workspace, append, commit, git, snapshot

from experiments.reviews import insert
from experiments.unreached import TESTS

SLEEP = ["__import__('time').sleep(0.005)"]
AWKWARD = """
import time
from torchrl.envs import utils

def test_terminated_or_truncated_hangs():
    time.sleep(999)

def test_get_group_map():
    open(__file__ + ".log", "w").close()
    assert not utils.MarlGroupMapType.ALL_IN_ONE_GROUP.get_group_map(["a"])
"""
BENCHMARK = """
import pytest
from torchrl.envs import utils

@pytest.mark.parametrize("size", [1, 2])
def test_new(benchmark, size):
    benchmark(utils.make_composite_from_td, __import__("tensordict").TensorDict(x=[size]))
"""


@pytest.fixture(scope="module")
def review(tmp_path_factory, repo):
    tree = shutil.copytree(repo.path, tmp_path_factory.mktemp("tested") / "tree")
    git(tree, "switch", "--force-create", "main", repo.mended)
    for folder in ("test", "benchmarks"):
        (tree / folder).mkdir()
    shutil.copy(TESTS, tree / "test/test_small.py")
    (tree / "test/test_awkward.py").write_text(AWKWARD)
    (tree / "test/test_needs.py").write_text("import nowhere\ndef test_a(): SipHash().forward()")
    commit(tree, "Add tests")
    git(tree, "switch", "--create", "change")
    for file, function, statements in (
        ("envs/utils.py", "make_composite_from_td.<locals>.make_shape", SLEEP),
        ("envs/transforms/_reward.py", "BinarizeReward._apply_transform", ["_unused = None"]),
        ("envs/utils.py", "terminated_or_truncated", SLEEP),
        ("envs/utils.py", "MarlGroupMapType.get_group_map", SLEEP),
        ("data/map/hash.py", "SipHash.forward", SLEEP),
    ):
        insert(tree, f"torchrl/{file}", function, statements)
    append(tree / "torchrl/envs/utils.py", "\ndef added():\n    pass\n")
    (tree / "torchrl/unused.py").write_text("x = 1\ndef broken(:\n")
    (tree / "benchmarks/test_specs.py").write_text(BENCHMARK)
    before, workspace = snapshot(tree), Workspace(tree.parent / "benchmarks", tree)
    screen = workspace.compare(tree, "--json=r.json", "--no-profile", status=1)
    assert (snapshot(tree), workspace.processes()) == (before, [])
    report = json.loads((workspace.root / "r.json").read_text())
    return screen, report, {code["function"]: code for code in report["functions"]}


def test_a_function_is_timed_under_the_tests_that_reach_it(review):
    screen, _, functions = review
    slowed = functions["make_composite_from_td.<locals>.make_shape"]
    assert (slowed["kind"], slowed["measured_by"], slowed["verdict"]) == (
        "edited",
        "test",
        "slower",
    )
    assert 0.004 < slowed["head"] - slowed["base"] < 0.02
    assert "on the tiny inputs of test/test_small.py::test_composite" in screen
    harmless = functions["BinarizeReward._apply_transform"]
    assert (harmless["measured_by"], harmless["verdict"] == "slower") == ("test", False)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        ("terminated_or_truncated", "hangs does not pass on the base: timed out"),
        ("MarlGroupMapType.get_group_map", "test_get_group_map does not pass on the base"),
        ("SipHash.forward", "No module named 'nowhere'"),
    ],
)
def test_a_test_that_gives_no_number_is_passed_over_with_its_reason(review, function, reason):
    _, report, functions = review
    assert reason in functions[function]["reason"]
    assert function in [code["function"] for code in report["unreached"]]


def test_new_code_is_not_unreached(review):
    _, report, functions = review
    assert functions["added"]["kind"] == "new"
    assert "added" not in [code["function"] for code in report["unreached"]]


def test_a_syntax_error_is_a_regression_even_where_nothing_imports_it(review):
    assert "Failed on the head: a syntax error in torchrl/unused.py, line 2" in review[0]


def test_a_benchmark_that_the_change_adds_runs_too(review):
    (found,) = (b for b in review[1]["benchmarks"] if b["name"].startswith("benchmarks/"))
    assert (found["name"], found["verdict"]) == ("benchmarks/test_specs.py::test_new[1]", "slower")
