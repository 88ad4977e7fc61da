"""The two sides of a comparison, from the one or two names that a user has typed."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from torchrl_asv.build.builds import BuildSpec, HostFor
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.project import Project
from torchrl_asv.resolve.merge_base import is_on_main, merge_base
from torchrl_asv.resolve.names import find_source, find_tensordict
from torchrl_asv.resolve.resolver import Resolver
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

    def with_both_tensordicts(self, resolver: Callable[[], Resolver]) -> "Sides":
        """Where one side's tensordict is given, gives the other side its match."""
        old, new = self.base_tensordict, self.head_tensordict
        if bool(old) == bool(new):
            return self
        match = resolver().likeliest(self.head if old else self.base).tensordict
        return replace(self, base_tensordict=old or match, head_tensordict=new or match)

    def resolve(self, resolver: Resolver, host_for: HostFor) -> tuple[BuildSpec, BuildSpec]:
        given = self.base_tensordict, self.head_tensordict
        base, head = resolver.resolve_both(self.base, self.head, host_for, *given)
        # A review is of the diff, and a match that moves is no part of that.
        is_moved = base.tensordict and head.tensordict and base.tensordict != head.tensordict
        if self.is_review and is_moved and not any(given):
            with contextlib.suppress(BuildError):
                base = resolver.resolve(self.base, None, host_for, head.tensordict)
        return base, head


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
    head = find_source(names[0] if names else history.branches[0], history)
    is_only_tensordict = new and not onto and (is_on_main(head, history) or not _has_git(head))
    own = None if is_only_tensordict else merge_base(head, history, onto)
    before, bases = (own.source, [own]) if own else (head, [])
    if new and not old and (isinstance(new, GitSource | FolderSource) and _has_git(new)):
        bases.append(merge_base(new, project.tensordict_git))
        old = bases[-1].source
    elif new:
        return Sides(before, head, old, new, True)
    if (changed := next((base for base in bases if not base.is_empty), None)) is None:
        raise UserError(
            f"{(new or head).label} has no commit and no edit beyond the main branch. To review a "
            "commit of that branch, name it: compare COMMIT."
        )
    # A wheel's commit is one of our own making.
    start = None if isinstance(changed.source, WheelSource) else changed.commit
    return Sides(before, head, old, new, True, start, changed.commits)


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
