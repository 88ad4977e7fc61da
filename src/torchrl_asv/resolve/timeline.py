"""A line of commits as a line of builds. Commits with one torchrl/ tree and match share one."""

import itertools
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from torchrl_asv.history.base import History
from torchrl_asv.history.index import Index
from torchrl_asv.history.wheel_history import WheelHistory
from torchrl_asv.resolve import matching
from torchrl_asv.store.wheels import Matches, Wheel


@dataclass(frozen=True)
class Stretch:
    """Neighbouring commits that share a build."""

    key: str
    commits: tuple[str, ...]
    # Of its first commit, in the line.
    position: int


class Timeline:
    def __init__(self, commits: Sequence[str], keys: Mapping[str, str]) -> None:
        self.commits = list(commits)
        self.stretches: list[Stretch] = []
        position = 0
        for key, group in itertools.groupby(commits, keys.__getitem__):
            self.stretches.append(Stretch(key, tuple(group), position))
            position += len(self.stretches[-1].commits)

    def index_at(self, position: int) -> int:
        return bisect_right(self.stretches, position, key=lambda stretch: stretch.position) - 1


@dataclass
class BuildKeys:
    """Says which commits would get the same build, without making any."""

    history: History
    index: Index
    matches: Matches
    is_tensordict_fixed: bool

    def of(self, commits: Sequence[str]) -> dict[str, str]:
        keys = {commit: commit for commit in commits}
        if isinstance(self.history, WheelHistory):
            return keys
        trees = self.history.repository.objects(commits, ":torchrl")
        if self.is_tensordict_fixed:
            return keys | trees
        stored = self.matches.all()
        likely = {c: f"{trees[c]} {w.sha256}" for c, w in self._likely(list(trees), stored).items()}
        # Where the likeliest tensordict failed the check, it will for the same tree again.
        actual = {c: f"{trees[c]} {stored[c].sha256}" for c in trees if c in stored}
        outcomes = {likely[commit]: key for commit, key in actual.items()}
        return keys | {c: outcomes.get(key, key) for c, key in likely.items()} | actual

    def share_match(self, commit: str, keys: Mapping[str, str]) -> None:
        """Gives a commit the match of another with its key, though a newer one be out by now."""
        shared = (w for other, w in self.matches.all().items() if keys.get(other) == keys[commit])
        if tensordict := next(shared, None):
            self.matches.keep(commit, tensordict)

    def _likely(self, commits: list[str], stored: Mapping[str, Wheel]) -> dict[str, Wheel]:
        """Returns the resolver's first choice for many commits at once, if nothing were stored."""
        forks = {commit: self.history.fork_point(commit) for commit in commits}
        headers = self.history.repository.headers([forks[c] or c for c in commits])
        return {
            commit: stored.get(fork or "")
            or matching.match_by_date(headers[fork or commit].date, self._tensordicts)[0]
            for commit, fork in forks.items()
        }

    @cached_property
    def _tensordicts(self) -> list[Wheel]:
        return matching.published_tensordicts(self.index)
