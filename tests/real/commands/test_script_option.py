"""`--script`, end to end, and the refusal of code that can't be measured."""

import json
import os
import signal
from functools import partial

import pytest
from helpers import MAKE_ENV, ROOT, Workspace, planted_calls, snapshot, wait_until

OWN = ROOT / "tests" / "own_code"
ARGPARSE = "import argparse; p = argparse.ArgumentParser(); p.add_argument('n'); p.parse_args()"


def test_a_script_runs_unchanged_and_gets_a_verdict_counts_and_a_profile(compare, write, on_git):
    write("benchmarks/envs.py", MAKE_ENV)
    write("benchmarks/__init__.py", "")
    write("greeting.txt", "a private print")
    script = write(
        "my-train.v2.py",
        """
        import multiprocessing, os, sys
        multiprocessing.set_start_method("fork")
        from benchmarks.envs import make_env

        if __name__ == "__main__":
            print(open("greeting.txt").read())
            assert sys.argv[1:] == ["--json", "a b", "--"] and os.environ["MY_SETTING"] == "1"
            env = make_env()
            frames = sum(len(env.rollout(99)) for _ in range(8))
            with open(os.environ["TEST_FOLDER"] + "/frames", "a") as file:
                print(frames, file=file)
            sys.exit(0)
        """,
    )
    before = snapshot(script.parent)
    screen, report = compare(
        "--script", script, "--", "--json", "a b", "--", status=1, MY_SETTING="1"
    )
    (benchmark,) = report["benchmarks"]
    assert (benchmark["name"], benchmark["verdict"]) == ("my-train.v2.py", "slower")
    # The script sets no seed, and still every run on either side does the same work.
    (frames,) = set((on_git.root / "frames").read_text().split())
    assert planted_calls(benchmark) == int(frames) * 200
    assert benchmark["profile"]["functions"][0]["function"] == "_planted_work"
    assert report["imports"][0]["torch"] > 0
    assert "Not in the ratio: importing torch" in screen
    assert "private print" not in screen
    assert snapshot(script.parent) == before


@pytest.mark.slow
def test_a_script_with_workers_gets_a_profile_and_leaves_no_process(compare):
    _, report = compare("--script", OWN / "ppo.py", "--", "--frames=1000", status=1)
    (benchmark,) = report["benchmarks"]
    assert (benchmark["verdict"], benchmark["threshold"], benchmark["calls"]) == (
        "slower",
        0.05,
        None,
    )
    first = benchmark["profile"]["functions"][0]
    assert (first["function"], first["process"]) == ("_planted_work", "worker")


def test_setup_and_run_are_measured_in_bursts_with_no_benchmark_folder(
    on_git, repo, stack, write, tmp_path
):
    bursts = "def setup():\n    return make_env()\n"
    bursts += "def run(env):\n    env.rollout(7, break_when_any_done=False)"
    (cache := tmp_path / "cache/torchrl-asv").joinpath(".asv").mkdir(parents=True)
    (cache / ".asv/env").symlink_to(stack.prefix.parent)
    (tmp_path / "asv.conf.json").write_text('{"project": "their own"}')
    (tmp_path / "empty").mkdir()
    options = "--script", write("random.py", MAKE_ENV + bursts), "--counts-only", "--strict"
    place = {"cwd": "../empty", "XDG_CACHE_HOME": str(cache.parent)}
    screen = on_git.compare(repo.mended, repo.slow, *options, "--json=../r.json", **place)
    assert "no verdict on time: 1 with more calls, 0 with fewer, 0 equal" in screen
    (benchmark,) = json.loads((tmp_path / "r.json").read_text())["benchmarks"]
    assert planted_calls(benchmark) == 7 * 200
    assert list((tmp_path / "empty").iterdir()) == []
    assert len(list(cache.glob("results/*/"))) == 1


CLASSES = """
import time
import torchrl
from torchrl_asv_runtime.workload import Workload
from .envs import Single
from .support.simulators import make_env

class Steps(Workload):
    version, params, param_names = "1", [[3, 5]], ["steps"]

    def setup(self, steps):
        self.env = make_env("CartPole-v1")

    def time_rollout(self, steps):
        return self.env.rollout(steps, break_when_any_done=False)

    def verify(self, frames):
        return len(frames)

class Failing(Workload):
    version, params, param_names = "1", [["on the head", "lacks a package", "hangs"]], ["how"]

    def time_it(self, how):
        from torchrl.envs import gym_like
        if how == "lacks a package":
            import nowhere
        if how == "hangs":
            time.sleep(99)
        assert not hasattr(gym_like, "_planted_work"), "new"

    def verify(self, output):
        return 1
"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory, repo):
    """The screen and the findings for a file of classes outside the suite."""
    folder = tmp_path_factory.mktemp("classes")
    (script := folder / "mine.py").write_text(CLASSES)
    options = "--script", script, "--counts-only", "--timeout=4s", "--json=r.json"
    workspace = Workspace(folder / "b", repo.path)
    return failing(workspace, repo, options, status=1)


def failing(workspace, repo, options, status):
    """As `Workspace.compare`, which would refuse the traceback of the user's code."""
    process = workspace.start("torchrl-asv", "compare", repo.mended, repo.slow, *options)
    screen = " ".join(process.communicate()[0].split())
    assert process.returncode == status, screen
    assert "torchrl_asv" not in screen
    assert workspace.processes() == []
    return screen, json.loads((workspace.root / "r.json").read_text())["benchmarks"]


