"""One version of TorchRL that can be built: a commit, a published wheel or a working tree."""

import hashlib
import io
import shutil
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torchrl_asv.errors import UserError
from torchrl_asv.history.git import GitError, Repository, is_too_old, too_old_message
from torchrl_asv.history.index import Wheel


@dataclass(frozen=True)
class _Revision:
    label: str
    version: str
    # Equal for two revisions exactly when their torchrl/ folders are.
    content: str
    # Seconds since the epoch.
    date: int


@dataclass(frozen=True)
class WheelRevision(_Revision):
    commit: str
    wheel: Wheel


@dataclass(frozen=True)
class GitRevision(_Revision):
    commit: str
    repository: Repository

    def export(self, package: Path) -> None:
        archive = self.repository.raw("archive", "--format=zip", "-0", self.content)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(package)


@dataclass(frozen=True)
class WorkingTree(_Revision):
    root: Path
    files: tuple[Path, ...]
    # The commit that is checked out, if the tree is under git.
    head: str | None
    commit: None = None

    @classmethod
    def read(cls, root: Path) -> Self:
        package, version_file = root / "torchrl", root / "version.txt"
        if not ((package / "__init__.py").is_file() and version_file.is_file()):
            raise UserError(
                f"{root} is not a TorchRL tree: it lacks torchrl/__init__.py or version.txt. "
                "Give the root folder of a TorchRL checkout."
            )
        version = version_file.read_text(encoding="utf-8-sig").strip()
        if is_too_old(version):
            raise UserError(too_old_message(str(root), version))
        files = tuple(_source_files(package))
        digest = hashlib.sha256()
        for file in files:
            digest.update(bytes(file) + hashlib.sha256((package / file).read_bytes()).digest())
        head = Repository(root).find("HEAD") if (root / ".git").exists() else None
        return cls(str(root), version, digest.hexdigest(), int(time.time()), root, files, head)

    def export(self, package: Path) -> None:
        for file in self.files:
            (package / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.root / "torchrl" / file, package / file)


Revision = WheelRevision | GitRevision | WorkingTree


def _source_files(package: Path) -> list[Path]:
    """What a commit of this folder would hold, without what a local install has left in it."""
    files = {path.relative_to(package) for path in package.rglob("*") if path.is_file()}
    if (package.parent / ".git").exists():
        try:
            listing = Repository(package).text("ls-files", "-zco", "--exclude-standard")
        except GitError as error:
            raise UserError(f"git can't read {package.parent}: {error}") from None
        files &= set(map(Path, listing.split("\0")))
    return sorted(file for file in files if file.suffix not in (".pyc", ".so"))
