"""Every benchmark, on real TorchRL."""

import json

import pytest

from torchrl_asv import suite
from torchrl_asv.processes.host import JobError

# The only reasons for a skip that lie with the machine, and not with TorchRL.
MACHINE_LIMITS = ("no GPU", "a core on", "of memory")


def run_once(stack, build, cases):
    """Set each case up, which runs and verifies its warm-up bursts. Returns what didn't run."""
    problems = {}
    with stack.host(build.path) as host:
        for case in cases:
            try:
                with host.start(stack.job("serve"), case_id=case.id) as job:
                    skipped = job.receive(600)["skipped"]
                    if skipped is None:
                        assert job.ask({"do": "sample", "bursts": 1}, 600)["value"] > 0
                        job.ask({"do": "close"}, 600)
                    elif not any(limit in skipped for limit in MACHINE_LIMITS):
                        problems[str(case)] = f"skipped: {skipped}"
            except JobError as error:
                problems[str(case)] = error.output
    return problems


def track(stack, host, case, folder):
    args = {"case_id": case.id, "settings": "{}", "profile": "None", "cwd": str(folder)}
    return json.loads(host.run(stack.job("run"), 600, **args)["result"])


def test_every_timing_runs_on_the_newest_release(stack, release, benchmarks):
    assert run_once(stack, release("main"), suite.comparable_cases(benchmarks)) == {}


@pytest.mark.parametrize("tag", ["v0.2.0", "v0.4.0"])
def test_every_kind_runs_on_the_releases_that_need_shims(stack, release, benchmarks, tag):
    cases = suite.select(suite.comparable_cases(benchmarks), [suite.ONE_OF_EACH_KIND])
    assert len(cases) == 8
    assert run_once(stack, release(tag), cases) == {}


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


def test_every_derived_series_gives_a_number(stack, release, benchmarks, tmp_path):
    build = release("main")
    with stack.host(build.path) as host:
        for benchmark in (b for b in benchmarks if "series" in b):
            value = track(stack, host, suite.cases_of(benchmark)[0], tmp_path)
            if benchmark["series"] == "overhead":
                assert len(value["samples"]) == 10
                assert min(value["samples"]) > 0
            else:
                assert value >= (benchmark["series"] == "calls"), benchmark["name"]


def test_only_in_process_workloads_have_counts(benchmarks):
    names = {b["name"] for b in benchmarks}
    for kind in ("Single", "Transformed", "Serial", "Parallel", "MultiThreaded"):
        assert f"envs.{kind}.track_rollout_overhead" in names
        for count in ("calls", "operators"):
            assert (f"envs.{kind}.track_rollout_{count}" in names) == (kind != "Parallel")
    assert not any(name.startswith("collectors.Multi") and ".track_" in name for name in names)


def test_a_twin_has_the_same_parameters(benchmarks):
    pattern = r"MultiSync.time_collect\('cheetah-run', 4, 'mlp', 'cpu'"
    (case,) = suite.select(suite.comparable_cases(benchmarks), [pattern])
    assert str(case.twin) == "collectors.Single.time_collect('cheetah-run', 'mlp', 'cpu')"
