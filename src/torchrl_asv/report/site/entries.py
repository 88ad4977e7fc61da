"""The entries of the changes page: one for each commit, with one row for each case."""

import math
from collections import defaultdict

from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.changes import PlacedFinding
from torchrl_asv.store.records import Record
from torchrl_asv.store.shipped import is_shipped


def entries(
    archive: Archive, confirmed: list[PlacedFinding], suspects: list[Record]
) -> list[Record]:
    """Returns the worst slowdowns that still stand, and then the rest, newest first.

    A row is a change's place in the list of the confirmed ones, or else of the suspected ones.
    """
    changes: list[Record] = [*confirmed, *suspects]
    by_commit: dict[str, dict[object, int]] = defaultdict(dict)
    # Where two machines have confirmed a change, the row is the user's own, and the newest.
    order = sorted(
        enumerate(confirmed), key=lambda c: (not is_shipped(c[1].machine), c[1].measured)
    )
    for index, change in order:
        by_commit[change.commit][change.name, repr(change.params), change.version] = index
    for index, suspect in enumerate(suspects, len(confirmed)):
        by_commit[suspect["commit"]][suspect["case"]] = index

    ranked = []
    for commit, indices in by_commit.items():
        rows = sorted(indices.values(), key=lambda index: _weight(changes[index]))
        own, place = [changes[row] for row in rows], archive.places.place(commit)
        entry = {"commit": commit, "branch": place.branch, "date": own[0]["date"], "rows": rows}
        entry |= _heading(own) | {"stands": still_stands(own[0])}
        ranked.append((_weight(own[0]) if entry["stands"] else (math.inf,), entry))
    return [entry for _, entry in sorted(ranked, key=lambda r: (r[0], -r[1]["date"]))]


def still_stands(change: Record) -> bool:
    return bool(change["ratio"] > 1 and change["branch"] and change["fate"]["state"] != "gone")


def _weight(change: Record) -> tuple[float, ...]:
    """Sorts the slowdowns that stand first: those in time or size before those in calls alone."""
    is_measured = isinstance(change, PlacedFinding) or bool(change["reference"])
    is_whole = change["fate"]["state"] == "stands"
    return not still_stands(change), not is_measured, not is_whole, -abs(math.log(change["ratio"]))


def _heading(changes: list[Record]) -> Record:
    """Returns what to call an entry. It names a commit of torchrl only while that is suspect."""
    confirmed = [change for change in changes if isinstance(change, PlacedFinding)]
    if not confirmed:
        return _suspected_heading(min(changes, key=lambda change: change["commits"] or math.inf))
    first = min(confirmed, key=lambda change: (bool(change["move"]), not change.exact))
    if not first["move"]:
        hidden = f"One of {len(first.candidates)} builds after {first.before_label}"
        note = first.subject if first.exact else f"{hidden}: failures hide which."
        return _named(first.label, note, first.url, first.pull_request)
    note, step = f"shows at {first.label}, where TorchRL takes the newer one", first.tensordict_step
    if len({change["move"] for change in confirmed}) > 1:
        return _named(f"tensordict, at {first.label}", note)
    if step:
        note = " · ".join(filter(None, [step.subject, note]))
    return _named(first["move"], note, step and step.url, step and step.pull_request)


def _suspected_heading(change: Record) -> Record:
    label, width, move = change["label"], change["commits"], change["move"]
    if move and change["is_same_torchrl"]:
        return _named(move, f"shows at {label}, with no change in torchrl")
    title = label if width == 1 else f"{change['before_label']}..{label}"
    if move:
        return _named(f"{title} or {move}", "both projects moved", change["url"])
    note = change["subject"] if width == 1 else width and f"one of {width} commits"
    return _named(title, note, change["url"])


def _named(title: str, note: object, url: object = None, pull_request: object = None) -> Record:
    return {"title": title, "note": note or "", "url": url, "pull_request": pull_request}
