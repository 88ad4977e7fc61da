"""The changes of the changes page, as jumps on asv's graphs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.report.site.changes import (
    PlacedFinding,
    confirmed,
    is_same_torchrl,
    move_between,
    open_changes,
)
from torchrl_asv.store.findings import Check, Finding
from torchrl_asv.versions.places import Place


class Jump(NamedTuple):
    before: str
    commit: str
    old: float
    new: float


def jumps(
    archive: Archive, setup: Setup, confirmed: list[PlacedFinding], checks: Sequence[Check] = ()
) -> dict[tuple[str | None, int], list[Jump]]:
    """Returns, by branch and case, the rule's changes and the confirmed ones that it can't see."""
    spans: dict[tuple[str | None, int], list[tuple[Place, Place, float]]] = defaultdict(list)
    for series, line, gap in open_changes(archive, setup, checks):
        before, after = line[gap.start], line[gap.end]
        own = spans[after.branch, archive.numbers[series.case.name, series.case.params]]
        # Those on the branch come first, and say more than one between two releases.
        if not any(
            before.rank < other.rank <= after.rank
            for _, other, _ in own
            if after.rank % 1 or before.rank % 1
        ):
            own.append((before, after, gap.log_ratio))
    machines = {(other.machine, case) for other in archive.setups.values() for case in other.values}
    for change in confirmed:
        # A machine that has only run blame has no graph of its own to show the change in.
        is_its_own = (
            change.machine == setup.machine or (change.machine, change.case) not in machines
        )
        if change.case in setup.values and is_its_own:
            own = spans[change.branch, change.case]
            for before, after in _stored_around(archive, setup, change):
                if not any(a.rank < after.rank and before.rank < b.rank for a, b, _ in own):
                    own.append((before, after, math.log(change.ratio)))
    return {key: [_jump(setup.values[key[1]], *span) for span in own] for key, own in spans.items()}


def tensordict_notes(
    archive: Archive, findings: list[Finding], checks: Sequence[Check] = ()
) -> dict[str, str]:
    """Returns, by commit, what to say beside a jump there that tensordict has made, or may have.

    asv's rows of all cases share a note, so it clears a project only if every jump does.
    """
    placed = confirmed(archive, findings)
    suspects: dict[str, set[str]] = defaultdict(set)
    moves = {}
    for setup in archive.setups.values():
        for (_, case), own in jumps(archive, setup, placed, checks).items():
            for jump in own:
                before, after = map(archive.places.place, jump[:2])
                # A timing's verdict holds for its counts too.
                work = archive.cases[case].work
                here = (c for c in placed if (c.before, c.commit) == jump[:2])
                same = (
                    c for c in here if c.case is not None and archive.cases[c.case].work == work
                )
                projects: set[str] = {change.project for change in same} or {"both"}
                if move := move_between(setup, before, after):
                    moves[jump.commit] = move
                if not move or is_same_torchrl(before, after):
                    projects = {"tensordict" if move else "torchrl"}
                suspects[jump.commit] |= projects
    return {
        commit: f"not torchrl, but {move}" if suspects[commit] == {"tensordict"} else f"or {move}"
        for commit, move in moves.items()
        if suspects[commit] != {"torchrl"}
    }


def _jump(values: dict[str, float], before: Place, after: Place, log_ratio: float) -> Jump:
    old = values[before.commit] or values[after.commit] / math.exp(log_ratio)
    return Jump(before.commit, after.commit, old, old * math.exp(log_ratio))


def _stored_around(
    archive: Archive, setup: Setup, change: PlacedFinding
) -> Iterator[tuple[Place, Place]]:
    """Yields the nearest commits with a number on each side of a change, if there are any."""
    places = map(archive.places.place, setup.values[change.case or 0])
    line = sorted((p for p in places if p.branch == change.branch), key=lambda p: p.rank)
    earlier = [place for place in line if place.rank < change.rank]
    if earlier and len(earlier) < len(line):
        yield earlier[-1], line[len(earlier)]
