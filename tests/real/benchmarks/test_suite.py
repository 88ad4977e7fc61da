"""Every benchmark, on real TorchRL."""

import json
import math
import re

import pytest
from helpers import STORED, track
from packaging.version import Version

from torchrl_asv import suite
from torchrl_asv.processes.host import JobError
from torchrl_asv.review.reach import ReachMap, mappable

# The only reasons for a skip that lie with the machine, and not with TorchRL.
MACHINE_LIMITS = ("no GPU", "a core on", "of memory", "opt-in stack")
# These take 10 to 30 s each. Every class and every pipeline runs in some other case or test.
COSTLY = re.compile(
    r"30000|Peak.*(Parallel|Multi)|Growth.*(Parallel|Multi)|First.*(Par|Async)|Compiled.*PPO"
    r"|Pong.*, (8|16), |\(10000000|_compiled"
)


@pytest.fixture(scope="module")
def newest(stack, release):
    build = release("main")
    with stack.host(build.path) as host:
        yield host


def run_once(stack, host, cases):
    """Run each method, and each value of a class's parameters, once. Returns what didn't run."""
    problems, covered = {}, set()
    for case in cases:
        workload = case.name.rpartition(".")[0]
        covers = {case.name, *((workload, *argument) for argument in case.arguments.items())}
        if covers <= covered:
            continue
        try:
            with host.start(stack.job("serve"), case_id=case.id) as job:
                if (skipped := job.receive(600)["skipped"]) is None:
                    assert job.ask({"do": "sample", "bursts": 1}, 600)["value"] >= 0
                    job.ask({"do": "close"}, 600)
                    covered |= covers
                elif not any(limit in skipped for limit in MACHINE_LIMITS):
                    problems[str(case)] = f"skipped: {skipped}"
        except JobError as error:
            problems[str(case)] = error.output
    return problems


