"""Finds where paired times move to a new plateau, given each one's standard error."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from torchrl_asv.asv_bridge.step_detection import fit_levels

# Low, so that the fit proposes too many plateaus. Those that don't differ are joined.
PENALTY = 2
# In standard errors. A site holds some hundred series with some hundred places for a change each.
SIGNIFICANCE = 4.5
# Enough for backfill to measure more commits there, which settles it.
LEAD = 1.5
# One point that leaves its neighbours' level and returns is most often a disturbed run.
LONE_POINT_FACTOR = 1.5
# A point belongs to one side of a change once that is this many times likelier than the other.
CLEAR_ODDS = 100
# From this many points on, the scatter of neighbours is a check on their stated errors.
FEW_POINTS = 8


class Plateau(NamedTuple):
    """A run of places with about the same value."""

    places: tuple[int, ...]
    # The outermost that are surely on it. One that fits a neighbour too must not be blamed.
    first: int
    last: int
    # The logarithm of its value, and how far that may be off.
    log: float
    margin: float


class _Level(NamedTuple):
    value: float
    error: float


def plateaus_of(
    by_place: dict[int, float], errors: Sequence[float], least: float, significance: float
) -> list[Plateau]:
    """Returns the plateaus of some logarithms. Neighbours lie more than `least` apart."""
    places, logs = tuple(by_place), list(by_place.values())
    if len(logs) >= FEW_POINTS:
        # For normal noise, the median difference between neighbours is 0.95 deviations.
        scatter = statistics.median(abs(b - a) for a, b in pairwise(logs)) / 0.95
        errors = [max(error, scatter) for error in errors]

    def level(start: int, end: int) -> _Level:
        weights = [error**-2 for error in errors[start:end]]
        factor = LONE_POINT_FACTOR if 0 < start == end - 1 < len(logs) - 1 else 1
        return _Level(statistics.fmean(logs[start:end], weights), factor * sum(weights) ** -0.5)

    def strength(before: _Level, after: _Level) -> float:
        size = abs(after.value - before.value)
        return min(size / least, size / math.hypot(before.error, after.error) / significance)

    cuts = [0, *fit_levels(logs, [1 / error for error in errors], PENALTY)]
    levels = [level(*span) for span in pairwise(cuts)]
    while len(levels) > 1:
        weakest, at = min((strength(*two), i) for i, two in enumerate(pairwise(levels)))
        if weakest > 1:
            break
        del cuts[at + 1]
        levels[at : at + 2] = [level(cuts[at], cuts[at + 1])]

    firsts, lasts = [places[0]], []
    for at, (old, new) in enumerate(pairwise(levels)):
        span = range(cuts[at], cuts[at + 2])
        earliest, latest = _possible_places(span, logs, errors, old.value, new.value)
        lasts.append(places[earliest - 1])
        firsts.append(places[latest])
    parts = zip(pairwise(cuts), firsts, [*lasts, places[-1]], levels, strict=True)
    return [
        Plateau(places[start:end], first, last, value, significance * error)
        for (start, end), first, last, (value, error) in parts
    ]


def _possible_places(
    span: range, logs: Sequence[float], errors: Sequence[float], old: float, new: float
) -> tuple[int, int]:
    """Returns the earliest and the latest point that may be the first on the new level."""
    misfits, total = {}, 0.0
    for first in span[1:]:
        x, error = logs[first - 1], errors[first - 1]
        total += ((x - old) ** 2 - (x - new) ** 2) / (2 * error**2)
        misfits[first] = total
    best = min(misfits.values())
    possible = [first for first in misfits if misfits[first] - best < math.log(CLEAR_ODDS)]
    return possible[0], possible[-1]
