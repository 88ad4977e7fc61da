"""Searches among the published tensordicts, under one torchrl."""

import math
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from torchrl_asv.measure.culprit import TensordictChange
from torchrl_asv.search.evidence import Judge, Side
from torchrl_asv.search.line_search import Search
from torchrl_asv.store.wheels import Wheel


def narrow(
    judge: Judge, base: Side, head: Side, size: float, scatter: float, published: Sequence[Wheel]
) -> TensordictChange | None:
    """Returns the two tensordicts around a change, searching releases and then nightlies."""
    assert base.tensordict and head.tensordict
    gaps = [(base.tensordict, head.tensordict, False)]
    for between in (_releases_between, _nightlies_between):
        before, after, _ = gaps[-1]
        wheels = [before, *between(before, after, published), after]
        search = Search(judge, [replace(base, tensordict=wheel) for wheel in wheels])
        start, end = search.main_part(size, scatter)
        gaps.append((wheels[start], wheels[end], between is _nightlies_between and end - start < 2))
    # Where the narrowest is not confirmed, the change is spread over several versions.
    for before, after, are_neighbours in reversed(gaps):
        outcome = judge(replace(base, tensordict=before), replace(base, tensordict=after))
        if outcome.estimate and outcome.has_changed and math.log(outcome.estimate.ratio) * size > 0:
            is_adjacent = are_neighbours and not _releases_between(before, after, published)
            return TensordictChange(before.version, after.version, outcome, is_adjacent)
    return None


def furthest(judge: Judge, side: Side, towards: Wheel, published: Sequence[Wheel]) -> Side:
    """Returns the same torchrl, with the tensordict nearest to `towards` that it runs with."""
    assert side.tensordict
    wheels = [side.tensordict, *_nightlies_between(side.tensordict, towards, published), towards]
    sides = [replace(side, tensordict=wheel) for wheel in wheels]
    ends = Search(judge, sides).usable_ends()
    return sides[ends[1]] if ends else side


def _releases_between(one: Wheel, other: Wheel, published: Sequence[Wheel]) -> list[Wheel]:
    if one.is_nightly or other.is_nightly:
        return []
    low, high = sorted(Version(wheel.version) for wheel in (one, other))
    between = (w for w in published if not w.is_nightly and low < Version(w.version) < high)
    return sorted(between, key=lambda w: Version(w.version), reverse=Version(one.version) == high)


def _nightlies_between(one: Wheel, other: Wheel, published: Sequence[Wheel]) -> list[Wheel]:
    older, newer = sorted((one, other), key=lambda wheel: wheel.uploaded)
    since = older.uploaded
    if not (older.is_nightly or newer.is_nightly) and _series(older) < _series(newer):
        # A patch lacks what the nightlies have gained since its series began.
        series = (w for w in published if not w.is_nightly and _series(w) == _series(older))
        since = min((wheel.uploaded for wheel in series), default=since)
    between = [w for w in published if w.is_nightly and since < w.uploaded < newer.uploaded]
    return between if one == older else between[::-1]


def _series(release: Wheel) -> tuple[int, ...]:
    return Version(release.version).release[:2]
