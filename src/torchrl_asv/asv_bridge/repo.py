"""asv's view of the selected history."""

from bisect import bisect_right
from collections.abc import Container, Iterable
from functools import cache, cached_property
from itertools import accumulate, chain, count
from pathlib import Path

from asv import util
from asv.plugins.git import Git
from asv.repo import NoSuchNameError

from torchrl_asv.errors import UserError
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.places import with_tags_beside


class _SearchedList(list[str]):
    """A list with a fast `in`, since asv looks in a branch's list for every result."""

    def __init__(self, commits: Iterable[str], members: Iterable[str]) -> None:
        super().__init__(commits)
        self._members = frozenset(members)

    def __contains__(self, commit: object) -> bool:
        return commit in self._members


class TorchRLRepo(Git):
    """asv's git support, on a repository that is already open and up to date."""

    dvcs = "torchrl"

    # The site's branches, the main one first. asv tells a repository only its URL.
    branches: list[str] = []

    def __init__(self, url: str, mirror_path: str) -> None:
        self._git = util.which("git")
        self._path = url
        self._pulled = True
        self._default_branch = "HEAD"
        self._repository = Repository(Path(url))
        # A publish asks for the same range once for each case that changed there.
        self._commits = cache(self._repository.commits)

    def get_hash_from_name(self, name: str | None) -> str:
        try:
            return self._repository.resolve(self.get_branch_name(name))
        except UserError:
            raise NoSuchNameError(name) from None

    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        return list(self._commits(range_spec))

    def get_branch_commits(self, branch: str | None) -> list[str]:
        """Returns a branch with the releases beside it. What leads up to those is `in` it too."""
        line = super().get_branch_commits(branch)
        if branch not in self.branches[:1]:
            return _SearchedList(line, line)
        placed, listed = self._main_with_tags, {*line, *self._repository.release_commits}
        return _SearchedList((commit for commit in reversed(placed) if commit in listed), placed)

    def get_revisions(self, commits: Container[str]) -> dict[str, int]:
        """Numbers the main branch evenly, with the other branches between its commits by date."""
        options = ("--exclude=refs/replace/*", "--all", "--topo-order", "--reverse")
        positions = self._positions_on_branches
        rest = (
            c for c in self._repository.text("rev-list", *options).split() if c not in positions
        )
        after = dict(zip(rest, count(max(positions.values(), default=-1) + 1), strict=False))
        return {commit: at for commit, at in (positions | after).items() if commit in commits}

    @cached_property
    def _positions_on_branches(self) -> dict[str, int]:
        main = self._main_with_tags
        lines = [self._repository.commits(branch)[::-1] for branch in self.branches[1:]]
        if not lines:
            return {commit: position for position, commit in enumerate(main)}
        headers = self._repository.headers([*main, *chain(*lines)])
        dates = list(accumulate((headers[commit].date for commit in main), max))
        # Each commit of the main branch, with those that follow it before the next.
        groups, placed = [[commit] for commit in main], set(main)
        for line in lines:
            own = [commit for commit in line if commit not in placed]
            latest = accumulate((headers[commit].date for commit in own), max)
            for commit, date in zip(own, latest, strict=True):
                groups[max(0, bisect_right(dates, date) - 1)].append(commit)
            placed.update(own)
        width = max(map(len, groups))
        return {
            commit: at * width + index * width // len(group)
            for at, group in enumerate(groups)
            for index, commit in enumerate(group)
        }

    @cached_property
    def _main_with_tags(self) -> list[str]:
        lines = [self._repository.commits(branch)[::-1] for branch in self.branches]
        others = {commit for line in lines[1:] for commit in line}.difference(*lines[:1])
        placed = with_tags_beside(lines[0], self._repository) if lines else []
        return [commit for commit in placed if commit not in others]

    def get_tags(self) -> dict[str, str]:
        # asv starts one git for each tag, and does so again for each result that is off a branch.
        return dict(self._repository.tags)
