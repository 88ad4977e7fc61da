"""The memory series see what the workers do, and what is left to the garbage collector."""

import shutil

import pytest
from helpers import append, built, git, track

from torchrl_asv import suite
from torchrl_asv.measure.pair import PAIRS_AN_IMPORT
from torchrl_asv.versions.sources import FolderSource

ALLOCATED, LEAKED_A_STEP = 150_000_000, 4000
IN_THE_WORKERS = f"""

def _planted_step(self, tensordict, _step=GymLikeEnv._step, kept=[]):
    import multiprocessing

    if multiprocessing.parent_process():
        kept.append(b"x" * ({LEAKED_A_STEP} if kept else {ALLOCATED}))
    return _step(self, tensordict)


GymLikeEnv._step = _planted_step
"""


@pytest.mark.slow
def test_a_leak_and_an_allocation_in_the_workers_move_the_series(
    open_resolver, repo, hosts, benchmarks, tmp_path
):
    tree = shutil.copytree(repo.path, tmp_path / "tree")
    git(tree, "checkout", "--detach", repo.mended)
    append(tree / "torchrl/envs/gym_like.py", IN_THE_WORKERS)
    resolver = open_resolver(repo.path)
    cases = suite.select(suite.comparable_cases(benchmarks), ["memory.*ParallelEnv"])

    values = []
    for revision in (resolver.history.source(repo.mended), FolderSource.read(tree)):
        build = built(resolver, revision)
        values.append({case.name: track(hosts, build, case) for case in cases})
    clean, planted = values
    added = {name: planted[name] - clean[name] for name in clean}
    assert 0.8 < added["memory.Peak.track_peak"] / (2 * ALLOCATED) < 1.3
    assert 0.5 < added["memory.Growth.track_growth"] / (1000 * LEAKED_A_STEP) < 1.5


def test_cycles_show_the_fault_of_tensordict_0_6(hosts, release, benchmarks):
    cases = suite.select(suite.comparable_cases(benchmarks), ["Cycles.track_operation"])

    def total(tag, number=0):
        build = release(tag)
        return sum(track(hosts, build, case, number) for case in cases)

    # The second hashes strings with another seed.
    assert total("v0.6.0") == total("v0.6.0", PAIRS_AN_IMPORT) > total("v0.7.2")
