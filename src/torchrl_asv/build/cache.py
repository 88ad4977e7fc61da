"""Folders keyed by content, with a size limit, that several runs can use at once.

The least recently used entries are removed first, and never one in use.
"""

import fcntl
import hashlib
import os
import re
import shutil
import weakref
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from torchrl_asv.errors import UserError
from torchrl_asv.store.files import replacing_folder

DEFAULT_LIMIT = "5GB"
_SIZE_FILE = ".size"


def parse_limit(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([MGT])(i?)B?", text.strip(), re.IGNORECASE)
    if match is None:
        raise UserError(f"TORCHRL_ASV_CACHE_SIZE={text!r} is not a size. Write it as 500MB or 5GB.")
    amount, prefix, binary = match.groups()
    return int(float(amount) * (1024 if binary else 1000) ** (2 + "MGT".index(prefix.upper())))


def digest(key: object) -> str:
    """Returns a name for a value that is made of strings, bytes and numbers."""
    return hashlib.sha256(repr(key).encode()).hexdigest()[:20]


class Entry:
    """A cached folder. No run evicts it for as long as this object lives."""

    def __init__(self, path: Path, lease: Path) -> None:
        self.path = path
        # filelock has no plain shared lock.
        descriptor = os.open(lease, os.O_RDWR | os.O_CREAT, 0o666)
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)


class Cache:
    def __init__(self, root: Path, limit: int) -> None:
        self._entries = root / "entries"
        self._locks = root / "locks"
        self._limit = limit

    def get(self, name: str, fill: Callable[[Path], None]) -> Entry:
        """Returns the entry called `name`. If it is missing or damaged, `fill` makes it first."""
        for folder in (self._entries, self._locks):
            folder.mkdir(parents=True, exist_ok=True)
        entry = Entry(self._entries / name, self._locks / f"{name}.lease")
        with FileLock(self._locks / f"{name}.fill"):
            is_new = _recorded_size(entry.path) != _measured_size(entry.path)
            if is_new:
                # A damaged build would otherwise give its bytecode to the new one.
                shutil.rmtree(entry.path, ignore_errors=True)
                with replacing_folder(entry.path) as draft:
                    draft.mkdir()
                    fill(draft)
                    (draft / _SIZE_FILE).write_text(str(_measured_size(draft)))
            (entry.path / _SIZE_FILE).touch()
        if is_new:
            self._trim()
        return entry

    def recent(self, prefix: str) -> list[Path]:
        """Returns entries by last use, newest first. They are not leased, and may vanish."""
        return sorted(self._entries.glob(f"{prefix}*"), key=_last_use, reverse=True)

    def _trim(self) -> None:
        total = 0
        for path in self.recent(""):
            size = _recorded_size(path)
            total += size or 0
            if size is None or total > self._limit:
                self._evict(path)

    def _evict(self, path: Path) -> None:
        # A draft, .NAME.draft, has the lease of its entry.
        with (self._locks / f"{path.stem.lstrip('.')}.lease").open("a") as lease:
            try:
                fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            shutil.rmtree(path, ignore_errors=True)


def _measured_size(path: Path) -> int:
    # A matrix that sets PYTHONOPTIMIZE adds bytecode of its own, which is no damage.
    files = (
        f"{folder}/{name}"
        for folder, _, names in os.walk(path)
        for name in names
        if name != _SIZE_FILE and ".opt-" not in name
    )
    # With pathlib this took a quarter of a cached build's time.
    return sum(map(os.path.getsize, files))


def _recorded_size(path: Path) -> int | None:
    try:
        return int((path / _SIZE_FILE).read_text())
    except (FileNotFoundError, ValueError):
        return None


def _last_use(path: Path) -> float:
    try:
        return (path / _SIZE_FILE).stat().st_mtime
    except FileNotFoundError:
        return 0
