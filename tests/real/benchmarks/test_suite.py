"""Every benchmark, on the newest release."""

import re
from collections import defaultdict

import pytest
from helpers import STORED, track
from suite_runs import run_once

from torchrl_asv import suite
from torchrl_asv.review.reach import ReachMap, mappable
from torchrl_asv.store.asv_files import read_suite
from torchrl_asv_runtime.measures import MEASURES

# Each takes 5 to 30 s to compile.
COMPILES = {"replay.Slice.time_sample_compiled", "sampling.Compiled.time_extend_and_sample"}
# A burst takes seconds, and the set-up has verified one already.
LONG_BURSTS = re.compile(r"DefaultThreads|SlowBatch|startup.(Import|FirstFrame)")
# These only move entries from one tensordict to another.
MAY_RUN_NO_OPERATOR = {"specs.StepMdp.time_call", "tensordicts.Operation.time_call"}
KEPT = {"kept", "kept_tensors"}
# Their threads do part of the work, or their workers never rest or end with a burst.
UNCOUNTED = re.compile(r"PolicyServer|Preemption|AsyncPool|Prefetch|Construction|inference")
HIDDEN_OPERATORS = re.compile(r"[Cc]ompiled|Checkpoint|Resume")


def is_costly(case, parameter):
    """Whether each further value of a parameter takes seconds to run the same code again."""
    return (
        parameter in ("workers", "collectors", "envs", "capacity", "percent_full")
        or (parameter == "env" and not case.in_process)
        or (parameter == "cell" and "recomputed" in str(case))
        or re.match(r"memory.(Peak|Growth)|startup.FirstFrame|losses.Compiled", case.name)
    )


@pytest.fixture(scope="module")
def series(benchmarks):
    """By timing: the measures that are derived from it."""
    # Only cases on a GPU have these.
    benchmarks = [b for b in benchmarks if not (b.series and MEASURES[b.series].on_gpu)]
    found = defaultdict(list)
    for benchmark in sorted(benchmarks, key=lambda benchmark: benchmark.name):
        if benchmark.series:
            found[suite.cases_of(benchmark)[0].work[0]].append(benchmark.series)
    return dict(found)


@pytest.fixture(scope="module")
def newest(hosts, release, benchmarks, series):
    """Each method and each cheap value has been set up once, and asked for all that it gives."""

    first = {}

    def measures(case):
        own = [] if LONG_BURSTS.search(case.name) else series.get(case.name, ["time"])
        # Counting what is kept takes long, and is the same code in each class of a module.
        module = case.name.partition(".")[0], case.in_process
        is_first = bool(KEPT & {*own}) and first.setdefault(module, case.name) == case.name
        return [measure for measure in own if is_first or measure not in KEPT]

    cases = [case for case in suite.comparable_cases(benchmarks) if case.name not in COMPILES]
    return run_once(hosts, release("main"), cases, measures, is_costly)


def test_every_benchmark_runs_on_the_newest_release(newest, benchmarks):
    assert newest.problems == {}
    names = {benchmark.name for benchmark in suite.workload_methods(benchmarks)}
    assert {n for n in names - newest.values.keys() if not n.startswith("peers.")} == COMPILES


@pytest.mark.slow
def test_every_costly_value_runs_on_the_newest_release(hosts, release, benchmarks, series):
    cases = [
        case
        for case in suite.comparable_cases(benchmarks)
        if case.name in COMPILES or any(is_costly(case, name) for name in case.param_names)
    ]
    ran = run_once(hosts, release("main"), cases, lambda case: series.get(case.name, ["time"]))
    assert ran.problems == {}
    for name in COMPILES:
        assert ran.values[name]["calls"] > 0
        assert ran.values[name]["operators"] is None


def test_every_measure_gives_a_number(newest, series):
    def is_right(name, measure, value):
        if measure == "operators" and HIDDEN_OPERATORS.search(name):
            return value is None
        if measure == "calls" and UNCOUNTED.search(name):
            return value is None or value > 0
        may_be_zero = (
            ".track_" in name
            or measure in KEPT
            or (measure == "operators" and name in MAY_RUN_NO_OPERATOR)
        )
        return value is not None and (value >= 0 if may_be_zero else value > 0)

    taken = [(name, *item) for name, values in newest.values.items() for item in values.items()]
    assert [row for row in taken if not is_right(*row)] == []
    derived = {(name, measure) for name in newest.values for measure in series.get(name, ())}
    missing = derived - {row[:2] for row in taken}
    assert {(n, m) for n, m in missing if m not in KEPT and not LONG_BURSTS.search(n)} == set()


def test_operators_that_can_not_be_watched_skip(hosts, release, benchmarks):
    cases = suite.select(suite.all_cases(benchmarks), ["replay.Buffer.track_add_operators"])
    counts = {case.values[0]: track(hosts, release("main"), case) for case in cases[1:]}
    assert counts["tensor"] > 0
    assert counts["memmap"] is None


def test_the_parts_of_a_loop_add_up_to_it(newest):
    prefix = "training.SAC.time_"
    counts = {
        name.removeprefix(prefix): values["operators"]
        for name, values in newest.values.items()
        if name.startswith(prefix)
    }
    whole = counts.pop("loop")
    assert set(counts) == {"collecting", "buffer", "loss", "optimizer"}
    assert min(counts.values()) > 0
    assert sum(counts.values()) == pytest.approx(whole)


def test_what_ran_by_default_in_the_first_release_still_does(benchmarks):
    released = read_suite(STORED).values()
    core = {str(case) for case in suite.all_cases(benchmarks) if case.is_core}
    assert len(released) > 30
    assert set(map(str, suite.all_cases(released))) <= core


def test_workers_have_calls_and_no_operators(benchmarks):
    names = {b.name for b in benchmarks}
    for kind in ("Single", "Transformed", "Serial", "Parallel", "MultiThreaded"):
        for series in ("overhead", "calls", "first_use", "kept", "peak_memory"):
            assert f"envs.{kind}.track_rollout_{series}" in names
        assert (f"envs.{kind}.track_rollout_operators" in names) == (kind != "Parallel")
    assert "collectors.MultiSync.track_collect_calls" in names


def test_the_shipped_map_has_every_case(benchmarks, tmp_path):
    shipped = ReachMap(tmp_path / "none")
    cases = mappable(suite.comparable_cases(benchmarks))
    assert [str(case) for case in cases if not shipped.get(case)] == []
