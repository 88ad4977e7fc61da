"""A git history made from a published wheel, with changes of a known size."""

from pathlib import Path

from experiments.common import commit_all, kept, start_history
from torchrl_asv.build.builds import Build

SINGLE_SLOWDOWN, PARALLEL_SLOWDOWN = 0.05, 0.15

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


def planted_history() -> Path:
    """Tags: `base`; `identical`, which adds a comment; `planted` and `doubled`, which only wait."""
    additions = {
        "base": "",
        "identical": "# No change.\n",
        "planted": waiting(SINGLE_SLOWDOWN, PARALLEL_SLOWDOWN),
        "doubled": waiting(1, 1),
    }
    return history_of("waiting", additions)


def history_of(name: str, additions: dict[str, str]) -> Path:
    """Returns a history with a commit for each tag, which is the release with that code added."""

    def make(path: Path, release: Build) -> None:
        start_history(path, release)
        original = (module := path / "torchrl/envs/common.py").read_text()
        for tag, addition in additions.items():
            module.write_text(original + addition)
            commit_all(path, tag, release.spec.torchrl.date, tag)

    return kept(name, make)
