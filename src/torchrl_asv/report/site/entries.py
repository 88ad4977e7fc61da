"""One machine's changes for the pages: an entry for each cause, with a row for each case."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from torchrl_asv.report import profile_wording
from torchrl_asv.report.blame_wording import culprit, move, project_text
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.changes import Listed
from torchrl_asv.report.site.upgrades import shown
from torchrl_asv.store.records import Record

_TOLD = {
    *("name", "per", "commit", "label", "before", "before_label", "subject", "url", "machine"),
    *("basis", "why", "calls", "profile", "not_profiled", "tensordict_step"),
}


class Addresses(NamedTuple):
    """Where on the web to read what was changed."""

    # By commit: its `url` and its `pull_request`.
    of_commits: Mapping[str, Record]
    # From two commits, and whether the second alone can be the cause.
    between: Callable[[str, str, bool], str]


class _Heading(NamedTuple):
    title: str
    note: str
    url: str | None = None
    pull_request: str | None = None


def entries(archive: Archive, listed: list[Listed], addresses: Addresses) -> list[Record]:
    """Returns the entries, and in each the rows, with the worst slowdown that stands first."""
    groups: dict[tuple[str, _Heading], list[Record]] = defaultdict(list)
    dates = {row.place.commit: row.finding.date for row in listed}
    for row in sorted(listed, key=lambda row: _weight(archive, row)):
        heading = (
            _confirmed_heading(row) if row.is_confirmed else _suspected_heading(row, addresses)
        )
        groups[row.place.commit, heading].append(_row(archive, row, heading))
    return [
        heading._asdict() | {"commit": commit, "date": dates[commit], "rows": rows}
        for (commit, heading), rows in groups.items()
    ]


def cause(row: Listed) -> str | None:
    """Returns the move of tensordict that is, or may be, behind a change."""
    finding = row.finding
    if finding.project == "tensordict":
        return culprit(finding)
    moved = finding.tensordict_step or (finding.project == "both" and finding.tensordict)
    return move(moved) if moved else None


def state(row: Listed) -> str:
    """Returns what became of a change."""
    (kind, label, by), is_slower = row.status, row.finding.verdict == "slower"
    if not row.place.branch:
        return "not on a branch of this site"
    if row.accepted and kind != "gone":
        return f"accepted: {row.accepted}"
    if kind == "stands":
        return "no fix found" if is_slower else "still there"
    hedge = "seems " * bool(by or not row.is_confirmed) + "partly " * (kind == "partly gone")
    return f"{hedge}{'fixed' if is_slower else 'lost again'} in {label}"


def _row(archive: Archive, row: Listed, heading: _Heading) -> Record:
    """Returns a finding with all the words that a page puts around it."""
    finding, leader = row.finding, profile_wording.first_function(row.finding)
    told = {key: value for key, value in finding.model_dump(include=_TOLD).items() if value}
    return (
        (shown(finding) or {})
        | {"url": heading.url}
        | told
        | {
            "benchmark": finding.case,
            "case": row.case,
            "branch": row.place.branch,
            "ranks": [row.before.rank, row.place.rank],
            "evidence": "confirmed" if row.is_confirmed else "suspected",
            "measure": _measure(archive, row),
            "project": project_text(finding),
            "move": cause(row),
            "stands": row.stands,
            "is_accepted": bool(row.accepted),
            "is_detail": row.is_detail,
            "since": state(row),
            "leader": leader and leader.function,
        }
    )


def _weight(archive: Archive, row: Listed) -> tuple[float, ...]:
    """Sorts the slowdowns that stand first, with counts last among them, and then by date."""
    size = abs(row.finding.log_ratio)
    if not row.stands or row.is_detail:
        return 1, -row.finding.date, -size
    is_count = row.case is not None and archive.cases[row.case].is_count
    return 0, is_count, not row.is_paired, row.status.state != "stands", -size


def _measure(archive: Archive, row: Listed) -> str:
    if row.case is not None and (series := archive.cases[row.case].series):
        return series.replace("_", " ")
    return (
        "size"
        if row.finding.unit != "seconds"
        else "time"
        if row.is_paired
        else "time, taken alone"
    )


def _confirmed_heading(row: Listed) -> _Heading:
    """Names a commit of torchrl only while that is suspect."""
    found, step = row.finding, row.finding.tensordict_step
    if found.project != "tensordict":
        hidden = f"One of {len(found.candidates)} builds after {found.before_label}"
        note = found.subject if found.exact else f"{hidden}: failures hide which."
        return _Heading(found.label, note, found.url, found.pull_request)
    note = f"shows at {found.label}, where TorchRL takes the newer one"
    if not step:
        return _Heading(culprit(found), note)
    note = " · ".join(filter(None, [step.subject, note]))
    return _Heading(culprit(found), note, step.url, step.pull_request)


def _suspected_heading(row: Listed, addresses: Addresses) -> _Heading:
    found, is_next = row.finding, row.place.follows(row.before)
    if found.project == "tensordict":
        return _Heading(culprit(found), f"shows at {found.label}, with no change in torchrl")
    url = addresses.between(found.before, found.commit, is_next)
    pull = addresses.of_commits.get(found.commit, {}).get("pull_request") if is_next else None
    title = found.label if is_next else f"{found.before_label}..{found.label}"
    if found.tensordict:
        return _Heading(f"{title} or {move(found.tensordict)}", "both projects moved", url, pull)
    return _Heading(title, found.subject if is_next else "somewhere in this range", url, pull)
