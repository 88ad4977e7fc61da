"""Where commits lie in the history, as plain objects for the site."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from torchrl_asv.versions.base import History
from torchrl_asv.versions.git import Repository

# The branch of upstream's commits that a history lacks. No branch of git has a space in its name.
UPSTREAM = "upstream's main"


@dataclass(frozen=True)
class Place:
    commit: str
    label: str
    subject: str
    date: int
    # The first branch that it is on or, for a release, that it forks from. None if there is none.
    branch: str | None
    # Its position on that branch. A release beside the branch comes half after its fork.
    rank: float
    # git's id of its torchrl/ folder. A wheel has none.
    tree: str | None = None
    # That of the commit before it on its branch.
    last_tree: str | None = None

    @property
    def is_beside(self) -> bool:
        return self.rank % 1 != 0

    def follows(self, before: "Place") -> bool:
        """Says whether it is the only commit since `before` that can have changed torchrl."""
        if self.is_beside or before.is_beside or self.branch != before.branch:
            return False
        return self.rank - before.rank == 1 or self.tree != self.last_tree == before.tree

    @property
    def named(self) -> dict[str, object]:
        return {"label": self.label, "commit": self.commit}


@dataclass(frozen=True)
class Places:
    """The place of every commit on the site's branches, and of every release."""

    places: dict[str, Place]
    # Oldest first.
    releases: list[Place]
    # How many commits each branch has, the main one first.
    branches: dict[str, int]

    def age(self, place: Place) -> tuple[bool, float, int]:
        """Returns a sort key in which newer is larger, and the main branch above any other."""
        is_main = place.branch == next(iter(self.branches), "")
        return is_main, place.rank if is_main else 0, place.date

    def place(self, commit: str, date: int = 0) -> Place:
        """Returns a commit's place. A pull request's, or one rebased away, is on no branch."""
        return self.places.get(commit) or Place(commit, commit[:8], "", date, None, 0)

    def with_upstream(self, dates: Mapping[str, int]) -> Self:
        """Returns these with a place for each of upstream's commits, which come oldest first."""
        added = {
            commit: Place(commit, commit[:8], "", date, UPSTREAM, rank)
            for rank, (commit, date) in enumerate(dates.items())
            if commit not in self.places
        }
        branches = self.branches | ({UPSTREAM: len(added)} if added else {})
        return replace(self, places=self.places | added, branches=branches)


def releases_beside(
    line: list[str], repository: Repository, at_tip: bool = False
) -> dict[str, int]:
    """Returns the released commits that branch off a line, each with the position of its fork."""
    return _forks(repository.release_commits, line, repository, at_tip)


def with_tags_beside(line: list[str], repository: Repository) -> list[str]:
    """Returns a line, oldest first, with the commits of each tagged branch just after its fork."""
    branches: dict[int, list[str]] = defaultdict(list)
    tagged = [*repository.release_commits, *repository.tags.values()]
    for tip, fork in _forks(tagged, line, repository, at_tip=True).items():
        branches[fork] += repository.commits(f"{line[-1]}..{tip}")[::-1]
    return list(dict.fromkeys(c for at, own in enumerate(line) for c in (own, *branches[at])))


def _forks(
    commits: list[str], line: list[str], repository: Repository, at_tip: bool
) -> dict[str, int]:
    positions = {commit: position for position, commit in enumerate(line)}
    # One question rules out the nightlies' tags, which share no commit with the releases.
    related = repository.text("tag", "--contains", line[0]).splitlines()
    beside = {repository.tags.get(tag) for tag in related} - positions.keys()
    forks = {c: repository.merge_base(c, line[-1]) for c in dict.fromkeys(commits) if c in beside}
    # What forks at the tip is newer than the range.
    return {
        c: positions[fork]
        for c, fork in forks.items()
        if fork in positions and (at_tip or fork != line[-1])
    }


def find_places(history: History) -> Places:
    repository = history.repository
    lines = {name: repository.commits(name)[::-1] for name in history.branches}
    spots: dict[str, tuple[str | None, float]] = {}
    for name, line in lines.items():
        spots = {commit: (name, rank) for rank, commit in enumerate(line)} | spots
    main = history.branches[0]
    beside = releases_beside(lines[main], repository, at_tip=True)
    spots = {commit: (main, fork + 0.5) for commit, fork in beside.items()} | spots
    releases = repository.release_commits
    headers = repository.headers([*spots, *releases])
    trees = repository.objects(list(headers), ":torchrl")
    last_trees = {c: trees.get(parent) for line in lines.values() for parent, c in pairwise(line)}
    places = {}
    for c, (date, subject) in headers.items():
        spot, label = spots.get(c, (None, 0)), repository.label(c)
        places[c] = Place(c, label, subject, date, *spot, trees.get(c), last_trees.get(c))
    return Places(
        places, [places[c] for c in dict.fromkeys(releases)], {n: len(c) for n, c in lines.items()}
    )
