"""Takes cases from one stored run into another, and loses no number."""

import itertools
from collections.abc import Collection

from torchrl_asv.store.asv_files import PER_CASE, Row
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Params, Reading, Run, case_name, finite


def take_cases(
    target: Run, source: Run, name: str, only: Collection[Params] | None = None, current: str = ""
) -> None:
    """Fills a benchmark's gaps in one run from another. A displaced number goes to the notes.

    `current` is the version of the benchmark that the site shows.
    """
    ours, theirs = target.row(name), source.row(name)
    is_newer = (theirs.started_at or 0) > (ours.started_at or 0)
    # Else the later run says what the benchmark is now: its version and its parameters.
    rows = [row for row in ((theirs, ours) if is_newer else (ours, theirs)) if row.model_fields_set]
    layout = next((row for row in rows if row.version == current), rows[0])
    kept = target.readings(name, layout.version)

    def is_better(params: Params, new: Reading) -> bool:
        old = kept.get(params)
        return not old or _rank(new) > _rank(old) or (_rank(old) == 0 and is_newer)

    offered = source.readings(name, layout.version).items()
    taken = {p for p, new in offered if (only is None or p in only) and is_better(p, new)}
    _put(target, source, name, layout, taken)
    if only is None:
        lost = [row.dump() for row in (ours, theirs) if _has_lost(row, target.row(name))]
        _add_repeats(target, name, [*lost, *source.notes.repeats.get(name, [])])


def renew_cases(target: Run, source: Run, name: str, only: Collection[Params]) -> list[Params]:
    """Puts new readings in place of the stored ones, but no failure or skip in that of a number.

    Returns the cases that so keep their number. A number that is not renewed goes to the notes:
    one of another version, of a case that is gone, or of another kind of time.
    """
    ours, theirs = target.row(name), source.row(name)
    stored = target.readings(name, theirs.version)
    new = {p: reading for p, reading in source.readings(name, theirs.version).items() if p in only}
    numbers = {params: old for params, old in stored.items() if old.value is not None}
    kept = [params for params in numbers if params in new and new[params].value is None]
    _put(target, source, name, theirs, new.keys() - kept)
    renewed = {p for p in new.keys() & numbers if new[p].kind == numbers[p].kind}
    if _has_lost(ours, target.row(name), renewed):
        _add_repeats(target, name, [ours.dump()])
    return kept


def _put(target: Run, source: Run, name: str, layout: Row, taken: Collection[Params]) -> None:
    """Lays a row out anew, with some cases from the source and the rest as they were."""
    own, theirs = _cells(target.row(name)), _cells(source.row(name))
    known, cells = target.readings(name, layout.version), []
    for params in itertools.product(*layout.params):
        if params in taken:
            _take_notes(target, source, case_name(name, params))
            cells.append(theirs[params])
        elif params in known:
            cells.append(own[params])
        else:
            target.notes.forget(case_name(name, params))
            cells.append({"result": float("nan")})
    columns = {column: [cell.get(column) for cell in cells] for column in PER_CASE}
    filled = {
        c: values if values.count(None) < len(cells) else None for c, values in columns.items()
    }
    target.put_row(name, layout.replace(**filled))


def _add_repeats(run: Run, name: str, rows: list[Record]) -> None:
    for row in rows:
        # By their text, because NaN is not equal to itself.
        if repr(row) not in map(repr, repeats := run.notes.repeats.setdefault(name, [])):
            repeats.append(row)


def _rank(reading: Reading) -> int:
    """Returns what a reading is worth: a paired time most, and a reason for no number least."""
    return (reading.value is not None) + 2 * bool(reading.reference) + bool(reading.method)


def _cells(row: Row) -> dict[Params, Record]:
    columns = {name: column for name in PER_CASE if (column := getattr(row, name))}
    grid = enumerate(itertools.product(*row.params))
    return {params: {name: c[index] for name, c in columns.items()} for index, params in grid}


def _has_lost(old: Row, new: Row, renewed: Collection[Params] = ()) -> bool:
    cells = _cells(new) if new.version == old.version else {}
    return any(
        cells.get(params, {}).get("result") != cell["result"]
        for params, cell in _cells(old).items()
        if finite(cell.get("result")) is not None and params not in renewed
    )


def _take_notes(target: Run, source: Run, case: str) -> None:
    target.notes.forget(case)
    for ours, theirs in zip(target.notes.by_case, source.notes.by_case, strict=True):
        if case in theirs:
            ours[case] = theirs[case]
    if source.commit != target.commit:
        target.notes.shared_with.setdefault(case, source.commit)
