"""The results of a comparison, as plain objects."""

import math
from dataclasses import dataclass
from typing import Literal

from torchrl_asv.measure.review import Review
from torchrl_asv.measure.statistics import Estimate
from torchrl_asv.suite import Case

# Calls account for a change in time if they moved the same way by at least this share of it.
EXPLAINING_SHARE = 0.25

SideName = Literal["base", "head"]


@dataclass(frozen=True)
class Function:
    """A function and where it is defined. A C function has no file."""

    function: str
    file: str | None
    line: int | None


# In a flame graph, on top of a function that only waits for another process or thread.
WAITING = Function("(waiting)", None, None)


@dataclass(frozen=True)
class FunctionChange(Function):
    """A function with its calls per unit of work on each side."""

    base: float
    head: float
    # For a function outside TorchRL and tensordict, the one inside from which most calls come.
    caller: Function | None = None


@dataclass(frozen=True)
class CallChange:
    # The case itself, or its in-process twin if it can't be counted.
    counted: Case
    base: float
    head: float
    functions: tuple[FunctionChange, ...]

    @property
    def log_ratio(self) -> float:
        return math.log(self.head / self.base)

    def explains(self, time_ratio: float) -> bool:
        return self.log_ratio / math.log(time_ratio) >= EXPLAINING_SHARE


@dataclass(frozen=True)
class FunctionTime(Function):
    """A function with the seconds per unit of work that are laid on it. Workers' are summed."""

    base: float
    head: float
    process: Literal["main", "worker"]
    # The side whose file and line these are: the head, unless it was seen only on the base.
    side: SideName = "head"


@dataclass(frozen=True)
class StackTime:
    """The seconds per unit of work in the last function of a stack, for a flame graph."""

    lane: str
    stack: tuple[Function, ...]
    base: float
    head: float


@dataclass(frozen=True)
class Profile:
    # Largest difference first.
    functions: tuple[FunctionTime, ...]
    # Those that moved only because they wait for another process or thread.
    waiting: tuple[FunctionTime, ...]
    # In the timed work of the main thread, on the base and the head.
    samples: tuple[int, int]
    stacks: tuple[StackTime, ...] = ()


@dataclass(frozen=True)
class Absence:
    """Why one side gave no measurement."""

    side: SideName
    kind: Literal["failed", "skipped"]
    reason: str
    # Of a failure in the user's own code.
    traceback: str = ""


@dataclass(frozen=True)
class Outcome:
    case: Case
    threshold: float
    # Head over base, in each pair of processes.
    ratios: tuple[float, ...] = ()
    estimate: Estimate | None = None
    # Medians, in the case's unit.
    base_value: float | None = None
    head_value: float | None = None
    calls: CallChange | None = None
    absences: tuple[Absence, ...] = ()
    # False if only the counts were asked for.
    timed: bool = True
    # For `unknown`: the budget in seconds that should give a verdict, if one can.
    budget_to_settle: float | None = None
    # For a change in time: where the time went, or else why that is not known.
    profile: Profile | None = None
    not_profiled: str | None = None
    # False if the budget ended before its calls were counted.
    was_reached: bool = True

    @property
    def verdict(self) -> str:
        if self.estimate:
            return self.estimate.verdict
        if not self.absences:
            return "unknown" if self.timed else "not timed"
        return "failed" if any(a.kind == "failed" for a in self.absences) else "skipped"

    @property
    def has_changed(self) -> bool:
        return self.verdict in ("slower", "faster")

    @property
    def is_regression(self) -> bool:
        kinds = {absence.side: absence.kind for absence in self.absences}
        newly_skips = kinds.get("head") == "skipped" and "base" not in kinds
        # The user's own code that runs on neither side is at fault itself.
        fails = kinds.get("head") == "failed" and not (self.case.own and "base" in kinds)
        return self.verdict == "slower" or fails or newly_skips


@dataclass(frozen=True)
class Version:
    label: str
    commit: str | None
    torchrl: str
    # None if it is inside torchrl, and empty if nothing had to be built.
    tensordict: str | None


@dataclass(frozen=True)
class Imports:
    """The seconds that a script would spend on importing, which its ratio leaves out."""

    torch: float
    torchrl: float


@dataclass(frozen=True)
class Comparison:
    base: Version
    head: Version
    outcomes: tuple[Outcome, ...]
    seconds: float
    # None unless the cases were chosen from the diff.
    review: Review | None = None
    # For a script: the base's and the head's.
    imports: tuple[Imports, Imports] | None = None

    @property
    def regressions(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.is_regression]

    @property
    def unknown(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.verdict == "unknown"]

    @property
    def misses_the_change(self) -> bool:
        """Whether code has changed, and no case was found to time it."""
        return bool(self.review and self.review.edits and not self.outcomes)

    @property
    def exit_status(self) -> int:
        if self.regressions:
            return 1
        has_answer = (o.estimate if o.timed else o.calls for o in self.outcomes)
        return 0 if any(has_answer) or (self.review and not self.outcomes) else 2
