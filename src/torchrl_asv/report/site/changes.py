"""The data of the changes page: confirmed changes, suspected ones, and what became of each."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from torchrl_asv.changes.rule import Gap, Series, paired_tolerance, watched
from torchrl_asv.changes.status import Status, status_of
from torchrl_asv.measure.outcome import EXPLAINING_SHARE
from torchrl_asv.report.blame_wording import project_text, stored_move
from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.report.wording import tensordict_move
from torchrl_asv.store.findings import Check, Finding
from torchrl_asv.store.records import Record, parses_arguments
from torchrl_asv.versions.places import Place

# From two commits, and whether they are neighbours, to a page that shows what lies between.
Link = Callable[[str, str, bool], str]
_OPPOSITE = {"slower": "faster", "faster": "slower", "same": "same"}


class PlacedFinding(Finding):
    """A finding with its case and its commit's place, as the pages know them."""

    case: int | None
    branch: str | None
    rank: float
    before_rank: float


@parses_arguments
def case_number(archive: Archive, record: Check) -> int | None:
    """Returns the case of a record, or None if its benchmark has been changed or removed."""
    number = archive.numbers.get((record.name, tuple(map(repr, record.params))))
    is_current = number is not None and archive.cases[number].version == record.version
    return number if is_current else None


def _judged(archive: Archive, checks: Iterable[Check]) -> Iterator[Check]:
    """Yields paired runs with the site's verdict, as a blame may have sought only larger ones."""
    for check in checks:
        number = case_number(archive, check)
        is_sure = number is not None and (check.low > 1 or check.high < 1)
        if is_sure and abs(math.log(check.ratio)) > paired_tolerance(archive.cases[number or 0]):
            check = Check(**check)
            check.verdict = "slower" if check.ratio > 1 else "faster"
        yield check


def paired_verdicts(archive: Archive, checks: list[Check]) -> list[Record]:
    """Returns the verdicts of paired runs, read backwards and then forwards. The last one wins."""
    backwards, forwards = [], []
    for c in (check for check in _judged(archive, checks) if check.verdict != "unknown"):
        fields = ("before", "commit", "ratio", "low", "high", "verdict")
        where = {"machine": c.machine, "case": case_number(archive, c)}
        forwards.append(where | {field: c[field] for field in fields})
        if c.low:
            turned = c.commit, c.before, 1 / c.ratio, 1 / c.high, 1 / c.low, _OPPOSITE[c.verdict]
            backwards.append(where | dict(zip(fields, turned, strict=True)))
    return backwards + forwards


@parses_arguments
def confirmed(archive: Archive, findings: list[Finding]) -> list[PlacedFinding]:
    by_case: dict[object, list[PlacedFinding]] = defaultdict(list)
    for finding in findings:
        place = archive.places.place(finding.commit, finding.date)
        number = case_number(archive, finding)
        where: Record = {"case": number, "branch": place.branch, "rank": place.rank}
        where["before_rank"] = archive.places.place(finding.before).rank
        key = finding.name, repr(finding.params), finding.version, place.branch
        by_case[key].append(PlacedFinding(**finding | where))
    for own in by_case.values():
        own[:] = [change for change in own if not _is_narrowed(change, own)]
        # Two machines may have confirmed the same change. It counts once.
        distinct = sorted({change.commit: change for change in own}.values(), key=lambda c: c.rank)
        for change in own:
            later = [other for other in distinct if other.rank > change.rank]
            levels = list(accumulate(math.log(c.ratio) for c in (change, *later)))
            status = status_of(levels[0], zip((c.label for c in later), levels[1:], strict=True))
            change.update(
                project_text=project_text(change),
                move=stored_move(change) if change.project == "tensordict" else None,
                fate=_by_counts(archive, change, _by_times(archive, change, status)),
            )
    return sorted((c for own in by_case.values() for c in own), key=lambda c: (-c.date, c.name))


