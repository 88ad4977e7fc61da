"""What asv's result format has no place for. It is stored in a file beside each result file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from torchrl_asv.errors import is_machines_fault
from torchrl_asv.store.asv_files import check_rows
from torchrl_asv.store.levels import PairedTime
from torchrl_asv.store.records import Model, Record, read_models, write_records

# A commit that times out or runs out of memory this often is most likely the cause itself.
MOST_TRIES = 3
# The method of a time: total seconds over total work, with garbage collection and less waiting.
TOTAL = "total"


class Superseded(Model):
    """The numbers of a commit with a tensordict that it is no longer matched with."""

    tensordict: str
    # As in asv's file, and the notes that went with them.
    results: dict[str, list[Any]]
    notes: Record

    def check_untrusted(self) -> None:
        check_rows(self.results)


class Notes(Model):
    tensordict: str | None = None
    kernel: str | None = None
    packages: dict[str, str] = {}
    # Why a case has no number, by the name that `-b` matches: `envs.Single.time_step('…', 'cuda')`.
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    # For a case whose number was measured on another commit with the same build: that commit.
    shared_with: dict[str, str] = {}
    # By benchmark: the rows of a merged file whose numbers found their place taken.
    repeats: dict[str, list[Record]] = {}
    # By case: what its time in asv's file was made of. A time that is not here is unpaired.
    paired: dict[str, PairedTime] = {}
    # By case: why it was timed alone, though a reference was asked for.
    unpaired: dict[str, str] = {}
    # By case: how its time was taken. Without an entry it is that of a typical burst with the
    # garbage collector off, as up to format 3.
    methods: dict[str, str] = {}
    # By case: how many runs in a row have ended in a trouble of the machine's.
    tries: dict[str, int] = {}
    # The processor, which a machine that is named for its kind doesn't tell.
    cpu: str | None = None
    # Earlier contents of the file, measured with a match that has since been corrected.
    superseded: list[Superseded] = []

    @model_validator(mode="after")
    def _migrate(self) -> Self:
        """Counts a first try for the notes of format 1, which have only the reason."""
        if "tries" not in self.model_fields_set:
            reasons = self.unpaired | self.skipped | self.failed
            self.tries = {case: 1 for case, reason in reasons.items() if is_machines_fault(reason)}
        return self

    @property
    def by_case(self) -> list[dict[str, Any]]:
        reasons = self.skipped, self.failed, self.unpaired
        return [*reasons, self.shared_with, self.paired, self.methods, self.tries]

    @classmethod
    def beside(cls, result_file: Path, untrusted: bool = False) -> Self:
        return next(iter(read_models(notes_path(result_file), cls, untrusted)), cls())

    def save_beside(self, result_file: Path) -> None:
        write_records(notes_path(result_file), [self.model_dump()])

    def is_worth_a_retry(self, case: str) -> bool:
        return 0 < self.tries.get(case, 0) < MOST_TRIES

    def fill_from(self, other: "Notes", overwrite: bool = False) -> None:
        """Takes what these lack, or all that is known, of where the build ran and with what."""
        first, second = (other, self) if overwrite else (self, other)
        for name in ("tensordict", "kernel", "packages", "cpu"):
            setattr(self, name, getattr(first, name) or getattr(second, name))

    def add_superseded(self, entries: Iterable[Superseded]) -> None:
        for entry in entries:
            # By their text, because NaN is not equal to itself.
            if repr(entry.results) not in (repr(known.results) for known in self.superseded):
                self.superseded.append(entry)

    def forget(self, case: str) -> None:
        for by_case in self.by_case:
            by_case.pop(case, None)


def notes_path(result_file: Path) -> Path:
    # Not .json, which asv would try to read as a result.
    return result_file.with_suffix(".notes.jsonl")
