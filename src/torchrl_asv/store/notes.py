"""What asv's result format has no place for. It is stored in a file beside each result file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import with_config

from torchrl_asv.store.records import Record, read_models, write_records


@with_config(extra="allow")
@dataclass
class Notes:
    tensordict: str | None = None
    kernel: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    # Why a case has no number, by the name that `-b` matches: `envs.Single.time_step('…', 'cuda')`.
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    # For a case whose number was measured on another commit with the same build: that commit.
    shared_with: dict[str, str] = field(default_factory=dict)
    # By benchmark: the rows of a merged file whose numbers found their place taken.
    repeats: dict[str, list[Record]] = field(default_factory=dict)

    @classmethod
    def beside(cls, result_file: Path, untrusted: bool = False) -> Self:
        return next(iter(read_models(notes_path(result_file), cls, untrusted)), cls())

    def save_beside(self, result_file: Path) -> None:
        # Left out while empty, so that the first release can still read the file.
        record = {k: v for k, v in vars(self).items() if v or k not in ("shared_with", "repeats")}
        write_records(notes_path(result_file), [record])

    def forget(self, case: str) -> None:
        for by_case in (self.skipped, self.failed, self.shared_with):
            by_case.pop(case, None)


def notes_path(result_file: Path) -> Path:
    # Not .json, which asv would try to read as a result.
    return result_file.with_suffix(".notes.jsonl")