@pytest.mark.parametrize("costly", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_benchmark_runs_on_the_newest_release(stack, newest, benchmarks, costly):
    cases = [c for c in suite.comparable_cases(benchmarks) if bool(COSTLY.search(str(c))) == costly]
    assert run_once(stack, newest, cases) == {}


@pytest.mark.parametrize("tag", ["v0.0.5", "v0.2.0", "v0.4.0"])
def test_every_kind_runs_on_the_releases_that_need_shims(stack, release, benchmarks, tag):
    cases = suite.select(suite.comparable_cases(benchmarks), [suite.ONE_OF_EACH_KIND])
    assert len(cases) == 8
    build = release(tag)
    with stack.host(build.path) as host:
        assert run_once(stack, host, cases) == {}


@pytest.mark.parametrize(("tag", "tensordict"), [("v0.0.1rc0", None), ("v0.0.4a0", "0.0.2a0")])
def test_the_releases_of_2022_run_all_that_they_have(stack, release, benchmarks, tag, tensordict):
    cases = suite.select(suite.comparable_cases(benchmarks), [suite.ONE_OF_EACH_KIND])
    build = release(tag)
    assert build.spec.tensordict_version == tensordict
    with stack.host(build.path) as host:
        reasons = set(run_once(stack, host, cases).values())
    assert reasons <= {
        f"skipped: this TorchRL has no {n}" for n in ("StepCounter", "MultiThreadedEnv")
    }


def test_a_class_skips_before_its_first_release_and_says_why(stack, release, benchmarks):
    later = [b for b in suite.workload_methods(benchmarks) if Version(b["since"]) > Version("0.2")]
    cases = [suite.cases_of(benchmark)[0] for benchmark in later]
    build = release("v0.2.0")
    with stack.host(build.path) as host:
        reasons = run_once(stack, host, cases)
    assert len(reasons) >= 5
    assert {case: why for case, why in reasons.items() if not why.startswith("skipped:")} == {}


@pytest.mark.parametrize("tag", ["v0.2.0", "main"])
def test_counts_repeat_exactly_in_a_warm_and_a_fresh_process(
    stack, release, benchmarks, tag, tmp_path
):
    names = ("envs.Transformed.track_rollout_calls", "collectors.Single.track_collect_operators")
    cases = [suite.cases_of(b)[0] for b in benchmarks if b["name"] in names]
    build, counts = release(tag), []
    for warm in (True, False):
        with stack.host(build.path, warm) as host:
            counts.append([track(stack, host, case, tmp_path) for case in cases])
    assert counts[0] == counts[1]
    assert min(counts[0]) > 1


def test_counts_repeat_where_type_checks_depend_on_addresses(stack, release, benchmarks, tmp_path):
    (benchmark,) = (b for b in benchmarks if b["name"] == "envs.Transformed.track_rollout_calls")
    build, counts = release("v0.7.1"), set()
    for _ in range(3):
        with stack.host(build.path) as host:
            counts.add(track(stack, host, suite.cases_of(benchmark)[0], tmp_path))
    assert len(counts) == 1


@pytest.mark.parametrize("costly", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_derived_series_gives_a_number(stack, newest, benchmarks, tmp_path, costly):
    compiling = re.compile(r"Compiled\.|_compiled_")
    derived = (b for b in benchmarks if "series" in b)
    for benchmark in (b for b in derived if bool(compiling.search(b["name"])) == costly):
        value = track(stack, newest, suite.cases_of(benchmark)[0], tmp_path)
        if benchmark["series"] == "overhead":
            assert len(value["samples"]) == 10
            assert min(value["samples"]) > 0
        elif re.search(r"([Cc]ompiled|Checkpoint).*_operators", benchmark["name"]):
            assert math.isnan(value)
        else:
            assert value > 0 or benchmark["series"] == "operators", benchmark["name"]
            assert value >= 0, benchmark["name"]


def test_operators_that_can_not_be_watched_skip(stack, newest, benchmarks, tmp_path):
    (benchmark,) = (b for b in benchmarks if b["name"] == "replay.Buffer.track_add_operators")
    counts = {c.values[0]: track(stack, newest, c, tmp_path) for c in suite.cases_of(benchmark)}
    assert counts["tensor"] > 0
    assert math.isnan(counts["memmap"])


def test_only_in_process_workloads_have_counts(benchmarks):
    names = {b["name"] for b in benchmarks}
    for kind in ("Single", "Transformed", "Serial", "Parallel", "MultiThreaded"):
        assert f"envs.{kind}.track_rollout_overhead" in names
        for count in ("calls", "operators"):
            assert (f"envs.{kind}.track_rollout_{count}" in names) == (kind != "Parallel")
    assert not any(name.startswith("collectors.Multi") and ".track_" in name for name in names)


def test_what_ran_by_default_in_the_first_release_still_does(benchmarks):
    released = json.loads((STORED / "benchmarks.json").read_text())
    del released["version"]
    core = {str(case) for case in suite.all_cases(benchmarks) if case.is_core}
    assert len(released) > 30
    assert set(map(str, suite.all_cases(released.values()))) <= core


def test_the_parts_of_a_loop_add_up_to_it(stack, newest, benchmarks, tmp_path):
    cases = suite.select(suite.all_cases(benchmarks), [r"training.SAC.*_operators\('cpu"])
    counts = {c.name.split("_")[1]: track(stack, newest, c, tmp_path) for c in cases}
    whole = counts.pop("loop")
    assert set(counts) == {"collecting", "buffer", "loss", "optimizer"}
    assert min(counts.values()) > 0
    assert sum(counts.values()) == pytest.approx(whole)


def test_a_twin_has_the_same_parameters(benchmarks):
    pattern = r"MultiSync.time_collect\('cheetah-run', 4, 'mlp', 'cpu'"
    (case,) = suite.select(suite.comparable_cases(benchmarks), [pattern])
    assert str(case.twin) == "collectors.Single.time_collect('cheetah-run', 'mlp', 'cpu')"


def test_the_shipped_map_has_every_case(benchmarks, tmp_path):
    shipped = ReachMap(tmp_path / "none")
    cases = mappable(suite.comparable_cases(benchmarks))
    assert [str(case) for case in cases if not shipped.get(case)] == []
