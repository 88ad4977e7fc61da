"""The version that a change is compared with when only the change is named."""

import tempfile
from dataclasses import replace
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.versions.base import History
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.sources import FolderSource, GitSource, Source


def merge_base(head: Source, history: History | None, target: str | None = None) -> Source:
    """Returns where a change left the main branch, or `target`. For a commit on it, the parent."""
    if isinstance(head, FolderSource):
        return _of_a_folder(head, history, target)
    assert history and head.commit
    base = _fork(head.commit, history, target)
    if base == head.commit and not (base := history.repository.find(f"{base}^") or ""):
        raise UserError(
            f"{head.label} has no parent to compare it with. Name both sides: compare BASE HEAD."
            + history.repository.shallow_remedy
        )
    return history.source(base)


def is_on_main(source: Source, history: History) -> bool:
    return bool(source.commit) and not history.fork_point(source.commit or "")


def _fork(commit: str, history: History, target: str | None) -> str:
    """Returns the newest commit of the main branch, or of `target`, that a commit is or holds."""
    repository = history.repository
    if target:
        base = repository.merge_base(commit, find_commit(target, history))
    elif isinstance(history, GitHistory) and not repository.merge_base(commit, history.branches[0]):
        base = None
    else:
        base = history.fork_point(commit) or commit
    if base:
        return base
    raise UserError(
        f"{repository.label(commit)} shares no history with {target or history.branches[0]}. "
        f"Name both sides: compare BASE HEAD.{repository.shallow_remedy}"
    )


def _of_a_folder(folder: FolderSource, history: History | None, target: str | None) -> Source:
    if folder.head is None:
        raise UserError(
            f"{folder.root} is not under git, so it has no merge base. Name both sides, "
            f"as in: compare v{folder.version} {folder.root}"
        )
    # Its own repository knows its branch, and the source may not.
    origin = Origin.parse(str(folder.root), "", folder.package)
    own = GitHistory(origin, folder.root, ["main"], False, lambda _: None, folder.package)
    base = _fork(folder.head, own, target)
    if history and history.repository.find_commit(base):
        return own.source(base)
    return _snapshot(own.source(base), folder)


def _snapshot(commit: GitSource, folder: FolderSource) -> FolderSource:
    """Returns a commit as a folder, so that no match is stored for one that the source lacks."""
    with tempfile.TemporaryDirectory() as name:
        commit.export(Path(name, commit.package))
        files = FolderSource.read(Path(name), commit.package).files
    identity = {key: getattr(commit, key) for key in ("label", "version", "content", "date")}
    return replace(folder, files=files, head=commit.commit, **identity)
