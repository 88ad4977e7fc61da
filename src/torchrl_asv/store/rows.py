"""Takes cases from one stored run into another, and loses no number."""

import itertools
from collections.abc import Collection

from torchrl_asv.store.asv_files import PER_CASE, Row
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Params, Reading, Run, case_name, finite


def take_cases(
    target: Run,
    source: Run,
    name: str,
    only: Collection[Params] | None = None,
    current: str | None = None,
) -> None:
    """Fills a benchmark's gaps in one run from another. A displaced number goes to the notes.

    `current` is the version of the benchmark that the site shows.
    """
    ours, theirs = target.row(name), source.row(name)
    is_newer = (theirs.started_at or 0) > (ours.started_at or 0)
    # Else the later run says what the benchmark is now: its version and its parameters.
    rows = [row for row in ((theirs, ours) if is_newer else (ours, theirs)) if row]
    layout = next((row for row in rows if row.version == current), rows[0])
    version, cells = layout.version, {}
    kept = target.readings(name, version)
    offered = {p: r for p, r in source.readings(name, version).items() if only is None or p in only}

    own_cells, their_cells = _cells(ours), _cells(theirs)
    for params in itertools.product(*layout.params):
        old, new = kept.get(params), offered.get(params)
        if new and (not old or _rank(new) > _rank(old) or (_rank(old) == 0 and is_newer)):
            cells[params] = their_cells[params]
            _take_notes(target, source, case_name(name, params))
        else:
            cells[params] = own_cells[params] if old else {"result": float("nan")}
    columns = {column: [cell.get(column) for cell in cells.values()] for column in PER_CASE}
    target.put_row(
        name, layout | {c: v if v.count(None) < len(v) else None for c, v in columns.items()}
    )

    if only is None:
        displaced = [row for row in (ours, theirs) if _has_lost(row, version, cells)]
        for row in (*displaced, *source.notes.repeats.get(name, [])):
            # By their text, because NaN is not equal to itself.
            if repr(row) not in map(repr, repeats := target.notes.repeats.setdefault(name, [])):
                repeats.append(row)


def _rank(reading: Reading) -> int:
    """Returns what a reading is worth: a paired time most, and a reason for no number least."""
    return (reading.value is not None) + (reading.reference is not None)


def _cells(row: Row) -> dict[Params, Record]:
    grid = itertools.product(*row.params) if row else ()
    columns = [column for column in PER_CASE if row.get(column)]
    return {params: {c: row[c][index] for c in columns} for index, params in enumerate(grid)}


def _has_lost(row: Row, version: str | None, cells: dict[Params, Record]) -> bool:
    numbers = {
        p: c["result"] for p, c in _cells(row).items() if finite(c.get("result")) is not None
    }
    return any(
        row.version != version or cells.get(params, {}).get("result") != number
        for params, number in numbers.items()
    )


def _take_notes(target: Run, source: Run, case: str) -> None:
    target.notes.forget(case)
    for ours, theirs in zip(target.notes.by_case, source.notes.by_case, strict=True):
        if case in theirs:
            ours[case] = theirs[case]
    if source.commit != target.commit:
        target.notes.shared_with.setdefault(case, source.commit)
