"""What blame has measured, and how far the nightly runs have come. No line is ever removed."""

import json
from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path

from torchrl_asv.errors import DamagedError
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Model, Record, parse, read_models, read_records, write_records


@dataclass(frozen=True)
class Log:
    """A file of findings. Its lines are copied as they are, with the fields of later releases."""

    path: Path

    def read(self) -> list[Finding]:
        found = read_models(self.path, Finding)
        for number, finding in enumerate(found, start=1):
            if not (finding.before and finding.commit and finding.ratio):
                raise DamagedError(
                    f"Line {number} of {self.path} lacks its commits or its ratio. "
                    "Restore the file, or delete that line."
                )
        return found

    def read_untrusted(self, besides: "Log") -> list[Finding]:
        """Reads the lines that are new in the stricter mode. Stored ones need not pass it."""
        stored = read_records(besides.path)
        new = (record for record in read_records(self.path) if record not in stored)
        found = [parse(Finding, record, self.path, untrusted=True) for record in new]
        for finding in found:
            if flaw := _flaw(finding):
                raise DamagedError(f"{self.path} is damaged ({flaw}).")
        return found

    def add(self, records: Iterable[Record]) -> None:
        with folder_lock(self.path.parent):
            stored = read_records(self.path)
            new = [record for record in records if record not in stored]
            lines = {repr(record): record for record in (*stored, *new)}
            if new:
                write_records(self.path, lines.values())

    def supersede(self, commits: Set[str]) -> None:
        with folder_lock(self.path.parent):
            stored = read_records(self.path)
            marked = [
                line | {"superseded": True} if commits & {found.before, found.commit} else line
                for line, found in zip(stored, self.read(), strict=True)
            ]
            if marked != stored:
                write_records(self.path, marked)

    def latest(self) -> list[Finding]:
        """Returns the newest measurement of each case between each two commits."""
        by_identity = {
            (f.machine, f.environment, f.case, f.version, f.before, f.commit): f
            for f in sorted(self.read(), key=lambda finding: finding.measured)
            if not f.superseded
        }
        return list(by_identity.values())


def _flaw(finding: Finding) -> str | None:
    if not (finding.machine and finding.environment and finding.measured):
        return "it does not say where and when it was measured"
    try:
        json.dumps(finding.dump(), allow_nan=False)
    except ValueError:
        return "a number is malformed, and no page could show it"
    low, ratio, high = (figure or 0 for figure in (finding.low, finding.ratio, finding.high))
    is_beyond = {"slower": low > 1, "faster": high < 1}.get(finding.verdict, not finding.project)
    if not (is_beyond and low <= ratio <= high and ratio):
        return "its interval does not bear its verdict out"
    return None


def changes(results: Path) -> Log:
    """Returns the log of confirmed changes."""
    return Log(results / "findings.jsonl")


def checks(results: Path) -> Log:
    """Returns the log of every paired run of a search, whatever its verdict."""
    return Log(results / "checks.jsonl")


class Mark(Model):
    """A commit up to which a nightly run has come."""

    commit: str
    # If blame ran out of time after that commit: the end of its range.
    until: str | None = None


def read_marks(results: Path) -> list[Mark]:
    return read_models(results / "nightly.jsonl", Mark)


def add_mark(results: Path, mark: Mark) -> None:
    write_records(results / "nightly.jsonl", [*read_marks(results), mark])
