"""The two sides of a comparison, from the one or two names that a user has typed."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from torchrl_asv.build.builds import BuildSpec, HostFor
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.project import Project
from torchrl_asv.resolve import matching
from torchrl_asv.resolve.merge_base import is_on_main, merge_base
from torchrl_asv.resolve.names import find_source, find_tensordict
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.versions.base import History
from torchrl_asv.versions.sources import FolderSource, GitSource, Source, WheelSource


@dataclass(frozen=True)
class Sides:
    base: Source
    head: Source
    # None leaves it to the match.
    base_tensordict: Source | None
    head_tensordict: Source | None
    # Whether only the head was named.
    is_review: bool
    # For a review: the commit at which the change starts, and how many it has.
    start: str | None = None
    commits: int = 0
    # For a review of tensordict alone: further TorchRLs to try, should this one not run with it.
    alternatives: tuple[str, ...] = ()

    def with_both_tensordicts(self, resolver: Callable[[], Resolver]) -> "Sides":
        """Where one side's tensordict is given, gives the other side its match."""
        old, new = self.base_tensordict, self.head_tensordict
        if bool(old) == bool(new):
            return self
        match = resolver().likeliest(self.head if old else self.base).tensordict
        return replace(self, base_tensordict=old or match, head_tensordict=new or match)

    def resolve(self, resolver: Resolver, host_for: HostFor) -> tuple[BuildSpec, BuildSpec]:
        given = self.base_tensordict, self.head_tensordict
        if self.alternatives and given[0]:
            try:
                resolver.resolve(self.base, None, host_for, given[0])
            except BuildError as error:
                if error.may_pass:
                    raise
                other = resolver.history.source(self.alternatives[0])
                resolver.say(f"{error}. Trying {other.label}.")
                further = replace(self, base=other, head=other, alternatives=self.alternatives[1:])
                return further.resolve(resolver, host_for)
        # A review is of the diff, and a tensordict that moves is no part of that.
        if self.is_review and self.head.commit and not any(given):
            with contextlib.suppress(BuildError):
                head = resolver.resolve(self.head, None, host_for)
                return resolver.resolve(self.base, None, host_for, head.tensordict), head
        return resolver.resolve_both(self.base, self.head, host_for, *given)


def find_sides(
    project: Project,
    names: list[str],
    base_tensordict: str | None,
    head_tensordict: str | None,
    onto: str | None,
) -> Sides:
    old, new = (
        None if name is None else find_tensordict(name, project.tensordicts)
        for name in (base_tensordict, head_tensordict)
    )
    history = project.history
    if len(names) == 2:
        return Sides(
            find_source(names[0], history), find_source(names[1], history), old, new, False
        )
    bases = []
    if new and not old and isinstance(new, GitSource | FolderSource) and _has_git(new):
        bases.append(merge_base(new, project.tensordict_git))
        old = bases[0].source
    # With no name, a change to tensordict gets the TorchRL of its day.
    tensordict = old or new
    first, *others = names or (_of_the_day(tensordict.date, history) if tensordict else [])
    before = head = find_source(first, history)
    if onto or not new or (names and _has_git(head) and not is_on_main(head, history)):
        bases.insert(0, merge_base(head, history, onto))
        before = bases[0].source
    if new and not any(base.source is old for base in bases):
        return Sides(before, head, old, new, True, alternatives=tuple(others))
    if (changed := next((base for base in bases if not base.is_empty), None)) is None:
        raise UserError(
            f"{(new or head).label} has no commit and no edit beyond the main branch. To review a "
            "commit of that branch, name it: compare COMMIT."
        )
    # A wheel's commit is one of our own making.
    start = None if isinstance(changed.source, WheelSource) else changed.commit
    return Sides(before, head, old, new, True, start, changed.commits, tuple(others))


def _of_the_day(date: int, history: History) -> list[str]:
    commits = history.repository.commits(history.branches[0])[::-1] + history.development_line
    headers = history.repository.headers(list(dict.fromkeys(commits)))
    return matching.around(date, {commit: header.date for commit, header in headers.items()})


def check_names(names: list[str], head_tensordict: str | None, onto: str | None) -> None:
    if not (names or head_tensordict):
        raise UserError(
            "Name what to compare: `compare HEAD` for a commit, branch, pull request or folder "
            "against its merge base, or `compare BASE HEAD`."
        )
    if onto is not None and len(names) == 2:
        raise UserError(
            "--onto finds the base, and two sides are named. Leave out one or the other."
        )


def _has_git(source: Source) -> bool:
    return not isinstance(source, FolderSource) or source.head is not None
