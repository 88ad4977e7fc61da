"""Writes that a crash or a second run can't tear."""

import contextlib
import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def write_atomically(path: Path, text: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(text if isinstance(text, bytes) else text.encode())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yields the path of a draft, which takes the folder's place if all goes well."""
    draft, last = (folder.with_name(f".{folder.name}.{state}") for state in ("draft", "last"))
    # Killed between the two renames below.
    if last.exists() and not folder.exists():
        last.rename(folder)
    try:
        for stale in (draft, last):
            shutil.rmtree(stale, ignore_errors=True)
        yield draft
        paths = (_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(folder))
        # It fails if the folder is new, and on NFS.
        if ctypes.CDLL(None).renameat2(*paths, _RENAME_EXCHANGE):
            if folder.exists():
                folder.rename(last)
            draft.rename(folder)
            shutil.rmtree(last, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def folder_lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(os.fspath(folder.resolve() / ".lock"), is_singleton=True)
