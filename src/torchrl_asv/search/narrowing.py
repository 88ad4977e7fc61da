"""Searches among tensordict's releases, and its nightlies or commits, under one torchrl."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from torchrl_asv.search.evidence import Confirmer, Side
from torchrl_asv.search.line_search import Search
from torchrl_asv.store.finding import TensordictStep
from torchrl_asv.store.wheels import Tensordict, TensordictCommit, Wheel, date_of


def narrow(
    confirm: Confirmer,
    base: Side,
    head: Side,
    size: float,
    scatter: float,
    published: Sequence[Tensordict],
) -> TensordictStep | None:
    """Returns the two tensordicts around a change, searching releases and then the main branch."""
    assert base.tensordict and head.tensordict
    gaps = [(base.tensordict, head.tensordict, False)]
    for between in (_releases_between, _along_main):
        before, after, _ = gaps[-1]
        line = [before, *between(before, after, published), after]
        search = Search(confirm, [replace(base, tensordict=tensordict) for tensordict in line])
        start, end = search.main_part(size, scatter)
        gaps.append((line[start], line[end], between is _along_main and end - start < 2))
    # Where the narrowest is not confirmed, the change is spread over several versions.
    for before, after, are_neighbours in reversed(gaps):
        finding = confirm(replace(base, tensordict=before), replace(base, tensordict=after))
        if finding.has_changed and finding.log_ratio * size > 0:
            step = TensordictStep(
                before=before.version,
                after=after.version,
                adjacent=are_neighbours and not _releases_between(before, after, published),
                **finding.model_dump(include={"ratio", "low", "high", "verdict", "pairs"}),
            )
            if isinstance(before, TensordictCommit) and isinstance(after, TensordictCommit):
                return step.replace(before_commit=before.commit, commit=after.commit)
            return step
    return None


def furthest(
    confirm: Confirmer, side: Side, towards: Tensordict, published: Sequence[Tensordict]
) -> Side:
    """Returns the same torchrl, with the tensordict nearest to `towards` that it runs with."""
    assert side.tensordict
    line = [side.tensordict, *_along_main(side.tensordict, towards, published), towards]
    sides = [replace(side, tensordict=tensordict) for tensordict in line]
    ends = Search(confirm, sides).usable_ends()
    return sides[ends[1]] if ends else side


def _releases_between(
    one: Tensordict, other: Tensordict, published: Sequence[Tensordict]
) -> list[Tensordict]:
    if not (_is_release(one) and _is_release(other)):
        return []
    low, high = sorted(Version(release.version) for release in (one, other))
    between = (t for t in published if _is_release(t) and low < Version(t.version) < high)
    return sorted(between, key=lambda t: Version(t.version), reverse=Version(one.version) == high)


def _along_main(
    one: Tensordict, other: Tensordict, published: Sequence[Tensordict]
) -> list[Tensordict]:
    older, newer = sorted((one, other), key=date_of)
    since = date_of(older)
    if _is_release(older) and _is_release(newer) and _series(older) < _series(newer):
        # A patch lacks what the main branch has gained since its series began.
        series = (t for t in published if _is_release(t) and _series(t) == _series(older))
        since = min(map(date_of, series), default=since)
    main = [tensordict for tensordict in published if not _is_release(tensordict)]
    start = bisect_right(main, since, key=date_of)
    if _is_release(older) and start and isinstance(main[start - 1], TensordictCommit):
        # The commit that the release was cut from, so that the one after it can be named.
        start -= 1
    between = main[start : bisect_left(main, date_of(newer), key=date_of)]
    return between if one == older else between[::-1]


def _is_release(tensordict: Tensordict) -> bool:
    return isinstance(tensordict, Wheel) and not tensordict.is_nightly


def _series(release: Tensordict) -> tuple[int, ...]:
    return Version(release.version).release[:2]
