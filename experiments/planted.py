"""A git history made from a published wheel, with changes of a known size."""

from pathlib import Path

from experiments.common import commit_all, kept, start_history
from torchrl_asv.build.builds import Build

# The wait is a share of the rollout's own time, so its size is the same on any machine.
_WAITING = """

def _rollout_then_wait(self, *args, _rollout=EnvBase.rollout, **kwargs):
    import time

    start = time.perf_counter()
    frames = _rollout(self, *args, **kwargs)
    share = {parallel} if type(self).__name__ == "ParallelEnv" else {single}
    time.sleep(share * (time.perf_counter() - start))
    return frames


EnvBase.rollout = _rollout_then_wait
"""


def waiting(single: float, parallel: float) -> str:
    """Returns code that makes rollouts take longer by these shares, and adds no call with them."""
    return _WAITING.format(single=single, parallel=parallel)


# What the plants share. TEST_SIZE gives the size of those that spin.
_SHARED = """

import itertools, multiprocessing, os, time

_calls, _seen, _size = itertools.count(1), [], float(os.environ.get("TEST_SIZE", 0))
_in_worker = multiprocessing.parent_process


def _spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
"""
_WRAPPER = """

def _planted{name}(self, *args, _original={method}, **kwargs):
    {before}
    result = _original(self, *args, **kwargs)
    {after}
    return result


{method} = _planted{name}
"""


def _around(method: str, before: str, after: str = "") -> str:
    return _WRAPPER.format(method=method, name=method.partition(".")[2], before=before, after=after)


_STALL = "next(_calls) % 1000 or time.sleep(0.15)"
_LISTS = "lists = [[] for _ in range(300)]"
_PLANTS = {
    "base": "",
    "identical": "# No change.\n",
    "stall": _around("RewardSum._step", _STALL),
    "first-use": _around("RewardSum._step", "next(_calls) > 1 or time.sleep(2)"),
    "leak": _around("RewardSum._reset", "_seen.append(time.time())")
    + _around("RewardSum._step", "-1.0 in _seen"),
    "worker-stall": _around("GymLikeEnv._step", f"_in_worker() and ({_STALL})"),
    "no-garbage": _around("RewardSum._step", f"{_LISTS}; lists.append(None)"),
    "garbage": _around("RewardSum._step", f"{_LISTS}; lists.append(lists)"),
    "spin": _around(
        "EnvBase.rollout",
        "start = time.thread_time()",
        "_spin(_size * (time.thread_time() - start))",
    ),
    "no-worker-spin": _around("GymLikeEnv._step", "_in_worker() and _spin(0)"),
    "worker-spin": _around("GymLikeEnv._step", "_in_worker() and _spin(_size)"),
}


def planted_history() -> Path:
    """Returns a history with a tag for each plant."""
    additions = {tag: _SHARED + plant for tag, plant in _PLANTS.items()}
    return history_of("plants", additions, "torchrl/envs/__init__.py")


def history_of(name: str, additions: dict[str, str], file: str = "torchrl/envs/common.py") -> Path:
    """Returns a history with a commit for each tag, which is the release with that code added."""

    def make(path: Path, release: Build) -> None:
        start_history(path, release)
        original = (module := path / file).read_text()
        for tag, addition in additions.items():
            module.write_text(original + addition)
            commit_all(path, tag, release.spec.torchrl.date, tag)

    return kept(name, make)
