"""Published wheels as they are stored: the list behind `pypi`, and each commit's tensordict."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import model_validator, with_config

from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.records import (
    Model,
    Record,
    check_unknown_fields,
    read_models,
    write_records,
)

WHEEL_LIST = "wheels.jsonl"


@with_config(extra="allow")
@dataclass(frozen=True)
class Wheel:
    project: str
    version: str
    filename: str
    sha256: str
    # Seconds since the epoch.
    uploaded: int

    _check = model_validator(mode="after")(check_unknown_fields)

    @property
    def is_nightly(self) -> bool:
        return self.project.endswith("-nightly")

    def record(self) -> Record:
        """Returns the known fields alone, on which the hashes of `pypi` depend."""
        return asdict(self)


def read_wheels(path: Path) -> list[Wheel]:
    return read_models(path, Wheel)


def extend_wheels(path: Path, wheels: Iterable[Wheel]) -> None:
    """Appends the versions that a list lacks."""
    with folder_lock(path.parent):
        stored = read_wheels(path)
        known = {(wheel.project, wheel.version) for wheel in stored}
        if new := [wheel for wheel in wheels if (wheel.project, wheel.version) not in known]:
            write_records(path, map(vars, stored + new))


class Match(Model):
    commit: str
    tensordict: Wheel


class Matches:
    """The tensordict that each commit runs with. The first one stored stands for good."""

    def __init__(self, results: Path) -> None:
        self._path = results / "pairings.jsonl"

    def read(self, untrusted: bool = False) -> list[Match]:
        return read_models(self._path, Match, untrusted)

    def all(self) -> dict[str, Wheel]:
        return {match.commit: match.tensordict for match in reversed(self.read())}

    def get(self, commit: str) -> Wheel | None:
        return self.all().get(commit)

    def keep(self, commit: str, tensordict: Wheel) -> None:
        self.keep_all({commit: tensordict})

    def keep_all(self, matches: Mapping[str, Wheel]) -> None:
        self.add(Match(commit=commit, tensordict=wheel) for commit, wheel in matches.items())

    def add(self, matches: Iterable[Match]) -> None:
        with folder_lock(self._path.parent):
            stored = self.read()
            known = {match.commit for match in stored}
            if new := [match for match in matches if match.commit not in known]:
                write_records(self._path, stored + new)
