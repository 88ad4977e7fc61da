"""The rules that match a version of TorchRL with a tensordict."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.store.wheels import Tensordict, TensordictCommit, Wheel, date_of
from torchrl_asv.versions.index import Index

NEIGHBOURS_A_SIDE = 2
# A torchrl commit may need a tensordict commit that landed some hours and commits later.
NEARBY_COMMITS = (0, 1, -1, 4, -4, 16)
# The other way round, TorchRL may take weeks to follow a change in tensordict.
NEARBY_DAYS = (0, 1, -1, 4, -4, 16, -16, 64, -64)
DAY_SECONDS = 86_400
# After this long with no nightly, a release may stand in for one.
HOLE_SECONDS = 7 * DAY_SECONDS

# The matches of the nearest commits that have one, before and after a commit.
Bounds = tuple[Tensordict | None, Tensordict | None]


def published_tensordicts(index: Index) -> list[Wheel]:
    """Returns the releases and nightlies, oldest upload first."""
    wheels = [*index.wheels("tensordict"), *index.wheels("tensordict-nightly")]
    return sorted(wheels, key=lambda wheel: wheel.uploaded)


def along_main(published: Sequence[Wheel]) -> list[Wheel]:
    """Returns the nightlies, and the releases in their holes. Any other may lack their changes."""
    line, last_nightly, newest = [], -HOLE_SECONDS, Version("0")
    final_nightly = max((wheel.uploaded for wheel in published if wheel.is_nightly), default=0)
    series_began: dict[tuple[int, ...], int] = {}
    for wheel in published:
        if wheel.is_nightly:
            line.append(wheel)
            last_nightly = wheel.uploaded
            continue
        version = Version(wheel.version)
        began = series_began.setdefault(version.release[:2], wheel.uploaded)
        # Once the nightlies have ended, the newest series is all there is.
        is_current = version > newest and (began > last_nightly or last_nightly == final_nightly)
        if is_current and wheel.uploaded - last_nightly >= HOLE_SECONDS:
            line.append(wheel)
        newest = max(newest, version)
    return line


def match_early_release(published: int, releases: Sequence[Wheel]) -> Wheel:
    """Returns the release of the same day, else the next. Early bounds say too little."""
    return next(wheel for wheel in releases if wheel.uploaded > published - DAY_SECONDS)


def match_release(published: int, bound: SpecifierSet, releases: Sequence[Wheel]) -> Wheel:
    """Returns the newest allowed release that existed at the time, else the oldest allowed one."""
    allowed = sorted((w for w in releases if w.version in bound), key=lambda w: Version(w.version))
    if not allowed:
        raise BuildError(f"no published tensordict satisfies tensordict{bound}", may_pass=True)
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


def match_commit(date: int, commits: Sequence[TensordictCommit]) -> list[TensordictCommit]:
    """Returns the last commit up to a date (else the first), then some near it."""
    at = max(0, bisect_right(commits, date, key=date_of) - 1)
    return [commits[at + step] for step in NEARBY_COMMITS if 0 <= at + step < len(commits)]


def around(date: int, dates: Mapping[str, int]) -> list[str]:
    """Returns the commit nearest to a date, and then those of days ever further from it."""
    days = (date + offset * DAY_SECONDS for offset in NEARBY_DAYS)
    return list(dict.fromkeys(min(dates, key=lambda c: abs(dates[c] - day)) for day in days))


def bounds_along(line: Sequence[str], stored: Mapping[str, Tensordict]) -> dict[str, Bounds]:
    """Returns, for each commit of a line, the matches that its own must lie between."""

    def nearest_before(commits: Sequence[str]) -> dict[str, Tensordict | None]:
        found: dict[str, Tensordict | None] = {}
        last = None
        for commit in commits:
            found[commit], last = last, stored.get(commit, last)
        return found

    earlier, later = nearest_before(line), nearest_before(line[::-1])
    return {commit: (earlier[commit], later[commit]) for commit in line}


def is_within(match: Tensordict, bounds: Bounds) -> bool:
    low, high = (date_of(bound or match) for bound in bounds)
    return low <= date_of(match) <= high


def out_of_order(line: Sequence[str], stored: Mapping[str, Tensordict]) -> set[str]:
    """Returns the fewest commits of a line without whose matches the rest never go backwards."""
    matched = [commit for commit in line if commit in stored]
    # By length: the last commit of the run in order that ends on the oldest tensordict.
    ends: list[str] = []
    previous: dict[str, str | None] = {}
    for commit in matched:
        length = bisect_right(ends, date_of(stored[commit]), key=lambda c: date_of(stored[c]))
        previous[commit] = ends[length - 1] if length else None
        ends[length : length + 1] = [commit]
    rest, kept = set(matched), ends[-1] if ends else None
    while kept:
        rest.remove(kept)
        kept = previous[kept]
    return rest


def parse_override(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        raise UserError(
            f"TENSORDICT_VERSION={text!r} is not a version. "
            "Give a release such as 0.14.3 or a nightly such as 2026.9.1, or unset it."
        ) from None


def find_published(text: str, index: Index) -> Wheel | None:
    version = Version(text)
    # Releases come first, because one nightly is numbered like a release.
    wheels = (w for project in ("tensordict", "tensordict-nightly") for w in index.wheels(project))
    return next((wheel for wheel in wheels if Version(wheel.version) == version), None)


def find_override(version: str, index: Index) -> Wheel:
    if wheel := find_published(version, index):
        return wheel
    raise UserError(
        f"TENSORDICT_VERSION={version} is neither a release nor a nightly of tensordict for this "
        "Python. `pip index versions tensordict` lists the releases."
    )
