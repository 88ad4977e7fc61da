"""Two git histories, made from wheels, with a slowdown planted in tensordict's."""

from pathlib import Path

from experiments.common import commit_all, start_history
from torchrl_asv.build.builds import Build

SLOWER_SET = """

def _planted_work():
    return sum(range(200))


def _planted_set(self, *args, _set=TensorDict.set, **kwargs):
    for _ in range(50):
        _planted_work()
    return _set(self, *args, **kwargs)


TensorDict.set = _planted_set
"""
PLANTED_AT, HOUR = 0.62, 3600


def two_histories(folder: Path, release: Build, commits: int, torchrls: int) -> tuple[Path, Path]:
    """Returns torchrl's and tensordict's repositories. `commits` is the number of tensordict's.

    Both have the tags `first` and `last`, and tensordict's has `planted`.
    """
    for source, count in zip(release.spec.sources, (torchrls, commits), strict=True):
        start_history(path := folder / source.package, release, source.package)
        tags = {0: "first", count - 1: "last"}
        if source.package == "tensordict":
            tags[round(PLANTED_AT * count)] = "planted"
        for number in range(count):
            with (path / source.package / "__init__.py").open("a") as module:
                module.write(SLOWER_SET if tags.get(number) == "planted" else f"# {number}\n")
            date = release.spec.torchrl.date + HOUR * (commits - 1) * number // (count - 1)
            trailer = f"Pull-Request: https://github.com/pytorch/{source.package}/pull/{number}"
            commit_all(path, f"Edit {source.package} {number}\n\n{trailer}", date, tags.get(number))
    return folder / "torchrl", folder / "tensordict"
