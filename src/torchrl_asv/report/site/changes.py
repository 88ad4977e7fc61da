"""The changes that one machine has seen, confirmed or suspected, and what became of each.

Every page and asv's regression list show this one list.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from torchrl_asv.judge.series import Gap, Series, watched
from torchrl_asv.judge.status import Status, status_of
from torchrl_asv.judge.verdict import Estimate
from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.report.site.upgrades import Upgrades
from torchrl_asv.store.finding import EXPLAINING_SHARE, Finding
from torchrl_asv.versions.places import Place


@dataclass(eq=False)
class Listed:
    """A finding in its place on the site."""

    finding: Finding
    # None if its benchmark has been changed or removed.
    case: int | None
    before: Place
    place: Place
    is_confirmed: bool
    status: Status = field(default_factory=Status)
    # Whether it is a time that took turns with another build.
    is_paired: bool = True
    # Whether it only tells more of a change in time, as its calls do. Only a timeline has it.
    is_detail: bool = False
    # A maintainer's reason.
    accepted: str | None = None

    @property
    def stands(self) -> bool:
        """Whether it is a slowdown on a branch that has been neither fixed nor accepted."""
        is_slower = self.finding.verdict == "slower" and not self.accepted
        return is_slower and bool(self.place.branch) and self.status.state != "gone"

    def is_made_of(self, parts: list["Listed"]) -> bool:
        """Says whether other changes within its span account for it."""
        inside = {
            part.place: part.finding.log_ratio
            for part in parts
            if part.place == self.place
            or (part.place.branch == self.place.branch and self._spans(part.place))
        }
        return sum(inside.values()) / self.finding.log_ratio >= EXPLAINING_SHARE

    def meets(self, other: "Listed") -> bool:
        """Says whether another change goes the same way within some of the same commits."""
        is_alike = (other.finding.verdict, other.place.branch) == (
            self.finding.verdict,
            self.place.branch,
        )
        is_inside = self._spans(other.place) or other._spans(self.place)
        return is_alike and (is_inside or other.place == self.place)

    def _spans(self, place: Place) -> bool:
        return self.before.rank < place.rank <= self.place.rank


def listed_changes(
    archive: Archive, setup: Setup, upgrades: Mapping[int, Upgrades]
) -> list[Listed]:
    """Returns the confirmed changes, and the others that none of them accounts for."""
    histories = {n: _History(setup, n) for n in sorted({*setup.readings, *upgrades})}
    asked = {series.case for line in setup.lines for series in watched([*line.series.values()])}
    listed: dict[int | None, list[Listed]] = {None: _confirmed(setup, None)}
    for number, history in histories.items():
        case, confirmed = archive.cases[number], _confirmed(setup, number)
        calls = histories.get(archive.counts.get(case.work, -1))
        for change in confirmed:
            change.status = _by_stored_numbers(change, history, calls)
        is_asked = case.uses_torchrl and (case.series != "overhead" or case in asked)
        suspected = history.suspected(confirmed, upgrades.get(number)) if is_asked else []
        listed[number] = confirmed + suspected
    for number in (n for n in histories if not archive.cases[n].measure.decides):
        timed = listed.get(archive.numbers.get(archive.cases[number].work, -1), [])
        for change in listed[number]:
            change.is_detail = any(other.place == change.place for other in timed)
    return [change for own in listed.values() for change in own]


@dataclass
class _History:
    """One case's stored numbers on one machine."""

    setup: Setup
    number: int

    def suspected(self, confirmed: list[Listed], upgrades: Upgrades | None) -> list[Listed]:
        """Returns the changes between plateaus, and then any other that `upgrades` would show."""
        direct, listed = upgrades.direct if upgrades else {}, list(confirmed)
        for change in self._between_plateaus():
            is_known = any(other.place == change.place for other in confirmed)
            is_settled = (change.before.commit, change.place.commit) in direct
            if not (is_known or is_settled or change.is_made_of(confirmed)):
                listed.append(change)
        others = map(self._of_finding, upgrades.changes() if upgrades else ())
        for change in sorted(others, key=lambda c: (c.place.rank - c.before.rank, c.place.rank)):
            if not any(map(change.meets, listed)):
                listed.append(change)
        suspected = listed[len(confirmed) :]
        for change in suspected:
            _, later = self.since(change.before, change.place)
            change.status = status_of(change.finding.log_ratio, later)
        return suspected

    def since(self, before: Place, place: Place) -> tuple[float, Iterator[tuple[str, float]]]:
        """Returns the log ratio to `before` of `place`, and of each later version by its label."""
        for line, kinds in zip(self.setup.lines, self._logs, strict=True):
            start, end = (line.order.get(own.commit, -1) for own in (before, place))
            for logs in (own for own in kinds if start in own and end in own):
                base, places = logs[start], line.places
                later = ((places[i].label, log - base) for i, log in logs.items() if i > end)
                return logs[end] - base, later
        return 0, iter(())

    @cached_property
    def _logs(self) -> list[list[dict[int, float]]]:
        """By line, then by kind of number, then by index."""
        return [[*series.logs().values()] for series in self._series]

    @cached_property
    def _series(self) -> list[Series]:
        case = self.setup.cases[self.number]
        return [line.series.get(case) or Series(case) for line in self.setup.lines]

    def _between_plateaus(self) -> Iterator[Listed]:
        """Yields the changes along each branch, and between releases beside them."""
        for line, series in zip(self.setup.lines, self._series, strict=True):
            for gap in series.differing_gaps(notable=True):
                before, place = line.places[gap.start], line.places[gap.end]
                if not line.is_releases or before.is_beside or place.is_beside:
                    yield self._listed(before, place, gap, gap.end in series.paired)

    def _of_finding(self, found: Finding) -> Listed:
        before, place = map(self.setup.places.place, (found.before, found.commit))
        estimate = Estimate(*(getattr(found, name) or 0 for name in Estimate._fields))
        change = self._listed(before, place, Gap(0, 0, estimate, found.threshold), True)
        change.finding = change.finding.replace(verdict=found.verdict, pairs=found.pairs)
        return change

    def _listed(self, before: Place, place: Place, gap: Gap, is_paired: bool) -> Listed:
        old, new = (self.setup.tensordicts.get(end.commit) for end in (before, place))
        is_same = before.tree is not None and before.tree == place.tree
        finding = self._series[0].finding(gap, old, new, is_same)
        # A paired run of versions with no stored number doesn't say what else has moved.
        is_known = self.setup.tensordicts.keys() >= {before.commit, place.commit}
        finding = finding.replace(
            project=finding.project if is_known else "both",
            before=before.commit,
            before_label=before.label,
            machine=self.setup.machine,
            **{key: getattr(place, key) for key in ("commit", "label", "subject", "date")},
        )
        return Listed(finding, self.number, before, place, False, is_paired=is_paired)


