"""The files of one version of torchrl or tensordict: a wheel, a git tree or a folder's snapshot."""

import hashlib
import io
import itertools
import os
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from torchrl_asv.errors import UserError
from torchrl_asv.history.git import GitError, Repository, is_too_old, too_old_message
from torchrl_asv.store.limits import SNAPSHOT
from torchrl_asv.store.wheels import Wheel


def tag(wheel: Wheel) -> str:
    return f"nightly-{wheel.version}" if wheel.is_nightly else f"v{wheel.version}"


@dataclass(frozen=True)
class _Source:
    label: str
    version: str
    # Equal for two sources exactly when their packages are.
    content: str
    # Seconds since the epoch.
    date: int
    package: str = field(default="torchrl", kw_only=True)


@dataclass(frozen=True)
class WheelSource(_Source):
    # Of the generated history, if the wheel has a place in it.
    commit: str | None
    wheel: Wheel

    @classmethod
    def of(cls, wheel: Wheel, commit: str | None = None) -> Self:
        identity = tag(wheel), wheel.version, wheel.sha256, wheel.uploaded
        return cls(*identity, commit, wheel, package=wheel.project.removesuffix("-nightly"))


@dataclass(frozen=True)
class GitSource(_Source):
    commit: str
    repository: Repository = field(compare=False)

    def export(self, package: Path) -> None:
        # The user's own git settings could convert files, or leave some out.
        as_stored = ("-c", "core.autocrlf=false", "-c", "core.attributesFile=/dev/null")
        archive = self.repository.raw(*as_stored, "archive", "--format=zip", "-0", self.content)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(package)


@dataclass(frozen=True)
class FolderSource(_Source):
    """A checkout as it was when it was read. Later edits don't reach it."""

    root: Path
    files: dict[Path, bytes] = field(compare=False, repr=False)
    # The commit that is checked out, if the folder is under git.
    head: str | None
    commit: None = None

    @classmethod
    def read(cls, root: Path, package: str = "torchrl") -> Self:
        version_file = root / "version.txt"
        if not ((root / package / "__init__.py").is_file() and version_file.is_file()):
            name = "TorchRL" if package == "torchrl" else package
            raise UserError(
                f"{root} is not a {name} tree: it lacks {package}/__init__.py or version.txt. "
                f"Give the root folder of a {name} checkout."
            )
        paths = SNAPSHOT.check(root, itertools.chain([version_file], _files(root / package)))
        version = version_file.read_text(encoding="utf-8-sig").strip()
        if is_too_old(version):
            raise UserError(too_old_message(str(root), version))
        files = {path.relative_to(root / package): path.read_bytes() for path in sorted(paths[1:])}
        digest = hashlib.sha256()
        for file, data in files.items():
            digest.update(bytes(file) + hashlib.sha256(data).digest())
        head = Repository(root).find("HEAD") if (root / ".git").exists() else None
        identity = str(root), version, digest.hexdigest(), int(time.time())
        return cls(*identity, root, files, head, package=package)

    def export(self, package: Path) -> None:
        for file, data in self.files.items():
            (package / file).parent.mkdir(parents=True, exist_ok=True)
            (package / file).write_bytes(data)


Source = WheelSource | GitSource | FolderSource


def _files(package: Path) -> Iterator[Path]:
    """Yields what a commit of this folder would hold, less what a local install has left."""
    paths: Iterable[Path] = package.rglob("*")
    if (package.parent / ".git").exists():
        try:
            listing = Repository(package).raw("ls-files", "-zco", "--exclude-standard")
        except GitError as error:
            raise UserError(f"git can't read {package.parent}: {error}") from None
        paths = {package / name for name in os.fsdecode(listing).split("\0")}
    return (path for path in paths if path.is_file() and path.suffix not in (".pyc", ".so"))
