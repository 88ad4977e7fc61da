"""A line of commits as a line of builds. Commits with one torchrl/ tree and match share one."""

import itertools
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torchrl_asv.resolve import matching
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.store.wheels import Matches, Tensordict, content_of
from torchrl_asv.versions.base import History
from torchrl_asv.versions.sources import INNER_TENSORDICT
from torchrl_asv.versions.wheel_history import WheelHistory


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
    tensordicts: Tensordicts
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
        alone = self.history.repository.objects(list(trees), f":torchrl/{INNER_TENSORDICT}")
        matches = self.likely([commit for commit in trees if commit not in alone], stored)
        likely = {c: f"{trees[c]} {content_of(match)}" for c, match in matches.items()}
        # Where the likeliest tensordict failed the check, it will for the same tree again.
        actual = {c: f"{trees[c]} {content_of(stored[c])}" for c in likely if c in stored}
        outcomes = {likely[commit]: key for commit, key in actual.items()}
        return keys | trees | {c: outcomes.get(key, key) for c, key in likely.items()} | actual

    def share_match(self, commit: str, keys: Mapping[str, str]) -> None:
        """Gives a commit the match of another with its key, though a newer one be out by now."""
        shared = (w for other, w in self.matches.all().items() if keys.get(other) == keys[commit])
        if tensordict := next(shared, None):
            self.matches.keep(commit, tensordict)

    def likely(self, commits: list[str], stored: Mapping[str, Tensordict]) -> dict[str, Tensordict]:
        """Returns the resolver's first choice for many commits, had they none stored."""
        forks = {commit: self.history.fork_point(commit) for commit in commits}
        headers = self.history.repository.headers([forks[c] or c for c in commits])
        bounds = matching.bounds_along(self.history.development_line, stored)

        def by_date(commit: str) -> Tensordict:
            within = bounds.get(commit, (None, None))
            return self.tensordicts.by_date(headers[commit].date, within)[0]

        return {c: stored.get(fork or "") or by_date(fork or c) for c, fork in forks.items()}
