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
from torchrl_asv.store.limits import SNAPSHOT
from torchrl_asv.store.wheels import Wheel
from torchrl_asv.versions.git import NO_VERSION, GitError, Repository

# Where in torchrl/ tensordict lay, before it became a package in November 2022.
INNER_TENSORDICT = "data/tensordict/tensordict.py"


def project_name(package: str) -> str:
    return "TorchRL" if package == "torchrl" else package


def version_at(version: str, commit: str) -> str:
    """Returns the version of a commit, as in 0.14.0+g54a51073."""
    return f"{version}+g{commit[:8]}"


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
    holds_tensordict: bool = field(default=False, kw_only=True)

    @property
    def full_version(self) -> str:
        """The version, with what tells this source from others of that version."""
        return self.version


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

    @property
    def full_version(self) -> str:
        return version_at(self.version, self.commit)

    def export(self, package: Path) -> None:
        _archive(self.repository, self.content).extractall(package)

    def read_folder(self, folder: str) -> dict[str, bytes]:
        return _committed(self.repository, self.commit, folder)


@dataclass(frozen=True)
class FolderSource(_Source):
    """A checkout as it was when it was read. Later edits don't reach it."""

    root: Path
    files: dict[Path, bytes] = field(compare=False, repr=False)
    # The commit that is checked out, if the folder is under git.
    head: str | None
    commit: None = None
    # True if it stands for the commit `head`, whatever the folder now holds.
    is_committed: bool = False

    @classmethod
    def read(cls, root: Path, package: str = "torchrl") -> Self:
        if not (root / package / "__init__.py").is_file():
            name = project_name(package)
            raise UserError(
                f"{root} is not a {name} tree: it lacks {package}/__init__.py. "
                f"Give the root folder of a {name} checkout."
            )
        stated = [path for path in [root / "version.txt"] if path.is_file()]
        paths = SNAPSHOT.check(root, itertools.chain(stated, _files(root / package)))[len(stated) :]
        version = "".join(path.read_text(encoding="utf-8-sig").strip() for path in stated)
        files = {path.relative_to(root / package): path.read_bytes() for path in sorted(paths)}
        digest = hashlib.sha256()
        for file, data in files.items():
            digest.update(bytes(file) + hashlib.sha256(data).digest())
        head = Repository(root).find("HEAD") if (root / ".git").exists() else None
        identity = str(root), version or NO_VERSION, digest.hexdigest(), int(time.time())
        holds_tensordict = Path(INNER_TENSORDICT) in files
        return cls(*identity, root, files, head, package=package, holds_tensordict=holds_tensordict)

    @property
    def full_version(self) -> str:
        return f"{self.version} in {self.root}"

    def export(self, package: Path) -> None:
        for file, data in self.files.items():
            (package / file).parent.mkdir(parents=True, exist_ok=True)
            (package / file).write_bytes(data)

    def read_folder(self, folder: str) -> dict[str, bytes]:
        if folder == self.package:
            return {f"{folder}/{file}": data for file, data in self.files.items()}
        if self.head and self.is_committed:
            return _committed(Repository(self.root), self.head, folder)
        paths = _files(self.root / folder) if (self.root / folder).is_dir() else ()
        return {
            str(p.relative_to(self.root)): p.read_bytes()
            for p in SNAPSHOT.check(self.root / folder, paths)
        }


Source = WheelSource | GitSource | FolderSource


def files_in(archive: zipfile.ZipFile, folder: str) -> dict[str, bytes]:
    names = (entry.filename for entry in archive.infolist() if not entry.is_dir())
    return {name: archive.read(name) for name in names if name.startswith(f"{folder}/")}


def _committed(repository: Repository, commit: str, folder: str) -> dict[str, bytes]:
    tree = repository.find(f"{commit}:{folder}")
    return files_in(_archive(repository, f"--prefix={folder}/", tree), folder) if tree else {}


def _archive(repository: Repository, *args: str) -> zipfile.ZipFile:
    # The user's own git settings could convert files, or leave some out.
    as_stored = ("-c", "core.autocrlf=false", "-c", "core.attributesFile=/dev/null")
    return zipfile.ZipFile(
        io.BytesIO(repository.raw(*as_stored, "archive", "--format=zip", "-0", *args))
    )


def _files(package: Path) -> Iterator[Path]:
    """Yields what a commit of this folder would hold, less what a local install has left."""
    paths: Iterable[Path] = package.rglob("*")
    if (package.parent / ".git").exists():
        try:
            listing = Repository(package).raw("ls-files", "-zco", "--exclude-standard")
        except GitError as error:
            raise UserError(f"git can't read {package.parent}: {error}") from None
        paths = {package / name for name in os.fsdecode(listing).split("\0")}
    yield from (path for path in paths if path.is_file() and path.suffix not in (".pyc", ".so"))
    # tensordict can't do without its library, and an unpacked wheel has no sources for it.
    if package.name == "tensordict" and not (package / "csrc").is_dir():
        yield from package.glob("*.so")