def _is_narrowed(change: PlacedFinding, others: list[PlacedFinding]) -> bool:
    """Says whether changes at earlier commits of its own span make up a change."""
    inside = {c.commit: c.ratio for c in others if change.before_rank < c.rank < change.rank}
    return sum(map(math.log, inside.values())) / math.log(change.ratio) >= EXPLAINING_SHARE


def _by_times(archive: Archive, change: PlacedFinding, status: Status) -> Status:
    """Corrects the status of a slowdown whose fix is in the paired times, and unconfirmed."""
    if status.state != "stands" or change.ratio < 1 or change.case is None:
        return status
    for setup in archive.setups.values():
        paired, times = setup.paired.get(change.case, {}), setup.values.get(change.case, {})
        if change.before in paired and change.commit in paired:
            alike = (commit for commit in paired if paired[commit][0] == paired[change.before][0])
            places = (p for p in _along(archive, alike, change.branch) if p.rank > change.rank)
            later = ((p.label, math.log(times[p.commit] / times[change.before])) for p in places)
            if (found := status_of(math.log(change.ratio), later)).state != "stands":
                return Status(state=found.state, label=found.label, by="times")
    return status


def _by_counts(archive: Archive, change: PlacedFinding, status: Status) -> Status:
    """Corrects a status by the counts, which also show a fix that is unconfirmed, and drift."""
    if change.case is None:
        return status
    number = archive.counts.get(archive.cases[change.case].work, -1)
    for setup in archive.setups.values():
        counts = setup.values.get(number, {})
        before, after = counts.get(change.before), counts.get(change.commit)
        if (
            before
            and after
            and (size := math.log(after / before)) / math.log(change.ratio) >= EXPLAINING_SHARE
        ):
            places = (p for p in _along(archive, counts, change.branch) if p.rank > change.rank)
            later = {p.label: math.log(counts[p.commit] / before) for p in places}
            found = status_of(size, later.items())
            if (status.state, found.state) == ("stands", "gone"):
                return Status(state=found.state, label=found.label, by="calls")
            if size > 0 and found.state == "stands" and status.label in later:
                return found
    return status


@parses_arguments
def suspected(
    archive: Archive, changes: list[PlacedFinding], checks: list[Check], link: Link
) -> list[Record]:
    """Returns where the rule finds a change in stored numbers that no confirmed one explains."""
    # By work, then by place: the log ratio of what has been reported there.
    reported: dict[object, dict[Place, float]] = defaultdict(dict)
    for change in changes:
        if change.case is not None:
            place = archive.places.place(change.commit)
            reported[archive.cases[change.case].work][place] = math.log(change.ratio)
    paired = _paired_runs(archive, checks)
    gaps = [
        (setup, *gap)
        for setup in archive.setups.values()
        for gap in open_changes(archive, setup, checks)
    ]
    found = []
    for setup, series, line, gap in sorted(gaps, key=lambda entry: _precedence(*entry)):
        case, before, after = series.case, line[gap.start], line[gap.end]
        known = reported[case.work]
        if after in known or _sum_between(before, after, known) / gap.log_ratio >= EXPLAINING_SHARE:
            continue
        known[after] = gap.log_ratio
        run = paired.get((case.work, before.commit, after.commit))
        is_on_branch = before.rank % 1 == after.rank % 1 == 0
        width = round(after.rank - before.rank) if is_on_branch else None
        found.append(
            vars(after)
            | {
                "before": before.commit,
                "before_label": before.label,
                "commits": width,
                "move": move_between(setup, before, after),
                "is_same_torchrl": is_same_torchrl(before, after),
                "url": link(before.commit, after.commit, width == 1),
                "case": archive.numbers[case.name, case.params],
                "setup": setup.number,
                "reference": series.reference_at(gap.end),
                "ratio": math.exp(gap.log_ratio),
                "fate": status_of(gap.log_ratio, _levels(series, line, gap)),
                "paired": run and {k: run[k] for k in ("ratio", "low", "high", "verdict")},
            }
        )
    return sorted(found, key=lambda suspect: (-suspect["date"], suspect["case"]))


