"""History from a git URL or a local clone."""

import contextlib
import shlex
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from filelock import FileLock

from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.store.files import replacing_folder
from torchrl_asv.versions.git import GitError, Repository, run_git
from torchrl_asv.versions.origin import Origin, source_remedy, without_credentials
from torchrl_asv.versions.sources import INNER_TENSORDICT, GitSource, project_name


class GitHistory:
    def __init__(
        self,
        source: Origin,
        mirrors: Path,
        branches: list[str],
        pull: bool,
        say: Callable[[str], None],
        package: str = "torchrl",
    ) -> None:
        self._origin, self._say = source, say
        self.package, self._remedy = package, source_remedy(package)
        self._configured_branches, self.main_name = branches, branches[0]
        self._line_of = cache(self._commits_of)
        if source.kind == "clone":
            self.repository = _open_clone(Path(source.location), self._remedy)
        else:
            self.repository = Repository(mirrors / source.slug)
            if not self.repository.path.exists():
                say(f"Cloning {source}")
                self._clone()
            elif pull:
                say(f"Fetching {source}")
                self._fetch("--prune", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if not self.repository.find(f"{self.branches[0]}:{package}"):
            raise UserError(
                f"{source} is not a {project_name(package)} repository: "
                f"{self.branches[0]} has no {package}/ folder. {self._remedy}"
            )

    @cached_property
    def branches(self) -> list[str]:
        """The branches that the site plots, the main one first."""
        found = []
        for name in self._configured_branches:
            # A tag may share the branch's name, and git would prefer the tag.
            local = f"heads/{name}" if name in self.repository.tags else name
            found += [s for s in (local, f"origin/{name}") if self.repository.find(s)][:1]
        # Without this, `asv run HEAD^!` on a feature branch would be missing from the site.
        if self.repository.find("HEAD"):
            checked_out = self.repository.text("rev-parse", "--abbrev-ref", "HEAD")
            if checked_out not in found and (checked_out != "HEAD" or not found):
                found.append(checked_out)
        return found or self._configured_branches

    @cached_property
    def development_line(self) -> list[str]:
        """The commits whose dates choose their tensordict, oldest first."""
        return max(map(self.repository.commits, self._main_tips), key=len)[::-1]

    def source(self, commit: str) -> GitSource:
        """Returns the files of the package at a commit."""
        label = self.repository.label(commit)
        if commit == self._edited_head:
            self._edited_head = None
            folder = shlex.quote(str(self.repository.path))
            remedy = "HEAD" if self.package == "torchrl" else f"BASE HEAD --head-{self.package}"
            self._say(
                f"{folder} has uncommitted changes, which its HEAD ({label}) leaves out. "
                f"To measure them: torchrl-asv compare {remedy} {folder}"
            )
        tree = self.repository.find(f"{commit}:{self.package}")
        if tree is None:
            raise BuildError(f"{label} has no {self.package}/ folder")
        date = int(self.repository.text("rev-list", "-1", "--timestamp", commit).split()[0])
        return GitSource(
            *(label, self.repository.last_version(commit), tree, date, commit, self.repository),
            package=self.package,
            holds_tensordict=bool(self.repository.find(f"{tree}:{INNER_TENSORDICT}")),
        )

    def fork_point(self, commit: str, tips: tuple[str, ...] = ()) -> str | None:
        """Returns where a commit left the main branch, or that of `tips`. None if it is on it."""
        line = self._line_of(tips := tips or self._main_tips)
        if commit in line or not (start := self.repository.merge_base(commit, *tips)):
            return None
        # A branch that has been merged is its own merge base, so follow it back to the main line.
        return next((c for c in self.repository.commits(start) if c in line), None)

    def pull_request(self, number: int) -> str:
        """Returns the head commit of a pull request."""
        ref = f"refs/pull/{number}/head"
        if self._origin.kind == "url":
            try:
                self._fetch(f"+{ref}:{ref}")
            except UserError as error:
                raise UserError(f"Can't fetch pull request {number}. {error}") from None
            # It tells the target. GitHub has one only while the pull request is open.
            with contextlib.suppress(UserError):
                self._fetch(f"+refs/pull/{number}/merge:refs/pull/{number}/merge")
        if commit := self.repository.find(ref):
            return commit
        raise UserError(
            f"The clone {self._origin} doesn't hold pull request {number}, and is never modified. "
            f"Run this in it first: git fetch origin {ref}:{ref}"
        )

    def addresses(self) -> list[str]:
        """Returns the URLs of the repositories that this history is known to come from."""
        return [str(self._origin)] if self._origin.kind == "url" else [*self.remotes.values()]

    @cached_property
    def remotes(self) -> dict[str, str]:
        """The address from which each of a clone's remotes is fetched."""
        rows = (line.split("\t") for line in self.repository.text("remote", "-v").splitlines())
        return {
            row[0]: without_credentials(row[-1].partition(" (fetch)")[0])
            for row in rows
            if " (fetch)" in row[-1]
        }

    @cached_property
    def _edited_head(self) -> str | None:
        """The commit that a clone has checked out, if its package has changed since."""
        is_checkout = (self.repository.path / ".git").exists()
        if is_checkout and self.repository.text("status", "--porcelain", "--", self.package):
            return self.repository.find("HEAD")
        return None

    @cached_property
    def _main_tips(self) -> tuple[str, ...]:
        """The main branch, and what a clone has fetched of it but not yet pulled."""
        fetched = f"refs/remotes/*/{self.main_name}"
        tips = self.repository.text("for-each-ref", "--format=%(objectname)", fetched).split()
        return self.branches[0], *tips

    def _commits_of(self, tips: tuple[str, ...]) -> set[str]:
        return {commit for tip in tips for commit in self.repository.commits(tip)}

    def _clone(self) -> None:
        with self._lock():
            if not self.repository.path.exists():
                with replacing_folder(self.repository.path) as draft:
                    # Not --mirror, which would fetch the ref of every pull request ever opened.
                    self._reach("clone", "--bare", "--", self._origin.location, draft)
                    Repository(draft).raw("remote", "remove", "origin")

    def _fetch(self, *args: str) -> None:
        with self._lock():
            self._reach("-C", self.repository.path, "fetch", self._origin.location, *args)

    def _lock(self) -> FileLock:
        self.repository.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.repository.path.with_suffix(".lock"))

    def _reach(self, *args: str | Path) -> None:
        try:
            run_git(*args)
        except GitError as error:
            lines = without_credentials(str(error)).splitlines() or ["git failed"]
            cause = next((line for line in lines if line.startswith("fatal:")), lines[-1])
            raise UserError(f"Can't read {self._origin} ({cause}). {self._remedy}") from None


def _open_clone(folder: Path, remedy: str) -> Repository:
    repository = Repository(folder)
    # Otherwise git would answer for whichever repository the folder happens to lie in.
    if not ((folder / ".git").exists() or (folder / "objects").is_dir()):
        raise UserError(f"{folder} is not the root of a git repository. {remedy}")
    try:
        repository.raw("rev-parse", "--git-dir")
    except GitError as error:
        raise UserError(f"git can't read {folder} ({error}). {remedy}") from None
    return repository
