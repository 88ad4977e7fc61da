"""Where on the web to read what a commit changed."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self
from urllib.parse import quote

from torchrl_asv.history.base import History
from torchrl_asv.history.wheel_history import WheelHistory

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
    upstream: str | None = None

    @classmethod
    def of(cls, history: History, project_url: str) -> Self:
        fork = next(filter(None, map(_ON_GITHUB.search, history.addresses())), None)
        upstream = project_url.rstrip("/")
        return cls(history, f"https://github.com/{fork[1]}" if fork else upstream, upstream)

    def changes(self, before: str, commit: str, is_next: bool) -> str:
        """Returns the address of what came after `before`. `is_next`: nothing lies between."""
        if not isinstance(self.history, WheelHistory):
            return f"{self.home}/" + (
                f"commit/{commit}" if is_next else f"compare/{before}...{commit}"
            )
        repository = self.history.repository
        labels = [quote(repository.label(end)) for end in (before, commit)]
        if not labels[1].startswith("nightly"):
            return f"{self.home}/compare/{'...'.join(labels)}"
        # A nightly names no commit, so these are the commits of the days in question.
        headers = repository.headers([before, commit])
        since, until = (
            datetime.fromtimestamp(headers[c].date, UTC).date() for c in (before, commit)
        )
        return f"{self.home}/commits/main?since={since}&until={until}"

    def pull_request(self, subject: str) -> str | None:
        match = _IN_SUBJECT.search(subject)
        return match and f"{self.upstream or self.home}/pull/{match[1] or match[2]}"

    def pull_request_of(self, commit: str) -> str | None:
        """Returns the pull request that a commit's subject or its last trailer names."""
        subject, _, body = self.history.repository.message(commit).partition("\n")
        return self.pull_request(subject) or next(reversed(_IN_TRAILER.findall(body)), None)
