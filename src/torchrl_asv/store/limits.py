"""Limits on the size of what is read, well above real sizes. They are checked before reading."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from torchrl_asv.errors import UserError


@dataclass(frozen=True)
class Limit:
    # What it limits, and the remedy.
    what: str
    remedy: str
    megabytes: int
    files: int = 1

    def check(self, place: Path, paths: Iterable[Path]) -> list[Path]:
        """Returns the paths, unless they are too many or too large together."""
        found = list(itertools.islice(paths, self.files + 1))
        if len(found) > self.files:
            raise self._passed(place, f"has more than {self.files:,} files")
        if sum(path.stat().st_size for path in found if path.is_file()) > self.megabytes * 1e6:
            raise self._passed(place, f"is larger than {self.megabytes:,} MB")
        return found

    def admits(self, paths: Iterable[Path]) -> bool:
        try:
            self.check(Path(), paths)
        except UserError:
            return False
        return True

    def _passed(self, place: Path, how: str) -> UserError:
        return UserError(f"{place} {how}, which is the limit for {self.what}. {self.remedy}")


STORED_FILE = Limit("a stored file", "Restore it, or move it away.", 200)
ARTIFACT = Limit("an artifact", "Use more shards.", 2000, 100_000)
OWN_FILE = Limit("a script or a test file", "Move its data into another file.", 10, 1)
NOTEBOOK = Limit("a notebook", "Clear its outputs.", 200, 1)
COPIED_FOLDER = Limit(
    "a folder that is copied for each run, as it must be where Linux allows no overlay",
    "Move its data elsewhere and leave a link, or allow unprivileged user namespaces.",
    500,
    20_000,
)
SNAPSHOT = Limit("a folder's snapshot", "Move data out of it, or let git ignore it.", 200, 20_000)


def require_small(path: Path) -> Path:
    """Returns the path of a stored file, unless it is past its limit or would never end."""
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a plain file. Restore it, or move it away.")
    return STORED_FILE.check(path, [path])[0]


def require_within_limits(results: Path) -> None:
    """Checks the files of a results folder that asv may read by itself."""
    for path in itertools.chain(results.glob("*.json"), results.glob("*/*.json")):
        require_small(path)