def _precedence(setup: Setup, series: Series, line: list[Place], gap: Gap) -> tuple[float, ...]:
    """Sorts sightings of a change: the narrowest first, then a paired time, a count, any time."""
    merit = 2 if series.reference_at(gap.end) else int(series.case.is_count)
    width = line[gap.end].rank - line[gap.start].rank
    return width, -merit, setup.description.get("shipped", False)


def _paired_runs(archive: Archive, checks: Iterable[Check]) -> dict[object, Check]:
    """Returns the last paired run of each work between two commits. A verdict beats none."""
    return {
        (archive.cases[number].work, check.before, check.commit): check
        for check in sorted(_judged(archive, checks), key=lambda check: check.verdict != "unknown")
        if (number := case_number(archive, check)) is not None
    }


def open_changes(
    archive: Archive, setup: Setup, checks: Iterable[Check]
) -> Iterator[tuple[Series, list[Place], Gap]]:
    """Yields the changes in stored numbers, less those that a paired run has contradicted."""
    paired = _paired_runs(archive, checks)
    for series, line, gap in stored_changes(archive, setup):
        run = paired.get((series.case.work, line[gap.start].commit, line[gap.end].commit))
        agreeing = "unknown", "slower" if gap.log_ratio > 0 else "faster"
        if not run or run.verdict in agreeing or run.low <= math.exp(gap.log_ratio) <= run.high:
            yield series, line, gap


def move_between(setup: Setup, before: Place, after: Place) -> str | None:
    """Returns how tensordict moved between two measured commits, if it did."""
    old, new = (setup.tensordicts.get(place.commit) for place in (before, after))
    return tensordict_move(old, new) if old and new and old != new else None


def is_same_torchrl(before: Place, after: Place) -> bool:
    return before.tree is not None and before.tree == after.tree


def _sum_between(before: Place, after: Place, log_ratios: dict[Place, float]) -> float:
    return sum(
        log_ratio
        for place, log_ratio in log_ratios.items()
        if place == after
        or (place.branch == after.branch and before.rank < place.rank <= after.rank)
    )


def stored_changes(archive: Archive, setup: Setup) -> list[tuple[Series, list[Place], Gap]]:
    """Returns what the rule finds along each branch, and between releases beside them."""
    if setup.changes is None:
        setup.changes = list(_ask_the_rule(archive, setup))
    return setup.changes


def _ask_the_rule(archive: Archive, setup: Setup) -> Iterator[tuple[Series, list[Place], Gap]]:
    commits = {commit for values in setup.values.values() for commit in values}
    lines = [_along(archive, commits, branch) for branch in archive.places.branches]
    releases = [place for place in archive.places.releases if place.commit in commits]
    for line in (*lines, releases):
        order = {place.commit: index for index, place in enumerate(line)}
        known = [
            Series(archive.cases[n], _in_order(values, order), _in_order(setup.paired[n], order))
            for n, values in setup.values.items()
            if archive.cases[n].series != "operators"
        ]
        for series in watched(known):
            for gap in series.differing_gaps(notable=True):
                is_beside = line[gap.start].rank % 1 or line[gap.end].rank % 1
                if is_beside or line is not releases:
                    yield series, line, gap


def _in_order(by_commit: dict[str, Any], order: dict[str, int]) -> dict[int, Any]:
    return {order[commit]: value for commit, value in by_commit.items() if commit in order}


def _levels(series: Series, line: list[Place], gap: Gap) -> Iterator[tuple[str, float]]:
    start, reference = series.log_value(gap.start), series.reference_at(gap.start)
    for index in range(gap.end + 1, len(line)):
        if index in series.values and series.reference_at(index) == reference:
            yield line[index].label, series.log_value(index) - start


def _along(archive: Archive, commits: Iterable[str], branch: str | None) -> list[Place]:
    """Returns the places of those commits that are on a branch itself, oldest first."""
    places = (archive.places.place(commit) for commit in commits)
    return sorted(
        (p for p in places if p.branch == branch and p.rank % 1 == 0), key=lambda p: p.rank
    )
