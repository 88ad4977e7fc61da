"""The version that a change is compared with when only the change is named."""

import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.versions.base import History
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.sources import FolderSource, GitSource, Source

# The repository on GitHub of each package. Any other one there is a fork.
_PROJECTS = {"torchrl": "pytorch/rl", "tensordict": "pytorch/tensordict"}
_ON_GITHUB = re.compile(r".*github\.com[/:](?P<name>[^/]+/[^/]+?)(\.git)?/?", re.I)
_STACKED = re.compile(r"(?P<stem>.*/gh/[^/]+/\d+)/(?P<kind>head|orig)")
_PULL_REQUEST = re.compile(r"(?P<stem>refs/pull/\d+)/head")
_NAME_IT = "name the target with --onto, or both sides: compare BASE HEAD."


class Base(NamedTuple):
    source: Source
    commit: str
    # The commits of the change, and whether it has neither one nor an uncommitted edit.
    commits: int
    is_empty: bool = False


def merge_base(head: Source, history: History | None, target: str | None = None) -> Base:
    """Returns where a change left the main branch, or `target`. For a commit on it, the parent."""
    if isinstance(head, FolderSource):
        return _of_a_folder(head, history, target)
    assert history and head.commit
    repository, base = history.repository, _fork(head.commit, history, target)
    if base == head.commit and not (base := repository.find(f"{base}^") or ""):
        raise UserError(
            f"{head.label} has no parent to compare it with. Name both sides: compare BASE HEAD."
            + repository.shallow_remedy
        )
    return Base(history.source(base), base, len(repository.commits(f"{base}..{head.commit}")))


def is_on_main(source: Source, history: History) -> bool:
    return bool(source.commit) and not history.fork_point(source.commit or "")


def _fork(commit: str, history: History, target: str | None, source: History | None = None) -> str:
    """Returns the newest commit of the main branch, or of `target`, that a commit is or holds."""
    repository = history.repository
    if onto := find_commit(target, history) if target else _own_target(commit, repository):
        base = repository.merge_base(commit, onto)
    elif isinstance(history, GitHistory):
        tips = _main_tips(history, source)
        base = repository.merge_base(commit, *tips) and (history.fork_point(commit, tips) or commit)
        # ghstack marks the commits of its branches, which hold the pull requests below them too.
        is_stacked = "[ghstack-poisoned]" in repository.messages([commit])[commit]
        if base and is_stacked and len(repository.commits(f"{base}..{commit}")) > 1:
            raise UserError(
                f"{repository.label(commit)} is of a stacked pull request, whose target is not "
                f"here. Fetch its branches gh/USER/N/head and gh/USER/N/base, or {_NAME_IT}"
            )
    else:
        base = commit
    if base:
        return base
    raise UserError(
        f"{repository.label(commit)} shares no history with {target or 'the main branch'}. "
        f"Name both sides: compare BASE HEAD.{repository.shallow_remedy}"
    )


def _own_target(commit: str, repository: Repository) -> str | None:
    """Returns the target of the pull request whose head a commit is, if the refs tell it."""
    for ref in repository.text(
        "for-each-ref", "--format=%(refname)", "--points-at", commit
    ).split():
        target = None
        if match := _STACKED.fullmatch(ref):
            target = f"{match['stem']}/base" if match["kind"] == "head" else f"{commit}^"
        elif match := _PULL_REQUEST.fullmatch(ref):
            # GitHub's trial merge, unless it is of an earlier push.
            merge = f"{match['stem']}/merge"
            target = f"{merge}^1" if repository.find(f"{merge}^2") == commit else None
        if found := target and repository.find(target):
            return found
    return None


def _main_tips(history: GitHistory, source: History | None) -> tuple[str, ...]:
    """Returns the project's main branch as a repository knows it, and as far as `source` does."""
    repository, (tip, remote) = history.repository, _published_main(history)
    tips = [tip]
    if isinstance(source, GitHistory) and (theirs := _published_main(source)[0]):
        held = repository.objects(source.repository.commits(theirs), "^{commit}")
        tips.append(next(iter(held), None))
    if found := tuple(filter(None, tips)):
        return found
    git, main = f"git -C {shlex.quote(str(repository.path))}", history.main_name
    fetch = f"{git} fetch {remote} {main}:refs/remotes/{remote}/{main}"
    if not remote:
        address = f"https://github.com/{_PROJECTS[history.package]}"
        fetch = f"{git} remote add --fetch upstream {address}"
    raise UserError(
        f"{repository.path} does not have the project's {main} branch, so the change's base is "
        f"unknown. Run `{fetch}`, or {_NAME_IT}{repository.shallow_remedy}"
    )


def _published_main(history: GitHistory) -> tuple[str | None, str | None]:
    """Returns the tip of the project's main branch, and the project's remote.

    A fork's main branch or a local one may hold a part of the change.
    """
    repository, remotes, project = history.repository, history.remotes, _PROJECTS[history.package]
    on_github = {
        remote: match["name"].lower()
        for remote, address in remotes.items()
        if (match := _ON_GITHUB.fullmatch(address))
    }
    likely = [r for r in remotes if on_github.get(r, project) == project or r == "upstream"]
    remote = min(
        likely,
        key=lambda r: (on_github.get(r) != project, r != "upstream", r != "origin"),
        default=None,
    )
    names = history.main_name, "master"
    refs = [f"refs/remotes/{remote}/{name}" for name in names]
    if not remotes or remote == "origin":
        # As after `git fetch origin main:main` in a clone of one branch.
        refs += [f"refs/heads/{name}" for name in names]
    return next(filter(None, map(repository.find, refs)), None), remote


def _of_a_folder(folder: FolderSource, history: History | None, target: str | None) -> Base:
    if folder.head is None:
        raise UserError(
            f"{folder.root} is not under git, so it has no merge base. Name both sides, "
            f"as in: compare v{folder.version} {folder.root}"
        )
    # Its own repository knows its branch, and the source may not.
    origin = Origin.parse(str(folder.root), "", folder.package)
    own = GitHistory(origin, folder.root, ["main"], False, lambda _: None, folder.package)
    base = _fork(folder.head, own, target, history)
    commits = len(own.repository.commits(f"{base}..{folder.head}"))
    is_empty = not (commits or own.repository.text("status", "--porcelain"))
    source: Source = own.source(base)
    if not (history and history.repository.find_commit(base)):
        source = _snapshot(own.source(base), folder)
    return Base(source, base, commits, is_empty)


def _snapshot(commit: GitSource, folder: FolderSource) -> FolderSource:
    """Returns a commit as a folder, so that no match is stored for one that the source lacks."""
    with tempfile.TemporaryDirectory() as name:
        commit.export(Path(name, commit.package))
        files = FolderSource.read(Path(name), commit.package).files
    identity = {key: getattr(commit, key) for key in ("label", "version", "content", "date")}
    return replace(folder, files=files, head=commit.commit, is_committed=True, **identity)