def test_a_class_of_ours_works_from_anywhere(classes):
    working = [b for b in classes[1] if not b["name"].startswith("mine.Failing.")]
    found = [(b["name"], b["params"], planted_calls(b)) for b in working]
    assert found == [("mine.Steps.time_rollout", [steps], 200) for steps in (3, 5)]


@pytest.mark.parametrize(
    ("how", "sides", "phrase"),
    [
        ("on the head", ["head"], "line 29, in time_it"),
        ("lacks a package", ["base", "head"], "--python runs it"),
        ("hangs", ["base", "head"], "--timeout raises"),
    ],
)
def test_a_failure_of_a_class_is_shown_with_its_side(classes, how, sides, phrase):
    screen, benchmarks = classes
    (benchmark,) = (b for b in benchmarks if b["params"] == [how])
    assert [absence["side"] for absence in benchmark["absences"]] == sides
    assert benchmark["regression"] == (sides == ["head"])
    assert phrase in screen


ON_THE_HEAD = "assert not hasattr(gym_like, '_planted_work'), 'new'"
slow_case = partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("text", "status", "sides", "phrase"),
    [
        (ARGPARSE, 2, ["base", "head"], "are required: n (its arguments go after --)"),
        slow_case(ON_THE_HEAD, 1, ["head"], "line 2, in <module>"),
        slow_case("__import__('nowhere')", 2, ["base", "head"], "--python runs it"),
        slow_case("import time; time.sleep(99)", 2, ["base", "head"], "--timeout raises"),
    ],
    ids=["arguments", "on the head", "lacks a package", "hangs"],
)
def test_a_failure_of_a_script_is_shown_with_its_side(
    on_git, repo, write, text, status, sides, phrase
):
    script = write(
        "s.py", f"from torchrl.envs import GymEnv, gym_like\n{text}\nGymEnv('CartPole-v1')"
    )
    options = "--script", script, "--counts-only", "--timeout=4s", "--json=r.json"
    screen, (benchmark,) = failing(on_git, repo, options, status)
    assert phrase in screen
    assert [absence["side"] for absence in benchmark["absences"]] == sides


def test_two_scripts_are_compared_on_one_version(on_pypi, write):
    scripts = [write(f"{n}.py", MAKE_ENV + "make_env()\n" * n) for n in (1, 2)]
    options = [f"--script={script}" for script in scripts]
    on_pypi.compare("torchrl==0.15.0", *options, "--counts-only", "--json=r.json", status=1)
    report = json.loads((on_pypi.root / "r.json").read_text())
    (found,) = report["benchmarks"]
    assert (report["base"], found["name"]) == (report["head"], "1.py to 2.py")
    assert found["calls"]["head"] > found["calls"]["base"]


@pytest.mark.parametrize("number", [signal.SIGKILL, slow_case(signal.SIGINT)])
def test_the_folder_is_as_it_was_after_a_signal(on_pypi, write, number):
    text = "import os, time, torchrl\nos.remove('weights')\n"
    script = write("s.py", text + "open(os.environ['TEST_FOLDER'] + '/began', 'w')\ntime.sleep(99)")
    before = snapshot(write("weights", "precious").parent)
    process = on_pypi.start("torchrl-asv", "compare", "latest", "latest", "--script", script)
    wait_until((on_pypi.root / "began").exists)
    os.killpg(process.pid, number)
    process.communicate()
    wait_until(lambda: not on_pypi.processes())
    assert snapshot(script.parent) == before


def test_a_missing_package_is_named_before_anything_is_built(forked_pypi, write):
    script = write("train.py", "import hydra, torchrl")
    screen = forked_pypi.compare("v0.3.1", "v0.3.0", "--script", script, status=2, VIRTUAL_ENV="")
    assert "train.py imports hydra, which the pinned stack lacks. Activate" in screen
    assert "Building" not in screen


def test_an_option_that_is_given_twice_is_refused(forked_pypi):
    screen = forked_pypi.compare("a", "b", "--budget=1m", "--budget", "2m", status=2)
    assert "--budget is given twice" in screen


@pytest.mark.slow
def test_blame_names_the_release_that_slowed_a_script_and_stores_nothing(on_pypi):
    options = "--script", OWN / "rollout.py", "--threshold=25%", "--json=r.json"
    on_pypi.tool("blame", "v0.6.0", "v0.7.2", *options)
    (step,) = json.loads((on_pypi.root / "r.json").read_text())["steps"]
    assert (step["label"], step["verdict"], step["name"]) == ("v0.7.0", "slower", "rollout.py")
    assert step["profile"]["functions"]
    assert list(on_pypi.root.glob("results/*/findings.jsonl")) == []


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--script", None, "There is no file"),
        ("--script", "import torchrl\ndef f(:", "line 2 has a syntax error"),
        ("--script", "import torch  # torchrl", "never imports TorchRL"),
        ("--pytest", "def test_a(): pass  # benchmark", "takes the `benchmark` fixture"),
        ("--pytest", "def test_a(benchmark:", "has a syntax error"),
        ("--python", "not a program", "is not a Python that runs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_built(forked_pypi, write, option, text, message):
    path = write("test_a.py", text) if text else "nowhere.py"
    forked_pypi.configure(env_dir="no stack")
    assert message in forked_pypi.compare("v0.6.0", "v0.7.2", option, path, status=2)
    assert not (forked_pypi.root / "no stack").exists()
