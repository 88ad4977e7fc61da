"""The suite on old releases, and counts that repeat on any."""

import pytest
from packaging.version import Version
from suite_runs import run_once, take

from torchrl_asv import suite
from torchrl_asv.measure.hosts import Hosts

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def kinds(benchmarks):
    return suite.select(suite.comparable_cases(benchmarks), [suite.ONE_OF_EACH_KIND])


@pytest.mark.parametrize("tag", [pytest.param("v0.0.5", marks=slow), "v0.2.0", "v0.4.0"])
def test_every_kind_runs_on_the_releases_that_need_shims(hosts, release, kinds, tag):
    ran = run_once(hosts, release(tag), kinds)
    assert ran.problems == {}
    assert [values["time"] > 0 for values in ran.values.values()] == [True] * 8


def test_a_class_skips_before_its_first_release_and_says_why(hosts, release, benchmarks):
    later = [b for b in suite.workload_methods(benchmarks) if Version(b.since) > Version("0.2")]
    cases = [suite.cases_of(benchmark)[0] for benchmark in later]
    reasons = run_once(hosts, release("v0.2.0"), cases).problems
    assert len(reasons) >= 5
    assert {case: why for case, why in reasons.items() if not why.startswith("skipped:")} == {}


@pytest.mark.parametrize(("tag", "tensordict"), [("v0.0.1rc0", None), ("v0.0.4a0", "0.0.2a0")])
def test_the_releases_of_2022_run_all_that_they_have(hosts, release, kinds, tag, tensordict):
    build = release(tag)
    assert build.spec.tensordict_version == tensordict
    ran = run_once(hosts, build, kinds)
    assert set(ran.problems.values()) <= {
        f"skipped: this TorchRL has no {n}" for n in ("StepCounter", "MultiThreadedEnv")
    }
    assert len(ran.values) >= 6


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        # Its type checks depend on addresses, which the forks of one interpreter share.
        ("v0.7.1", "envs.Transformed.time_rollout"),
        ("main", "collectors.Single.time_collect"),
        pytest.param("main", "envs.Transformed.time_rollout", marks=slow),
        pytest.param("v0.2.0", "envs.Transformed.time_rollout", marks=slow),
        pytest.param("v0.2.0", "collectors.Single.time_collect", marks=slow),
    ],
)
def test_counts_repeat_exactly_in_a_warm_and_a_fresh_process(hosts, release, kinds, tag, name):
    (case,) = (case for case in kinds if case.name == name)
    build, cold = release(tag), Hosts(hosts.stack, warm=False)
    try:
        warm, fresh = (take(h, build, case, ["calls", "operators"]) for h in (hosts, cold))
    finally:
        cold.close()
    del warm["first_use"], fresh["first_use"]
    assert warm == fresh
    assert min(warm.values()) > 1
