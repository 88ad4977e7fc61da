"""Each cost that a typical burst doesn't show, planted in real TorchRL."""

import pytest
from helpers import append, git, prepared

from torchrl_asv import suite
from torchrl_asv.measure.counts import count
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.measure.statistics import MIN_PAIRS
from torchrl_asv.report import explanation
from torchrl_asv.versions.sources import FolderSource

CASES = [r"envs.(Single|Parallel).time_rollout\(.CartPole-v1., (2, )?.cpu"]
PLANTS = """

import itertools, time

_calls, _seen = itertools.count(1), []


def _planted_step(self, tensordict, _step=GymLikeEnv._step):
    if (call := next(_calls)) == 1:
        time.sleep(1)
        _seen.append(b"x" * 300_000_000)
    elif call % 250 == 0:
        time.sleep(0.8)
    _seen.append(torch.zeros(1000))
    return _step(self, tensordict)


GymLikeEnv._step = _planted_step
"""


@pytest.fixture(scope="module")
def findings(open_resolver, repo, hosts, benchmarks, tmp_path_factory):
    """By class. `Parallel` runs the plants only in its workers."""
    git(repo.path, "clone", "--no-checkout", ".", tree := tmp_path_factory.mktemp("plants"))
    git(tree, "checkout", "--detach", repo.mended)
    append(tree / "torchrl/envs/gym_like.py", PLANTS)
    resolver = open_resolver(repo.path)
    base, head = prepared(resolver, repo.mended), prepared(resolver, FolderSource.read(tree))

    def sample(case, number):
        # Ten bursts bring a worker to its stall.
        taken = Pair(hosts, {"base": base, "head": head}, 120, number).sample(case, 0, least=10)
        return Sample.of(case, taken)

    cases = suite.select(suite.comparable_cases(benchmarks), CASES)
    trials = {case.name.split(".")[1]: Trial(case, case.threshold) for case in cases}
    list(run_pairs(list(trials.values()), sample, MIN_PAIRS, hosts.lanes.run_all))
    return {name: trial.finding() for name, trial in trials.items()}


@pytest.fixture(params=["Single", "Parallel"])
def finding(request, findings):
    return findings[request.param]


def test_a_stall_in_few_of_the_bursts_counts(finding):
    assert finding.ratio == pytest.approx(finding.head_value / finding.base_value)
    assert finding.head_value - finding.base_value > 0.8 / 250 / 30
    assert finding.work >= 250


def test_a_slow_first_call_is_no_pass(finding):
    first_use = finding.measures["first_use"]
    assert first_use.head - first_use.base > 0.5
    assert "first_use" in finding.open_measures or first_use.verdict == "slower"


def test_a_leak_is_named_with_what_holds_it(finding):
    kept, tensors = finding.measures["kept"], finding.measures["kept_tensors"]
    assert (kept.verdict, tensors.verdict) == ("slower", "slower")
    assert (kept.base, tensors.base, tensors.head) == (0, 0, pytest.approx(4000, rel=0.05))
    assert "Tensor in a list, torchrl.envs.gym_like._seen" in explanation.why(finding)


def test_memory_that_is_taken_once_raises_the_peak(finding):
    peak = finding.measures["peak_memory"]
    assert peak.verdict == "slower"
    assert peak.head - peak.base > 250e6


def test_workers_that_run_no_torchrl_have_no_count(hosts, release, benchmarks):
    cases = suite.select(suite.comparable_cases(benchmarks), ["baselines.*Async.*CartPole"])
    pair = Pair(hosts, dict.fromkeys(("base", "head"), release("v0.15.0")), 120)
    assert count(pair, cases[0]).calls is None


def test_a_trace_tells_a_setter_from_its_getter(hosts, release, benchmarks):
    case = suite.select(suite.comparable_cases(benchmarks), CASES)[-1]
    pair = Pair(hosts, {"head": release("v0.15.0")}, 120)
    weights = pair.ask(case, {"do": "trace"}, traced=True)["head"]["weights"]
    getter = "torchrl/envs/common.py:EnvBase.batch_size"
    assert any(weights[getter])
    assert not any(weights[f"{getter}.setter"])


def test_a_buffers_sides_share_a_core_though_its_lock_starts_a_process(hosts, release, benchmarks):
    (case,) = suite.select(suite.comparable_cases(benchmarks), [r"Buffer.time_add\(.tensor"])
    Pair(hosts, {"head": release("v0.15.0")}, 120).sample(case, 0, takes_end=False)
    assert case.work not in hosts.lanes.whole
