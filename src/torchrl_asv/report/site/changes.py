"""The site's changes: confirmed findings, those of the stored numbers, and what became of each.

Every page and asv's regression list show this one list.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from torchrl_asv.judge.series import watched
from torchrl_asv.judge.status import Status, status_of
from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.store.finding import EXPLAINING_SHARE, Finding
from torchrl_asv.versions.places import Place

# From two commits, and whether they are neighbours, to a page that shows what lies between.
Link = Callable[[str, str, bool], str]


@dataclass(eq=False)
class Listed:
    """A finding in its place on the site."""

    finding: Finding
    # None if its benchmark has been changed or removed.
    case: int | None
    before: Place
    place: Place
    # For a suspected change: whose stored numbers show it, and whether they are paired times.
    setup: Setup | None = None
    is_paired: bool = True
    status: Status = field(default_factory=Status)
    # A paired run of the two commits that has not settled a suspected change.
    check: Finding | None = None

    @property
    def is_confirmed(self) -> bool:
        return self.setup is None

    @property
    def stands(self) -> bool:
        """Whether it is a slowdown on a branch that has not been fixed."""
        is_slower = self.finding.verdict == "slower"
        return is_slower and bool(self.place.branch) and self.status.state != "gone"

    @property
    def commits(self) -> int | None:
        """How many commits it spans, if both ends are on a branch itself."""
        is_beside = self.before.is_beside or self.place.is_beside
        return None if is_beside else round(self.place.rank - self.before.rank)

    def is_made_of(self, parts: list["Listed"]) -> bool:
        """Says whether other changes within its span account for it."""
        inside = {
            part.place: part.finding.log_ratio
            for part in parts
            if part.place == self.place
            or (part.place.branch == self.place.branch and self._spans(part.place))
        }
        return sum(inside.values()) / self.finding.log_ratio >= EXPLAINING_SHARE

    def _spans(self, place: Place) -> bool:
        return self.before.rank < place.rank <= self.place.rank


def listed_changes(
    archive: Archive, changes: list[Finding], checks: list[Finding], link: Link
) -> list[Listed]:
    """Returns the confirmed changes, and those in stored numbers that none of them explains."""
    listed = _confirmed(archive, changes)
    by_work: dict[object, list[Listed]] = defaultdict(list)
    for change in listed:
        by_work[change.case is not None and archive.cases[change.case].work].append(change)
    # The last paired run of each work between two commits. A verdict beats none.
    paired = {
        (archive.cases[number].work, check.before, check.commit): check
        for check in sorted(checks, key=lambda check: check.verdict != "unknown")
        if (number := archive.number_of(check)) is not None
    }
    sightings = [found for setup in archive.setups for found in _suspected(archive, setup)]
    for suspect in sorted(sightings, key=lambda found: _precedence(archive, found)):
        finding, work = suspect.finding, archive.cases[suspect.case or 0].work
        suspect.check = paired.get((work, finding.before, finding.commit))
        is_known = any(other.place == suspect.place for other in by_work[work])
        if not (is_known or suspect.is_made_of(by_work[work]) or _refutes(suspect.check, finding)):
            finding.url = link(finding.before, finding.commit, suspect.commits == 1)
            by_work[work].append(suspect)
            listed.append(suspect)
    return listed


def _refutes(check: Finding | None, suspect: Finding) -> bool:
    if check is None or check.verdict in ("unknown", suspect.verdict):
        return False
    return not (check.low or 0) <= (suspect.ratio or 1) <= (check.high or 0)


def _precedence(archive: Archive, found: Listed) -> tuple[float, ...]:
    """Sorts sightings of a change: the narrowest first, then a paired time, calls, anything."""
    merit = 2 if found.is_paired else int(archive.cases[found.case or 0].series == "calls")
    is_shipped = bool(found.setup and found.setup.description["shipped"])
    return found.place.rank - found.before.rank, -merit, is_shipped


def _suspected(archive: Archive, setup: Setup) -> Iterator[Listed]:
    """Yields the changes along each branch, and between releases beside them."""
    for line in setup.lines:
        for series in watched(list(line.series.values())):
            for gap in series.differing_gaps(notable=True):
                before, place = line.places[gap.start], line.places[gap.end]
                if line.is_releases and not (before.is_beside or place.is_beside):
                    continue
                old, new = (setup.tensordicts[end.commit] for end in (before, place))
                is_same = before.tree is not None and before.tree == place.tree
                finding = series.finding(gap, old, new, is_same).replace(
                    before=before.commit,
                    before_label=before.label,
                    machine=setup.machine,
                    **{key: getattr(place, key) for key in ("commit", "label", "subject", "date")},
                )
                later = ((line.places[i].label, log) for i, log in series.since(gap.start, gap.end))
                number = archive.numbers[series.case.name, series.case.params]
                status, is_paired = status_of(gap.log_ratio, later), gap.end in series.paired
                yield Listed(finding, number, before, place, setup, is_paired, status)


def _confirmed(archive: Archive, findings: list[Finding]) -> list[Listed]:
    by_case: dict[object, list[Listed]] = defaultdict(list)
    for finding in findings:
        before, place = map(archive.places.place, (finding.before, finding.commit))
        listed = Listed(finding, archive.number_of(finding), before, place)
        by_case[finding.case, finding.version, place.branch].append(listed)
    for own in by_case.values():
        # Changes at earlier commits of its own span say more.
        own[:] = [c for c in own if not c.is_made_of([o for o in own if o.place != c.place])]
        # Two machines may have confirmed the same change. It counts once.
        distinct = sorted({c.place: c for c in own}.values(), key=lambda c: c.place.rank)
        for change in own:
            later = [other.finding for other in distinct if other.place.rank > change.place.rank]
            size, *levels = accumulate(finding.log_ratio for finding in (change.finding, *later))
            change.status = status_of(size, zip((f.label for f in later), levels, strict=True))
            if change.case is not None:
                change.status = _by_stored_numbers(archive, change, change.case)
    return [change for own in by_case.values() for change in own]


def _by_stored_numbers(archive: Archive, change: Listed, number: int) -> Status:
    """Corrects a status by stored times and counts, which show an unconfirmed fix, and drift."""
    status, size = change.status, change.finding.log_ratio
    for _, later in _since(archive, change, number, only_paired=True):
        if size > 0 and status.state == "stands" != (found := status_of(size, later.items())).state:
            status = found._replace(by="times")
    for moved, later in _since(archive, change, archive.counts.get(archive.cases[number].work)):
        if moved / size >= EXPLAINING_SHARE:
            found = status_of(moved, later.items())
            if (status.state, found.state) == ("stands", "gone"):
                return found._replace(by="calls")
            if moved > 0 and found.state == "stands" and status.label in later:
                return found
    return status


def _since(
    archive: Archive, change: Listed, number: int | None, only_paired: bool = False
) -> Iterator[tuple[float, dict[str, float]]]:
    """Yields each setup's log ratio at a change, and that of each later version on its branch."""
    for setup in archive.setups:
        own = setup.readings.get(-1 if number is None else number, {})
        old, new = own.get(change.before.commit), own.get(change.place.commit)
        if number is not None and old and new and old.value and (old.reference or not only_paired):
            levels = {
                place: math.log(reading.value / old.value)
                for place in setup.versions(number)
                if (reading := own[place.commit]).value and reading.kind == old.kind
            }
            own_branch = (p for p in levels if p.branch == change.place.branch and not p.is_beside)
            later = {p.label: levels[p] for p in own_branch if p.rank > change.place.rank}
            if change.place in levels:
                yield levels[change.place], later
