"""The entries of the changes page: one for each commit, with one row for each case."""

import math
from collections import defaultdict
from dataclasses import dataclass

from torchrl_asv.report import profile_wording
from torchrl_asv.report.blame_wording import culprit, move, project_text
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.changes import Listed
from torchrl_asv.store.records import Record
from torchrl_asv.store.shipped import is_shipped

_FIGURES = {"ratio", "low", "high", "pairs", "machine"}


@dataclass
class Entry:
    # The slowdowns that stand come first.
    rows: list[Listed]
    # Also those of other machines, which have confirmed the same.
    sightings: list[Listed]

    @property
    def heading(self) -> Record:
        """What to call it. It names a commit of torchrl only while that is suspect."""
        confirmed = [row.finding for row in self.rows if row.is_confirmed]
        if not confirmed:
            return _suspected_heading(min(self.rows, key=lambda row: row.commits or math.inf))
        first = min(confirmed, key=lambda found: (found.project == "tensordict", not found.exact))
        if first.project != "tensordict":
            hidden = f"One of {len(first.candidates)} builds after {first.before_label}"
            note = first.subject if first.exact else f"{hidden}: failures hide which."
            return _named(first.label, note, first.url, first.pull_request)
        note, step = (
            f"shows at {first.label}, where TorchRL takes the newer one",
            first.tensordict_step,
        )
        if len(set(map(culprit, confirmed))) > 1:
            return _named(f"tensordict, at {first.label}", note)
        note = " · ".join(filter(None, [step.subject if step else None, note]))
        return _named(culprit(first), note, step and step.url, step and step.pull_request)

    def record(self, archive: Archive) -> Record:
        first, rows = self.rows[0], [self._row(archive, row) for row in self.rows]
        place = {"commit": first.place.commit, "branch": first.place.branch}
        return self.heading | place | {"date": first.finding.date, "rows": rows}

    def _row(self, archive: Archive, row: Listed) -> Record:
        """Returns a finding with all the words that a page puts around it."""
        finding, leader = row.finding, profile_wording.first_function(row.finding)
        same = (other.finding for other in self.sightings if other.finding.case == finding.case)
        moved = finding.tensordict_step or (None if row.is_confirmed else finding.tensordict)
        return finding.dump() | {
            "benchmark": finding.case,
            "case": row.case,
            "branch": row.place.branch,
            "rank": row.place.rank,
            "evidence": "confirmed" if row.is_confirmed else "suspected",
            "measure": _measure(archive, row),
            "project_text": project_text(finding),
            "move": culprit(finding) if finding.project == "tensordict" else moved and move(moved),
            "stands": row.stands,
            "since": _since(row),
            "leader": leader and leader.function,
            "check": row.check and row.check.model_dump(include=_FIGURES),
            "runs": [other.model_dump(include=_FIGURES) for other in same if other.pairs],
        }


def entries(listed: list[Listed]) -> list[Entry]:
    """Returns the worst slowdowns that still stand, and then the rest, newest first."""
    by_commit: dict[str, list[Listed]] = defaultdict(list)
    # Where two machines have confirmed a change, the row is the user's own, and the newest.
    for row in sorted(
        listed, key=lambda r: (not is_shipped(r.finding.machine), r.finding.measured)
    ):
        by_commit[row.place.commit].append(row)
    found = []
    for own in by_commit.values():
        rows = {(row.finding.case, row.finding.version): row for row in own}.values()
        found.append(Entry(sorted(rows, key=_weight), own))

    def order(entry: Entry) -> tuple[tuple[float, ...], int]:
        first = entry.rows[0]
        return _weight(first) if first.stands else (math.inf,), -first.finding.date

    return sorted(found, key=order)


def _weight(row: Listed) -> tuple[float, ...]:
    """Sorts the slowdowns that stand first: those in time or size before those in calls alone."""
    is_whole = row.status.state == "stands"
    return not row.stands, not row.is_paired, not is_whole, -abs(row.finding.log_ratio)


def _measure(archive: Archive, row: Listed) -> str:
    if row.case is not None and (series := archive.cases[row.case].series):
        return series.replace("_", " ")
    return "size" if row.finding.unit != "seconds" else "time" if row.is_paired else "unpaired time"


def _since(row: Listed) -> str:
    (state, label, by), is_slower = row.status, row.finding.verdict == "slower"
    if not row.place.branch:
        return "not on a branch of this site"
    if state == "stands":
        return "no fix found" if is_slower else "still there"
    hedge = "seems " * bool(by or not row.is_confirmed) + "partly " * (state == "partly gone")
    return f"{hedge}{'mended' if is_slower else 'lost again'} in {label}"


def _suspected_heading(row: Listed) -> Record:
    finding, width = row.finding, row.commits
    if finding.project == "tensordict":
        return _named(culprit(finding), f"shows at {finding.label}, with no change in torchrl")
    title = finding.label if width == 1 else f"{finding.before_label}..{finding.label}"
    if finding.tensordict:
        return _named(f"{title} or {move(finding.tensordict)}", "both projects moved", finding.url)
    note = finding.subject if width == 1 else width and f"one of {width} commits"
    return _named(title, note, finding.url)


def _named(title: str, note: object, url: object = None, pull_request: object = None) -> Record:
    return {"title": title, "note": note or "", "url": url, "pull_request": pull_request}
