"""Sets damaged results aside, with a warning, so that the commands can go on without them."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from torchrl_asv.errors import DamagedError
from torchrl_asv.store.asv_files import MACHINE_FILE, SUITE_FILE
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.notes import Notes, notes_path
from torchrl_asv.store.records import read_json
from torchrl_asv.store.runs import Run, result_files

SUFFIX = ".damaged"

Warn = Callable[[str], None]


def sound_runs(results: Path, warn: Warn) -> Iterator[Run]:
    for path in result_files(results):
        if run := sound_run(path, warn):
            yield run


def sound_run(path: Path, warn: Warn) -> Run | None:
    """Reads a result file. Returns None if there is none, or if it had to be set aside."""
    remedy = f"Restore it from a backup, or measure again: asv run {path.name.partition('-')[0]}^!"
    try:
        notes = Notes.beside(path)
    except DamagedError:
        notes = Notes()
        _set_aside(notes_path(path), path.parents[1], remedy, warn)
    try:
        return Run.read(path, notes) if path.exists() else None
    except DamagedError:
        _set_aside(path, path.parents[1], remedy, warn)
        return None


def set_aside_damaged_lists(results: Path, warn: Warn) -> None:
    """Sets aside a damaged benchmarks.json or machine.json. Every `asv run` writes them anew."""
    for path in [*results.glob(SUITE_FILE), *results.glob(f"*/{MACHINE_FILE}")]:
        try:
            read_json(path)
        except DamagedError:
            _set_aside(path, results, "To write it anew: asv run --bench just-discover", warn)


def _set_aside(path: Path, results: Path, remedy: str, warn: Warn) -> None:
    with folder_lock(results):
        if path.exists():
            names = (f"{path.name}{f'.{n}' if n else ''}{SUFFIX}" for n in itertools.count())
            aside = path.rename(next(p for p in map(path.with_name, names) if not p.exists()))
            warn(f"{path} is damaged, and was set aside as {aside.name}. {remedy}")
