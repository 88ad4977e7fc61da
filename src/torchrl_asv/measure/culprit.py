"""The results of blame, as plain objects."""

from dataclasses import dataclass, field
from typing import Literal

from torchrl_asv.measure.outcome import Outcome, Version
from torchrl_asv.store.findings import ProjectName
from torchrl_asv.suite import Case

# Why no commit of a span is named.
Unresolved = Literal["gradual", "noisy", "calls only"]


@dataclass(frozen=True)
class Swap:
    """The new tensordict's time over the old one's, with one torchrl held still."""

    torchrl: Literal["old", "new"]
    ratio: float
    # The project that this swap clears, if any.
    clears: Literal["torchrl", "tensordict"] | None
    is_certain: bool
    # The version that took the new tensordict's place, if this torchrl doesn't run with that.
    stand_in: str | None = None


@dataclass(frozen=True)
class Bridge:
    """The new torchrl's time over the old one's, on a third tensordict that both run with."""

    tensordict: str
    ratio: float
    is_certain: bool


@dataclass(frozen=True)
class TensordictChange:
    """The two versions of tensordict to which a change was narrowed."""

    before: str
    after: str
    outcome: Outcome
    # False if other versions lie between them.
    is_adjacent: bool
    # The rest is for two commits of tensordict. If they are adjacent, the second is the cause.
    before_commit: str | None = None
    commit: str | None = None
    subject: str | None = None
    url: str | None = None
    pull_request: str | None = None


@dataclass(frozen=True)
class Cause:
    project: ProjectName
    # The swaps that ran. There are none if only one project changed.
    swaps: tuple[Swap, ...] = ()
    tensordict_change: TensordictChange | None = None
    # Only where no swap runs.
    bridge: Bridge | None = None


@dataclass(frozen=True)
class Span:
    """A paired run between two commits of the range."""

    before: str
    before_label: str
    commit: str
    label: str
    outcome: Outcome
    # For an unresolved span in which the match moves: the versions before and after.
    tensordicts: tuple[str | None, str | None] | None = None
    is_same_torchrl: bool = False


@dataclass(frozen=True)
class Change:
    """A confirmed change of one case, with its commit and its cause."""

    before: Version
    after: Version
    subject: str
    date: int
    url: str
    pull_request: str | None
    # The commits that may have caused it, oldest first. More than one if some gave no number.
    candidates: tuple[str, ...]
    outcome: Outcome
    cause: Cause


@dataclass
class CaseFindings:
    """All that blame has found for one case."""

    case: Case
    # Between the ends of the range, or the nearest commits on which the case runs.
    overall: Span | None = None
    # Why it gives no number on an end of the range.
    absence: str | None = None
    changes: list[Change] = field(default_factory=list)
    unresolved: list[tuple[Unresolved, Span]] = field(default_factory=list)
    checks: list[Span] = field(default_factory=list)
    is_finished: bool = False
