"""What backfill measures next. It follows from what is stored, so any run resumes the last.

The order leaves a useful graph whenever it stops: the ends and releases, an even grid, the gaps
that differ, the times beside each change in a count, more builds around a slight move in time,
and, with a budget, the widest gaps. Neighbouring shards both measure the commit where they meet,
so that no change falls between them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from torchrl_asv.judge.series import Gap, Series, watched
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.search.bisection import next_probe
from torchrl_asv.suite import Case

MIN_GRID_GAPS = 12

# A lead in paired times gets this many more builds on each side of it, at the most.
MOST_BUILDS_A_SIDE = 16

Reason = Literal[
    "end",
    "release",
    "grid",
    "count",
    "differing gap",
    "failed end",
    "change",
    "lead",
    "widest gap",
    "retry",
]


class Shard(NamedTuple):
    """One of several parts of a range, numbered from 1."""

    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


WHOLE = Shard(1, 1)
MAX_SHARDS = 4096


@dataclass(frozen=True)
class Move:
    """One build to measure, with the reason and the cases."""

    # Of a stretch in the timeline.
    index: int
    reason: Reason
    cases: tuple[Case, ...]


def grid(commits: int, shard: Shard) -> list[int]:
    """Returns a shard's evenly spaced positions. Its first and last are its neighbours' too."""
    spacing = 2 ** int(math.log2(max(1, (commits - 1) / max(MIN_GRID_GAPS, shard.total))))
    positions = [*range(0, commits - 1, spacing), commits - 1]
    gaps = len(positions) - 1
    first, last = (-(-gaps * number // shard.total) for number in (shard.number - 1, shard.number))
    return positions[first : last + 1] if first < last or shard.number == 1 else []


def shards_with_work(commits: int, total: int) -> list[Shard]:
    shards = (Shard(number, total) for number in range(1, total + 1))
    return [shard for shard in shards if grid(commits, shard)]


class Plan:
    def __init__(
        self,
        timeline: Timeline,
        releases: Collection[str],
        shard: Shard = WHOLE,
        every_commit: bool = False,
    ) -> None:
        positions = grid(len(timeline.commits), shard)
        # The part of the line that is this shard's.
        self.positions = range(positions[0], positions[-1] + 1) if positions else range(0)
        tagged = [p for p in self.positions if timeline.commits[p] in releases]
        stages: dict[Reason, list[int]] = {
            "end": positions[-1:] + positions[:1],
            "release": _halving(tagged),
            "grid": _halving(positions),
        }
        self._coarse: dict[int, Reason] = {}
        for reason, stage in stages.items():
            for position in stage:
                self._coarse.setdefault(timeline.index_at(position), reason)
        self._first, self._last = min(self._coarse, default=0), max(self._coarse, default=-1)
        # In order, since neighbours share the most bytecode.
        every = range(self._last, self._first - 1, -1) if every_commit else ()
        self._counted = (
            [*self._coarse, *(i for i in every if i not in self._coarse)] if every else []
        )

    def next_move(self, known: Sequence[Series], fill: bool) -> Move | None:
        """Returns what to measure next. With `fill`, the widest gaps follow the differences."""
        if moves := self.coarse_moves(known):
            return moves[0]
        if gaps := self.open_gaps(known):
            # Exact evidence first, and the largest change first.
            _, first, probe = max(gaps, key=lambda g: (g[0].is_count, abs(g[1].log_ratio)))
            works = {case.work for case, gap, _ in gaps if gap.start < probe < gap.end}
            reason: Reason = "differing gap" if first.log_ratio else "failed end"
            return _move(probe, reason, [s for s in known if s.case.work in works])
        if moves := self._moves_at_changes(known) or self._moves_at_leads(known):
            return moves[0]
        return self._widest_gap(known) if fill else None

    def coarse_moves(self, known: Sequence[Series]) -> list[Move]:
        """Returns the moves that owe nothing to the numbers: every build's counts, and the grid."""
        counts, others = _counts(known), known
        if self._counted:
            others = [series for series in known if not series.case.is_count]
        moves = [_move(index, self._coarse.get(index, "count"), counts) for index in self._counted]
        moves += [_move(index, reason, others) for index, reason in self._coarse.items()]
        return [move for move in moves if move.cases]

    def open_gaps(self, known: Sequence[Series]) -> list[tuple[Case, Gap, int]]:
        """Returns the gaps that can be narrowed, each with the place to look."""
        found = [
            (series.case, Gap(start, end), (start + end) // 2)
            for series in watched(known)
            for start, end in self._beside_failed_ends(series)
            if end - start > 1
        ]
        for series, gap in self.differing_gaps(known, leads=True):
            # What was tried inside a gap gave no number, or one that fits either side.
            if (probe := next_probe(gap.start, gap.end, series.values)) is not None:
                found.append((series.case, gap, probe))
        return found

    def differing_gaps(
        self, known: Sequence[Series], leads: bool = False
    ) -> list[tuple[Series, Gap]]:
        return [
            (series, gap)
            for series in watched(known)
            for gap in series.differing_gaps(leads=leads)
            if gap.start < self._last and gap.end > self._first
        ]

    def moves_left(self, known: Sequence[Series]) -> int:
        """Returns the least number of moves to go. Each may show a new difference."""
        coarse = [move.index for move in self.coarse_moves(known)]
        gaps = {(gap.start, gap.end) for _, gap, _ in self.open_gaps(known)}
        settled = [(a, b) for a, b in gaps if not any(a < index < b for index in coarse)]
        later = sum(move.index not in coarse for move in self._moves_at_changes(known))
        later += bool(self._moves_at_leads(known))
        return len(coarse) + sum(int(math.log2(b - a)) for a, b in settled) + later

    def _moves_at_changes(self, known: Sequence[Series]) -> list[Move]:
        """Returns the times that are missing on either side of a change in a count."""
        works = defaultdict(set)
        for series, gap in self.differing_gaps(_counts(known)):
            for index in (gap.start, gap.end):
                works[index].add(series.case.work)
        moves = (
            _move(index, "change", [s for s in known if s.case.work in own])
            for index, own in sorted(works.items())
            if self._first <= index <= self._last
        )
        return [move for move in moves if move.cases]

    def _moves_at_leads(self, known: Sequence[Series]) -> list[Move]:
        """Returns a build beside each lead that is narrowed, and neither confirmed nor gone."""
        moves = []
        for series, lead in self.differing_gaps([s for s in known if s.paired], leads=True):
            changes = series.differing_gaps()
            if any(gap.start < lead.end and lead.start < gap.end for gap in changes):
                continue
            beside = (
                index
                for step in range(MOST_BUILDS_A_SIDE)
                for index in (lead.start - step, lead.end + step)
                if self._first <= index <= self._last and index not in series.values
            )
            own = [other for other in known if other.case.work == series.case.work]
            moves += [_move(index, "lead", own) for index in itertools.islice(beside, 1)]
        return moves

    def _beside_failed_ends(self, series: Series) -> list[tuple[int, int]]:
        """Returns the gaps past the outermost numbers, where a change has only one side."""
        tried = sorted(index for index in series.values if self._first <= index <= self._last)
        known = [index for index in tried if series.values[index] is not None]
        return [(a, b) for a, b in pairwise(tried) if known and (b == known[0] or a == known[-1])]

    def _widest_gap(self, known: Sequence[Series]) -> Move | None:
        tried: dict[int, int] = defaultdict(int)
        for series in known:
            for index in series.values:
                tried[index] += 1
        whole = sorted(
            i for i, n in tried.items() if n == len(known) and self._first <= i <= self._last
        )
        start, end = max(pairwise(whole), key=lambda gap: gap[1] - gap[0], default=(0, 0))
        return _move((start + end) // 2, "widest gap", known) if end - start > 1 else None


def _counts(known: Sequence[Series]) -> list[Series]:
    return [series for series in known if series.case.is_count]


def _move(index: int, reason: Reason, known: Sequence[Series]) -> Move:
    return Move(index, reason, tuple(s.case for s in known if index not in s.values))


def _halving(items: list[int]) -> list[int]:
    """Reorders items so that they cover the list evenly, wherever the order is cut off."""
    return [items[i] for i in sorted(range(len(items)), key=lambda i: -(i & -i or len(items)))]
