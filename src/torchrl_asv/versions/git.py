"""Read-only questions to a git repository."""

import contextlib
import difflib
import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from torchrl_asv.errors import UserError

NO_VERSION = "0.0.0"
_BARE_VERSION = re.compile(r"^(?=\d+\.\d+\.\d+(?:(?:[abc]|rc)\d*)?(?:$|[~^]))")
# One end of a range, without what follows a ~ or a ^.
_NAME = re.compile(r"(?:^|(?<=^\^)|(?<=\.\.))(?!\.)(?:(?!\.\.)[^~^])+")
_NAMED_REFS = ("refs/tags", "refs/heads", "refs/remotes")
# Before 0.1.0, most releases had a letter, and some tags no v.
_RELEASE_TAG = re.compile(r"v\d+\.\d+\.\d+|v?0\.0\.\d+(?:(?:[abc]|rc)\d*)?")
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"),
)


class GitError(UserError):
    pass


def run_git(*args: str | Path, stdin: bytes = b"") -> bytes:
    # A hook or an alias may have pointed git at some other repository.
    env = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(["git", *args], input=stdin, capture_output=True, env=env)
    except FileNotFoundError:
        raise UserError("git is not installed. Install it and try again.") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


class Header(NamedTuple):
    # Seconds since the epoch.
    date: int
    subject: str


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path

    def raw(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        return run_git("-C", self.path, *args, stdin=stdin)

    def text(self, *args: str | Path) -> str:
        return self.raw(*args).decode(errors="replace").strip()

    def _answer(self, *args: str) -> str | None:
        """Returns what git prints, or None if it finds nothing."""
        with contextlib.suppress(GitError):
            return self.text(*args)
        return None

    def find(self, name: str) -> str | None:
        """Returns the id of the object called `name`, if there is one."""
        return self._answer("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def find_commit(self, name: str) -> str | None:
        """Returns the commit called `name`. As in git, a tag wins over a branch of that name."""
        spellings = (name, _BARE_VERSION.sub("v", name), f"origin/{name}")
        return next(filter(None, (self.find(f"{s}^{{commit}}") for s in spellings)), None)

    def resolve(self, name: str) -> str:
        if commit := self.find_commit(name):
            return commit
        raise self._unknown(name)

    def commits(self, range_spec: str) -> list[str]:
        """Returns the first-parent commits in a range, newest first."""
        # A name holds no space, but may hold a quote.
        spellings = [range_spec.split()]
        with contextlib.suppress(ValueError):
            spellings.append(shlex.split(range_spec))
        for words in itertools.chain(spellings, map(self._with_hashes, spellings)):
            with contextlib.suppress(GitError):
                return self.text("rev-list", "--first-parent", *words, "--").split()
        raise self._unknown(range_spec)

    def _with_hashes(self, words: list[str]) -> list[str]:
        """Returns a range in which each name is replaced by what `find_commit` makes of it."""

        def replace(word: str) -> str:
            return _NAME.sub(lambda name: self.find_commit(name[0]) or name[0], word)

        return [word if word.startswith("-") else replace(word) for word in words]

    def root(self, branch: str) -> str | None:
        """Returns a branch's first commit, which names its history. A shallow clone lacks it."""
        if self.shallow_remedy:
            return None
        return self.text("rev-list", "--first-parent", "--max-parents=0", branch, "--")

    def cut_off(self, commits: Sequence[str]) -> str | None:
        """Returns a warning if a line of commits, newest first, ends only where the clone does."""
        if len(commits) > 1 and not self.find(f"{commits[-1]}^") and self.shallow_remedy:
            return f"Commits before {self.label(commits[-1])} are left out.{self.shallow_remedy}"
        return None

    @cached_property
    def tags(self) -> dict[str, str]:
        """The commit of each tag, oldest first."""
        fields = "%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"
        listing = self.text("for-each-ref", "--sort=creatordate", f"--format={fields}", "refs/tags")
        rows = map(str.split, listing.splitlines())
        return {row[0]: row[-1] for row in rows if row[-2] == "commit"}

    @property
    def release_tags(self) -> list[str]:
        """The releases, oldest first."""
        return sorted(filter(_RELEASE_TAG.fullmatch, self.tags), key=Version)

    @property
    def release_commits(self) -> list[str]:
        return [self.tags[tag] for tag in self.release_tags]

    def label(self, commit: str) -> str:
        """Returns a commit's tag, else its short hash."""
        return self._labels.get(commit, commit[:8])

    @cached_property
    def _labels(self) -> dict[str, str]:
        releases = {self.tags[tag]: tag for tag in reversed(self.release_tags)}
        return {commit: tag for tag, commit in reversed(self.tags.items())} | releases

    def versions(self, commits: Sequence[str]) -> dict[str, str]:
        """Returns what version.txt says in each of the commits that have one."""
        request = "".join(f"{commit}:version.txt\n" for commit in commits)
        stream = self.raw("cat-file", "--batch", stdin=request.encode())
        versions, position = {}, 0
        for commit in commits:
            end = stream.index(b"\n", position)
            header, position = stream[position:end].split(), end + 1
            if header[-1] != b"missing":
                content = stream[position : position + int(header[-1])]
                versions[commit] = content.decode("utf-8-sig", errors="replace").strip()
                position += len(content) + 1
        return versions

    def last_version(self, commit: str) -> str:
        """Returns what version.txt says in a commit, or else last said before it."""
        if version := self.versions([commit]).get(commit):
            return version
        options = ("-1", "--first-parent", "--diff-filter=AM", "--no-patch", "--format=%H")
        last = self.text("log", "--no-show-signature", *options, commit, "--", "version.txt")
        return (last and self.versions([last]).get(last)) or NO_VERSION

    def messages(self, commits: Sequence[str]) -> dict[str, str]:
        """Returns the subject and the body of those of the commits that the repository holds."""
        return {commit: text.strip() for commit, text in self._log(commits, "%s%n%b")}

    def objects(self, commits: Sequence[str], suffix: str) -> dict[str, str]:
        """Returns the id of COMMIT + `suffix`, for each of the commits that has such an object."""
        request = "".join(f"{commit}{suffix}\n" for commit in commits).encode()
        lines = self.raw("cat-file", "--batch-check=%(objectname)", stdin=request).decode()
        return {
            c: id_ for c, id_ in zip(commits, lines.splitlines(), strict=True) if " " not in id_
        }

    def have_one_torchrl(self, one: str, other: str) -> bool:
        trees = self.objects([one, other], ":torchrl")
        return one in trees and trees[one] == trees.get(other)

    def headers(self, commits: Sequence[str]) -> dict[str, Header]:
        """Returns the date and subject of those of the commits that the repository holds."""
        rows = ((commit, *text.split(" ", 1)) for commit, text in self._log(commits, "%ct %s"))
        return {commit: Header(int(date), subject) for commit, date, subject in rows}

    def _log(self, commits: Sequence[str], fields: str) -> list[list[str]]:
        request = "\n".join(self.objects(commits, "^{commit}").values()).encode()
        if not request:
            return []
        options = ("--no-walk=unsorted", "--stdin", "--no-show-signature", f"--format=%H {fields}")
        listing = self.raw("log", "-z", *options, stdin=request).decode(errors="replace")
        return [entry.split(" ", 1) for entry in listing.split("\0") if entry]

    def merge_base(self, one: str, *others: str) -> str | None:
        return self._answer("merge-base", one, *others)

    @property
    def shallow_remedy(self) -> str:
        """A sentence to add to an error that a shallow clone may have caused."""
        if self.text("rev-parse", "--is-shallow-repository") != "true":
            return ""
        return f" This clone is shallow: git -C {shlex.quote(str(self.path))} fetch --unshallow"

    def _unknown(self, name: str) -> UserError:
        if nearest := self._nearest(name):
            advice = f"The nearest names are: {', '.join(nearest)}."
        else:
            example = f", such as {self.release_tags[-1]}" if self.release_tags else ""
            listing = f"git -C {shlex.quote(str(self.path))} log --oneline --decorate --all"
            advice = f"Name a commit, a branch or a tag{example}. To list them: {listing}"
        return UserError(f"Unknown revision {name!r}. {advice}{self.shallow_remedy}")

    def _nearest(self, text: str) -> list[str]:
        """Returns the tags and branches most like each name in a text that is unknown."""
        refs = self.text("for-each-ref", "--format=%(refname:strip=2)", *_NAMED_REFS).split()
        nearest: list[str] = []
        for name in (n for word in text.split() for n in _NAME.findall(word)):
            if not self.find_commit(name):
                series = f"v{name.lower().removeprefix('v')}."
                patches = [tag for tag in self.release_tags if tag.startswith(series)]
                nearest += patches or difflib.get_close_matches(name, refs, cutoff=0.7)
        return nearest
