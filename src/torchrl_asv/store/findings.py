"""What blame has measured, and how far the nightly runs have come. No line is ever removed.

A line also carries the other fields of blame's JSON report, which nothing here reads.
"""

import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.records import (
    Hash,
    Model,
    Name,
    Plain,
    Record,
    if_untrusted,
    parse,
    read_models,
    read_records,
    write_records,
)

Verdict = Literal["slower", "faster", "same", "unknown"]
ProjectName = Literal["torchrl", "tensordict", "both"]
Ratio = Annotated[float, if_untrusted(float, gt=1e-9, lt=1e9)]
# Since the epoch, and for an artifact up to the year 2255.
Seconds = Annotated[int, if_untrusted(int, ge=0, lt=9e9)]
Amount = Annotated[float, if_untrusted(float, ge=0, lt=1e30)]


class Check(Model):
    """One paired run of one case between two commits."""

    name: Name
    params: Annotated[list[Any], if_untrusted(list[str | int | float])]
    version: Plain
    before: Hash
    commit: Hash
    ratio: Ratio
    low: Amount
    high: Amount
    verdict: Verdict
    pairs: int
    before_label: str = ""
    label: str = ""
    machine: Name = ""
    environment: Name = ""
    measured: Seconds = 0
    # True if one of the commits has since been matched with another tensordict.
    superseded: bool = False

    def check_untrusted(self) -> None:
        if not (self.machine and self.environment and self.measured):
            raise ValueError("it does not say where and when it was measured")
        try:
            json.dumps(self, allow_nan=False)
        except ValueError:
            raise ValueError("a number is malformed, and no page could show it") from None


class Caller(Model):
    function: str
    file: str | None
    line: int | None


class CalledFunction(Caller):
    caller: Caller | None
    base: Amount
    head: Amount


class Calls(Model):
    functions: Annotated[list[CalledFunction], if_untrusted(list[Any], max_length=100)]


class ProfiledFunction(Caller):
    base: Amount
    head: Amount
    process: Literal["main", "worker"]


class Profile(Model):
    functions: Annotated[list[ProfiledFunction], if_untrusted(list[Any], max_length=100)]


class Versions(Model):
    """Two versions of tensordict. None stands for the one inside an early torchrl."""

    before: Name | None
    after: Name | None


class NarrowedVersions(Versions):
    """The tensordicts around a change and, where its git was at hand, the commit."""

    adjacent: bool = False
    before_commit: Hash | None = None
    commit: Hash | None = None
    subject: str | None = None
    url: str | None = None
    pull_request: str | None = None


class Attribution(Model):
    """A swap or a bridge: a paired run that tells the two projects apart."""

    is_certain: bool


class Finding(Check):
    """A confirmed change, with its commit and its cause."""

    project: ProjectName
    swaps: list[Attribution]
    basis: str
    why: str
    exact: bool
    candidates: list[Hash]
    calls: Calls | None
    tensordict_step: NarrowedVersions | None
    tensordict: Versions | None = None
    bridge: Attribution | None = None
    profile: Profile | None = None
    not_profiled: str | None = None
    subject: str = ""
    date: int = 0
    url: str = ""
    pull_request: str | None = None

    def check_untrusted(self) -> None:
        super().check_untrusted()
        is_beyond = {"slower": self.low > 1, "faster": self.high < 1}.get(self.verdict)
        if not (is_beyond and self.low <= self.ratio <= self.high):
            raise ValueError("its interval does not bear its verdict out")


C = TypeVar("C", bound=Check)


@dataclass(frozen=True)
class Log(Generic[C]):
    path: Path
    kind: type[C] = Check  # type: ignore[assignment]

    def read(self) -> list[C]:
        return read_models(self.path, self.kind)

    def read_untrusted(self, besides: Sequence[Check]) -> list[C]:
        """Reads the lines that are new in the stricter mode. Stored ones need not pass it."""
        new = (record for record in read_records(self.path) if record not in besides)
        return [parse(self.kind, record, self.path, untrusted=True) for record in new]

    def add(self, records: Iterable[Record]) -> None:
        with folder_lock(self.path.parent):
            stored = read_records(self.path)
            new = [record for record in records if record not in stored]
            lines = {repr(record): record for record in (*stored, *new)}
            if new:
                write_records(self.path, lines.values())

    def supersede(self, commits: Set[str]) -> None:
        with folder_lock(self.path.parent):
            stored = self.read()
            marked = [
                c | {"superseded": True} if commits & {c.before, c.commit} else c for c in stored
            ]
            if marked != stored:
                write_records(self.path, marked)

    def latest(self) -> list[C]:
        """Returns the newest measurement of each case between each two commits."""
        by_identity = {
            (c.machine, c.environment, c.name, repr(c.params), c.version, c.before, c.commit): c
            for c in sorted(self.read(), key=lambda check: check.measured)
            if not c.superseded
        }
        return list(by_identity.values())


def findings(results: Path) -> Log[Finding]:
    """Returns the log of confirmed changes."""
    return Log(results / "findings.jsonl", Finding)


def checks(results: Path) -> Log[Check]:
    """Returns the log of every paired run of a search, whatever its verdict."""
    return Log(results / "checks.jsonl", Check)


class Mark(Model):
    """A commit up to which a nightly run has come."""

    commit: str
    # If blame ran out of time after that commit: the end of its range.
    until: str | None = None


def read_marks(results: Path) -> list[Mark]:
    return read_models(results / "nightly.jsonl", Mark)


def add_mark(results: Path, commit: str, until: str | None = None) -> None:
    mark = Mark(commit=commit, until=until) if until else Mark(commit=commit)
    write_records(results / "nightly.jsonl", [*read_marks(results), mark])