def _confirmed(setup: Setup, number: int | None) -> list[Listed]:
    by_line: dict[object, dict[Place, Listed]] = {}
    # Of two searches that have named one commit, the later counts.
    for finding in sorted(setup.confirmed.get(number, ()), key=lambda found: found.measured):
        before, place = map(setup.places.place, (finding.before, finding.commit))
        line = by_line.setdefault((finding.case, finding.version, place.branch), {})
        line[place] = Listed(finding, number, before, place, True)
    listed = []
    for line in by_line.values():
        # Changes at earlier commits of its own span say more.
        own = [c for c in line.values() if not c.is_made_of([o for o in line.values() if o != c])]
        own.sort(key=lambda change: change.place.rank)
        for change in own:
            later = [other.finding for other in own if other.place.rank > change.place.rank]
            size, *levels = accumulate(finding.log_ratio for finding in (change.finding, *later))
            change.status = status_of(size, zip((f.label for f in later), levels, strict=True))
        listed += own
    return listed


def _by_stored_numbers(change: Listed, times: _History, calls: _History | None) -> Status:
    """Corrects a status by stored times and counts, which show an unconfirmed fix, and drift."""
    status, size, ends = change.status, change.finding.log_ratio, (change.before, change.place)
    stored = times.setup.readings.get(times.number, {}).get(change.before.commit)
    if stored and stored.reference and size > 0 and status.state == "stands":
        found = status_of(size, times.since(*ends)[1])
        status = status if found.state == "stands" else found._replace(by="times")
    moved, levels = calls.since(*ends) if calls else (0, iter(()))
    if moved / size >= EXPLAINING_SHARE:
        found = status_of(moved, (later := dict(levels)).items())
        if (status.state, found.state) == ("stands", "gone"):
            return found._replace(by="calls")
        if moved > 0 and found.state == "stands" and status.label in later:
            return found
    return status
