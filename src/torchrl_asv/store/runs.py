"""One commit's stored results on one machine and stack: asv's file, and the notes beside it."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from torchrl_asv.store.asv_files import MACHINE_FILE, ResultFile, Row
from torchrl_asv.store.files import write_atomically
from torchrl_asv.store.levels import LevelKey, PairedTime
from torchrl_asv.store.notes import Notes, notes_path
from torchrl_asv.store.records import parse, read_json

Params = tuple[str, ...]


class Kind(NamedTuple):
    """How a number was taken. Only those of one kind compare."""

    reference: str | None = None
    method: str | None = None


class Reading(NamedTuple):
    """A number with its 99% interval if it has one, or else the reason why there is none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    skipped: str | None = None
    failed: str | None = None
    # For a paired time: its reference, and the standard error of its logarithm.
    reference: str | None = None
    error: float | None = None
    method: str | None = None

    @property
    def kind(self) -> Kind:
        return Kind(self.reference, self.method)


def result_files(results: Path, commit: str = "") -> list[Path]:
    """Returns all result files, or those of one commit."""
    return sorted(p for p in results.glob(f"*/{commit[:8]}*.json") if p.name != MACHINE_FILE)


def result_path(results: Path, machine: str, commit: str, environment: str) -> Path:
    return results / machine / f"{commit[:8]}-{environment}.json"


def companions(path: Path) -> list[Path]:
    """Returns a result file with its notes and its machine, which make sense only together."""
    return [
        file for file in (path, notes_path(path), path.with_name(MACHINE_FILE)) if file.exists()
    ]


def case_name(name: str, params: Params) -> str:
    return f"{name}({', '.join(params)})" if params else name


def finite(value: object) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None


@dataclass
class Run:
    path: Path
    data: ResultFile
    notes: Notes

    @classmethod
    def read(cls, path: Path, notes: Notes | None = None, untrusted: bool = False) -> Self:
        data = parse(ResultFile, read_json(path), path, untrusted)
        return cls(path, data, notes or Notes.beside(path, untrusted))

    @property
    def commit(self) -> str:
        return self.data.commit_hash

    @property
    def machine(self) -> str:
        return self.path.parent.name

    @property
    def environment(self) -> str:
        return self.data.env_name

    @property
    def names(self) -> list[str]:
        return list(self.data.results)

    @property
    def has_numbers(self) -> bool:
        values = (value for name in self.names for value in self.row(name).result or ())
        return any(finite(value) is not None for value in values)

    def row(self, name: str) -> Row:
        """Returns a benchmark's row, which is empty if it has none."""
        values = self.data.results.get(name, ())
        # Checked only if it was untrusted. Its lists stay the file's own.
        return Row.model_construct(**dict(zip(self.data.result_columns, values, strict=False)))

    def put_row(self, name: str, row: Row) -> None:
        self.data.results[name] = [
            getattr(row, column, None) for column in self.data.result_columns
        ]

    def readings(self, name: str, version: str | None) -> dict[Params, Reading]:
        """Returns the cases that were tried. asv's null and NaN also stand for those never run."""
        row = self.row(name)
        if name not in self.data.results or row.version != version:
            return {}
        stored = (row.result, row.stats_ci_99_a, row.stats_ci_99_b)
        columns: list[Any] = [column or itertools.repeat(None) for column in stored]
        readings = {}
        for params, value, low, high in zip(itertools.product(*row.params), *columns, strict=False):
            if finite(value) is not None:
                method = (
                    self.notes.methods.get(case_name(name, params)) if self.notes.methods else None
                )
                readings[params] = Reading(value, finite(low), finite(high), method=method)
                if paired := self._paired(name, params, value):
                    own = readings[params]
                    readings[params] = own._replace(reference=paired.reference, error=paired.error)
            elif reason := self.notes.failed.get(case_name(name, params)):
                readings[params] = Reading(failed=reason)
            elif reason := self.notes.skipped.get(case_name(name, params)):
                readings[params] = Reading(skipped=reason)
        return readings

    def rescale(self, levels: Mapping[LevelKey, float]) -> None:
        """Moves paired times to other levels of their reference, as for a merge. Ratios stay."""
        for key, row, index, paired in self.paired_times():
            level = levels.get(key, paired.level)
            row.scale(index, level / paired.level)
            paired.level = level

    def paired_times(self) -> Iterator[tuple[LevelKey, Row, int, PairedTime]]:
        """Yields each paired time with its level's key, its row and its index in that."""
        for name in self.names:
            row = self.row(name)
            cases = zip(itertools.product(*row.params), row.result or (), strict=False)
            for index, (params, value) in enumerate(cases):
                if paired := self._paired(name, params, value):
                    case = case_name(name, params), row.version or "", paired.reference
                    yield (self.machine, self.environment, *case), row, index, paired

    def _paired(self, name: str, params: Params, value: object) -> PairedTime | None:
        """Returns the note of a paired time. A crash may leave one beside an older number."""
        paired, number = self.notes.paired.get(case_name(name, params)), finite(value)
        is_its_own = paired and number and math.isclose(number, paired.level * paired.ratio)
        return paired if is_its_own else None

    def save(self) -> None:
        self.notes.save_beside(self.path)
        write_atomically(self.path, json.dumps(self.data.dump()))
