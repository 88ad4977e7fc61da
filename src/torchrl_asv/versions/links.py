"""Where on the web to read what a commit changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self
from urllib.parse import quote

from torchrl_asv.versions.base import History
from torchrl_asv.versions.wheel_history import WheelHistory

TENSORDICT_HOME = "https://github.com/pytorch/tensordict"
_PACKAGE_FILE = re.compile(r"(torchrl|tensordict)(/[\w-]+)+\.py", re.ASCII)
_ON_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
_IN_SUBJECT = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)\s*$")
# ghstack has spelled it "Pull Request resolved", "Pull-Request-resolved" and "Pull-Request".
_IN_TRAILER = re.compile(
    r"^Pull[ -]Request(?:[ -]resolved)?: *(https://github\.com/[\w.-]+/[\w.-]+/pull/\d+)/?\s*$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Links:
    history: History
    # The repository's page.
    home: str
    # A fork's history holds upstream's numbers of pull requests.
    upstream: str

    @classmethod
    def of(cls, history: History, project_url: str) -> Self:
        fork = next(filter(None, map(_ON_GITHUB.search, history.addresses())), None)
        upstream = project_url.rstrip("/")
        return cls(history, f"https://github.com/{fork[1]}" if fork else upstream, upstream)

    def changes(self, before: str, commit: str, is_next: bool) -> str:
        """Returns the address of what came after `before`. `is_next`: nothing lies between."""
        if not isinstance(self.history, WheelHistory):
            page = f"commit/{commit}" if is_next else f"compare/{before}...{commit}"
            return f"{self.home}/{page}"
        repository = self.history.repository
        labels = [quote(repository.label(end)) for end in (before, commit)]
        if not labels[1].startswith("nightly"):
            if before == commit:
                return f"{self.home}/releases"
            return f"{self.home}/compare/{'...'.join(labels)}"
        # A nightly names no commit, so these are the commits of the days in question.
        headers = repository.headers([before, commit])
        since, until = (
            datetime.fromtimestamp(headers[c].date, UTC).date() for c in (before, commit)
        )
        return f"{self.home}/commits/main?since={since}&until={until}"

    def pull_request_of(self, commit: str) -> str | None:
        messages = self.history.repository.messages([commit]).values()
        return next(map(self.named_in, messages), None)

    def of_commits(self, commits: Sequence[str]) -> dict[str, dict[str, str | None]]:
        """Returns the `url` of what each commit changed, and its `pull_request`."""
        repository = self.history.repository
        is_generated = isinstance(self.history, WheelHistory)
        parents = repository.objects(commits, "^") if is_generated else {}
        return {
            commit: {
                "url": self.changes(parents.get(commit, commit), commit, is_next=True),
                "pull_request": self.named_in(message),
            }
            for commit, message in repository.messages(commits).items()
        }

    def named_in(self, message: str) -> str | None:
        """Returns the pull request that a commit's subject or its last trailer names."""
        subject, _, body = message.partition("\n")
        if match := _IN_SUBJECT.search(subject):
            return f"{self.upstream}/pull/{match[1] or match[2]}"
        return next(reversed(_IN_TRAILER.findall(body)), None)


@dataclass(frozen=True)
class CodeLinks:
    """Links to lines of code. Only the two repositories' pages are trusted."""

    torchrl: str
    tensordict: str = TENSORDICT_HOME
    # False if torchrl's commits are those of the generated history.
    has_commits: bool = True

    @classmethod
    def of(cls, history: History, tensordict: History | None, project_url: str) -> Self:
        other = Links.of(tensordict, TENSORDICT_HOME).home if tensordict else TENSORDICT_HOME
        home = Links.of(history, project_url).home
        return cls(home, other, not isinstance(history, WheelHistory))

    def line(self, file: str, line: int, commit: str | None, version: str) -> str | None:
        """Returns a line's address, given the side's torchrl commit and the file's own version."""
        if not (path := _PACKAGE_FILE.fullmatch(file)):
            return None
        is_torchrl = path[1] == "torchrl"
        home = self.torchrl if is_torchrl else self.tensordict
        revision = commit if is_torchrl and (self.has_commits or not commit) else _revision(version)
        return f"{home}/blob/{quote(revision, safe='')}/{file}#L{line:d}" if revision else None


def _revision(version: str) -> str | None:
    """Returns the commit or the release's tag of a version. A nightly or a folder has neither."""
    if commit := re.fullmatch(r"\S+\+g([0-9a-f]+)", version):
        return commit[1]
    return f"v{version}" if re.fullmatch(r"\d{1,3}(\.\d+){2}", version) else None
