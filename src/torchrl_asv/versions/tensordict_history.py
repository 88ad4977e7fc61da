"""tensordict's git history, which TENSORDICT_SOURCE names."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store.records import Record
from torchrl_asv.store.wheels import TensordictCommit
from torchrl_asv.versions.git import NO_VERSION
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.links import TENSORDICT_HOME, Links
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.sources import GitSource, version_at

STALE_DAYS = 30


class TensordictHistory(GitHistory):
    _has_warned = False

    def __init__(
        self, source: Origin, mirrors: Path, pull: bool, say: Callable[[str], None]
    ) -> None:
        super().__init__(source, mirrors, ["main"], pull, say, "tensordict")

    @cached_property
    def commits(self) -> list[TensordictCommit]:
        """The commits of main that changed the package, oldest first."""
        line, repository = self.development_line, self.repository
        trees = repository.objects(line, f":{self.package}")
        headers, versions = repository.headers(line), repository.versions(line)
        found: list[TensordictCommit] = []
        version, date = NO_VERSION, 0
        for commit in line:
            version = versions.get(commit) or version
            if commit in trees and not (found and found[-1].tree == trees[commit]):
                # Dates must give the order, though a stack of commits lands in one second.
                date = max(date + 1, headers[commit].date)
                name = version_at(version, commit)
                found.append(TensordictCommit(commit, trees[commit], date, name))
        return found

    def require_date(self, date: int) -> None:
        """Refuses a date that a shallow clone doesn't reach, and warns once of a stale clone."""
        if date < self.commits[0].date and (remedy := self.repository.shallow_remedy):
            raise UserError(f"{self._origin} lacks the tensordict of that commit's time.{remedy}")
        if date > self.commits[-1].date + STALE_DAYS * 86_400 and not self._has_warned:
            self._has_warned = True
            self._say(
                f"tensordict's main in {self._origin} ends over {STALE_DAYS} days before the "
                "torchrl to match, which gets its last commit. Fetch the clone if it is stale."
            )

    def describe(self, before: str, commit: str, is_next: bool) -> Record:
        """Returns where to read what came after `before`. `is_next`: only `commit` can have."""
        links = Links.of(self, TENSORDICT_HOME)
        return {
            "subject": self.repository.headers([commit])[commit].subject if is_next else None,
            "url": links.changes(before, commit, is_next),
            "pull_request": links.pull_request_of(commit) if is_next else None,
        }

    def matched(self, match: TensordictCommit) -> GitSource:
        """Returns the files of a stored match."""
        if not self.repository.find(f"{match.commit}^{{commit}}"):
            raise UserError(
                f"The results were measured with tensordict {match.version}, and {self._origin} "
                f"lacks that commit. Fetch it, or set TENSORDICT_SOURCE as it was."
            )
        return self.source(match.commit)
