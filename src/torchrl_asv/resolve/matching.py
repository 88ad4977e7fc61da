"""The rules that match a version of TorchRL with a published tensordict."""

from bisect import bisect_left
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.history.index import Index
from torchrl_asv.store.wheels import Wheel

NEIGHBOURS_A_SIDE = 2


def published_tensordicts(index: Index) -> list[Wheel]:
    """Returns the releases and nightlies, oldest upload first."""
    wheels = [*index.wheels("tensordict"), *index.wheels("tensordict-nightly")]
    return sorted(wheels, key=lambda wheel: wheel.uploaded)


def match_release(published: int, bound: SpecifierSet, releases: Sequence[Wheel]) -> Wheel:
    """Returns the newest allowed release that existed at the time, else the oldest allowed one."""
    allowed = sorted((w for w in releases if w.version in bound), key=lambda w: Version(w.version))
    if not allowed:
        raise BuildError(f"no published tensordict satisfies tensordict{bound}")
    existing = [wheel for wheel in allowed if wheel.uploaded <= published]
    return existing[-1] if existing else allowed[0]


def match_by_date(date: int, tensordicts: Sequence[Wheel]) -> list[Wheel]:
    """Returns the tensordict published next after a date (else the last), then its neighbours."""
    after = bisect_left(tensordicts, date, key=lambda wheel: wheel.uploaded)
    first = min(after, len(tensordicts) - 1)
    near = range(len(tensordicts))[
        max(0, first - NEIGHBOURS_A_SIDE) : first + NEIGHBOURS_A_SIDE + 1
    ]
    return [tensordicts[i] for i in sorted(near, key=lambda i: (abs(i - first), i < first))]


def parse_override(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        raise UserError(
            f"TENSORDICT_VERSION={text!r} is not a version. "
            "Give a release such as 0.14.3 or a nightly such as 2026.9.1, or unset it."
        ) from None


def find_override(version: str, index: Index) -> Wheel:
    # Releases come first, because one nightly is numbered like a release.
    for project in ("tensordict", "tensordict-nightly"):
        for wheel in index.wheels(project):
            if Version(wheel.version) == Version(version):
                return wheel
    raise UserError(
        f"TENSORDICT_VERSION={version} is neither a release nor a nightly of tensordict for this "
        "Python. `pip index versions tensordict` lists the releases."
    )
