"""Chooses how a user's folders are kept from the runs of their code, and says what is not."""

import ast
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from torchrl_asv.store.limits import COPIED_FOLDER
from torchrl_asv_runtime import private_files
from torchrl_asv_runtime.own_code import OwnCode

MOST_NAMED = 3
_TRACKERS = ("wandb", "mlflow", "neptune", "comet_ml", "clearml", "aim", "trackio")
_PATH = re.compile(r"(/\w|~/|\.\./)[^\n]{0,200}")


def protect(code: OwnCode) -> OwnCode:
    """Returns the code with the folders to protect: its projects, or else its own folders."""
    file = Path(code.path.partition("::")[0])
    own = {Path(code.folder), file if file.is_dir() else file.parent}
    for folders in (_outermost(map(_project_of, own)), _outermost(own)):
        is_overlaid = _can_overlay(folders)
        if is_overlaid or all(COPIED_FOLDER.admits(_copied(folder)) for folder in folders):
            break
    else:
        for folder in folders:
            COPIED_FOLDER.check(folder, _copied(folder))
    return replace(code, protected=list(map(str, folders)), is_overlaid=is_overlaid)


def _project_of(folder: Path) -> Path:
    """Returns the checkout that a folder is in, or else the current folder if it is in that."""
    above = [place for place in (folder, *folder.parents) if place.parent != place]
    checkouts = (place for place in above if (place / ".git").exists())
    return next(itertools.chain(checkouts, filter(Path.cwd().__eq__, above)), folder)


def _outermost(folders: Iterable[Path]) -> list[Path]:
    every = set(folders)
    return sorted(folder for folder in every if not every.intersection(folder.parents))


def _can_overlay(folders: list[Path]) -> bool:
    # An overlay would hide what is mounted under it.
    mounts = (Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True))
    if any(folder in mount.parents for mount in mounts for folder in folders):
        return False
    with tempfile.TemporaryDirectory(prefix="trlasv-") as scratch:
        trial = [sys.executable, "-I", private_files.__file__, scratch, *map(str, folders)]
        return not subprocess.run(trial, capture_output=True).returncode


def _copied(folder: Path) -> Iterator[Path]:
    return (path for path, is_linked in private_files.entries(folder) if not is_linked)


def named_outside(code: OwnCode, trees: Iterable[ast.Module]) -> list[str]:
    """Returns the paths beyond the protection that the code or its arguments spell out."""
    constants = (n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    texts = [text for text in constants if isinstance(text, str)]
    # An argument that lies in a copied folder is changed to the copy's.
    given = [re.sub(r"^[-+\w.]+=", "", argument) for argument in code.arguments]

    def is_outside(text: str) -> bool:
        path = Path(code.folder, os.path.expanduser(text)).resolve()  # noqa: PTH111
        is_covered = code.is_overlaid or text in given or text.startswith("..")
        if is_covered and any(map(path.is_relative_to, code.protected)):
            return False
        # Else it is more likely the end of a path.
        return Path(*path.parts[:2]).is_dir() and path.parts[1:2] not in [("dev",), ("proc",)]

    return list(filter(is_outside, filter(_PATH.fullmatch, dict.fromkeys(texts + given))))


def notice(code: OwnCode, outside: Sequence[str], packages: Iterable[str]) -> str:
    """Returns what a user must know before the first run."""
    linked = [
        str(path)
        for folder in dict.fromkeys(map(Path, (code.folder, *code.protected)))
        for path in folder.iterdir()
        if path.is_symlink() or path.is_mount()
        if not (path.is_symlink() and any(map(path.resolve().is_relative_to, code.protected)))
    ]
    paths = [*outside, *linked]
    named = f", such as {', '.join(paths[:MOST_NAMED])}" * bool(paths)
    trackers = [name for name in _TRACKERS if name in packages]
    tracker = f", as {' and '.join(trackers)} may" * bool(trackers)
    within = "" if code.is_overlaid else " or reached by an absolute path"
    return (
        f"It runs many times, each from the files now in {' and '.join(code.protected)}, where "
        f"nothing changes. Not protected: files elsewhere{within}{named}, and what it sends over "
        f"the network{tracker}."
    )
