"""Paired times as they are stored: a ratio to the reference, times the reference's own level.

A level is the mean of the reference's turns when a case first runs on a machine. If levels.jsonl
is lost, it is recovered from the stored times.
"""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.records import (
    Model,
    Name,
    Plain,
    if_untrusted,
    parse,
    read_models,
    write_records,
)

Positive = Annotated[float, if_untrusted(float, gt=1e-15, lt=1e9)]
# The machine, the stack, the case, its benchmark's version, and the reference.
LevelKey = tuple[str, str, str, str, str]


class PairedTime(Model):
    """One case's time over the reference's, with its 99% interval."""

    reference: Name
    # The reference's seconds, by which the ratio was multiplied for asv's file.
    level: Positive
    ratio: Positive
    low: Positive
    high: Positive
    # The standard error of the ratio's logarithm.
    error: Positive
    # For each pair, the raw seconds of each turn: `base` is the reference, `head` the build.
    pairs: Annotated[list[Any], if_untrusted(list[dict[str, list[Positive]]])]


class Level(Model):
    """The reference's own time for one case, on one machine and stack."""

    machine: Name
    environment: Name
    case: str
    version: Plain
    reference: Name
    seconds: Positive

    @classmethod
    def of(cls, key: LevelKey, seconds: float) -> Self:
        return cls.model_validate(dict(zip(cls.model_fields, (*key, seconds), strict=True)))

    @property
    def key(self) -> LevelKey:
        return self.machine, self.environment, self.case, self.version, self.reference


class Levels:
    """The stored levels. A case's first one stands for good, so that its series has no seam."""

    def __init__(self, results: Path) -> None:
        self._path = results / "levels.jsonl"

    def read(self) -> list[Level]:
        return read_models(self._path, Level)

    def read_untrusted(self, wanted: Container[LevelKey]) -> list[Level]:
        levels = (level for level in self.read() if level.key in wanted)
        return [parse(Level, level.dump(), self._path, untrusted=True) for level in levels]

    def all(self) -> dict[LevelKey, float]:
        return {level.key: level.seconds for level in reversed(self.read())}

    def add(self, levels: Iterable[Level]) -> None:
        with folder_lock(self._path.parent):
            stored = self.read()
            known = {level.key for level in stored}
            if new := [level for level in levels if level.key not in known]:
                write_records(self._path, stored + new)
