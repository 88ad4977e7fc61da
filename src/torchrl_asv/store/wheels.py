"""Published wheels as they are stored: the list behind `pypi`, and each commit's tensordict."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import field_serializer, with_config

from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.records import Model, Record, read_models, write_records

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


@with_config(extra="allow")
@dataclass(frozen=True)
class TensordictCommit:
    commit: str
    # git's id of its tensordict/ folder.
    tree: str
    # Seconds since the epoch.
    date: int
    # As in 0.14.0+g54a51073.
    version: str


# What a commit of torchrl can be matched with.
Tensordict = Wheel | TensordictCommit


def date_of(tensordict: Tensordict) -> int:
    return tensordict.uploaded if isinstance(tensordict, Wheel) else tensordict.date


def content_of(tensordict: Tensordict) -> str:
    return tensordict.sha256 if isinstance(tensordict, Wheel) else tensordict.tree


class Match(Model):
    commit: str
    tensordict: Tensordict
    # False in formats 1 and 2, where a date could choose a patch of an old series.
    is_on_main: bool = False

    @field_serializer("tensordict")
    def _with_unknown_fields(self, tensordict: Tensordict) -> Record:
        return vars(tensordict)

    def check_untrusted(self) -> None:
        if unknown := vars(self.tensordict).keys() - asdict(self.tensordict).keys():
            raise ValueError(f"the field {min(unknown)!r} is unknown")


class Matches:
    """The tensordict that each commit runs with. The first one stored stands, until removed."""

    def __init__(self, results: Path) -> None:
        self._path = results / "pairings.jsonl"

    def lock(self) -> FileLock:
        return folder_lock(self._path.parent)

    def read(self, untrusted: bool = False) -> list[Match]:
        return read_models(self._path, Match, untrusted)

    def all(self) -> dict[str, Tensordict]:
        return {match.commit: match.tensordict for match in reversed(self.read())}

    def get(self, commit: str) -> Tensordict | None:
        return self.all().get(commit)

    def keep(self, commit: str, tensordict: Tensordict) -> None:
        self.add([Match(commit=commit, tensordict=tensordict, is_on_main=True)])

    def settle(self, removed: Collection[str], confirmed: Collection[str]) -> None:
        """Removes some commits' matches, and marks others as being on tensordict's main branch."""
        with self.lock():
            kept = (match for match in self.read() if match.commit not in removed)
            marked = [m.replace(is_on_main=True) if m.commit in confirmed else m for m in kept]
            write_records(self._path, marked)

    def add(self, matches: Iterable[Match]) -> None:
        with self.lock():
            stored = self.read()
            known = {match.commit for match in stored}
            if new := [match for match in matches if match.commit not in known]:
                write_records(self._path, stored + new)
