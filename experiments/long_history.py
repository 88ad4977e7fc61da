"""A git history of many commits, made from a published wheel, with three planted changes."""

from pathlib import Path

from experiments.common import commit_all, start_history
from torchrl_asv.build.builds import Build

_MODULE = "torchrl/envs/gym_like.py"
_HOOK = """

def _planted_step(self, tensordict, _step=GymLikeEnv._step):
    import time

    start = time.perf_counter()
    for _ in range({calls}):
        _planted_work()
    result = _step(self, tensordict)
    # A share of the step's own time, so that its size is the same on any machine.
    time.sleep({waiting} * (time.perf_counter() - start))
    return result


def _planted_work():
    return sum(range(100))


GymLikeEnv._step = _planted_step
"""
# Each at this share of the history. The commit after the speed-up doesn't import.
PLANTED = {"adds-calls": 0.235, "adds-waiting": 0.565, "speeds-up": 0.805}


def long_history(path: Path, release: Build, commits: int) -> dict[str, int]:
    """Tags `first`, `last` and each planted commit. Returns the position of each change.

    A quarter of the others change only the README, and the rest a comment.
    """
    at = {name: round(share * commits) for name, share in PLANTED.items()}
    start_history(path, release)
    original = (path / _MODULE).read_text()
    tags = {0: "first", commits - 1: "last"} | {position: name for name, position in at.items()}
    for number in range(commits):
        calls = 400 if at["adds-calls"] <= number < at["speeds-up"] else 0
        text = original + _HOOK.format(
            calls=calls, waiting=1 if number >= at["adds-waiting"] else 0
        )
        if number == at["speeds-up"] + 1:
            text += "def broken(:\n"
        if number % 4 == 3 and number not in tags and number - at["speeds-up"] not in (1, 2):
            (path / "README.md").write_text(str(number))
        else:
            (path / _MODULE).write_text(f"{text}# {number}\n")
        message = f"Change {number} (#{1000 + number})"
        commit_all(path, message, release.spec.torchrl.date, tags.get(number))
    return at
