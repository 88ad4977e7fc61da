"""The finding: what the judge says of one case between two versions.

It is an entry of `compare --json`, of blame's report, and a line of findings.jsonl.
Fields are only ever added, since programs depend on them.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, computed_field

from torchrl_asv.errors import BuildError
from torchrl_asv.store.records import Hash, Model, Name, Plain, Record, if_untrusted
from torchrl_asv.store.runs import case_name

# Calls account for a change in time if they moved the same way by at least this share of it.
EXPLAINING_SHARE = 0.25
# A profile's functions account for it if together they moved by this share.
ADDS_UP = 0.6

Verdict = Literal["slower", "faster", "same", "unknown", "not timed", "failed", "skipped"]
SideName = Literal["base", "head"]
ProjectName = Literal["torchrl", "tensordict", "both"]
# Why no commit of a span is named.
Unresolved = Literal["gradual", "noisy", "calls only"]
# What ended a run, where that decides what to do next.
Trouble = Literal["timeout", "machine", "memory", "package"]
Amount = Annotated[float, if_untrusted(float, ge=0, lt=1e30)]
_FEW = if_untrusted(list[Any], max_length=100)


@dataclass(frozen=True)
class Absence:
    """Why one side gave no measurement."""

    side: SideName
    kind: Literal["failed", "skipped"]
    reason: str
    # Of a failure in the user's own code.
    traceback: str = ""
    trouble: Trouble | None = None

    @classmethod
    def of_build(cls, side: SideName, error: BuildError) -> Self:
        return cls(side, "failed", str(error), trouble="machine" if error.may_pass else None)

    @property
    def may_pass(self) -> bool:
        """Whether the machine may do better at another time."""
        return self.trouble in ("timeout", "machine")


@dataclass(frozen=True)
class Function:
    """A function and where it is defined. A C function has no file."""

    function: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class FunctionCalls(Function):
    """A function with its calls per unit of work on each side."""

    base: Amount
    head: Amount
    # For a function outside TorchRL and tensordict, the one inside from which most calls come.
    caller: Function | None = None


@dataclass(frozen=True)
class FunctionTime(Function):
    """A function with the seconds per unit of work attributed to it. Workers' are summed."""

    base: Amount
    head: Amount
    process: Literal["main", "worker"]
    # The side whose file and line these are: the head, unless it was seen only on the base.
    side: SideName = "head"
    # Whether these are its waits for others, and whether the time of what it calls is included.
    waits: bool = False
    with_callees: bool = False


@dataclass(frozen=True)
class StackTime:
    """The seconds per unit of work in the last function of a stack, for a flame graph."""

    lane: str
    stack: tuple[Function, ...]
    base: float
    head: float


@dataclass(frozen=True)
class Phase:
    """A part of a training loop, with its seconds and its units of work in one run of each side."""

    name: str
    per: str
    base: Amount
    head: Amount
    base_work: Amount
    head_work: Amount


@dataclass(frozen=True)
class Rename:
    """A name that the user's code has, and what one side calls it."""

    side: SideName
    old: str
    new: str


class Calls(Model):
    name: str
    params: list[Any]
    base: Amount
    head: Amount
    functions: Annotated[list[FunctionCalls], _FEW]

    @property
    def log_ratio(self) -> float:
        return math.log(self.head / self.base)


class Profile(Model):
    # The measure that it explains: "time" or "first_use".
    measure: Literal["time", "first_use"] = "time"
    # The likeliest cause first, and those that moved against the change last.
    functions: Annotated[list[FunctionTime], _FEW]
    # How much of the change they account for.
    share: float | None = None
    # Those that moved only because they wait for another process or thread.
    waiting: list[FunctionTime] = []
    # In the timed work of the main thread, on the base and the head.
    samples: list[int] = []
    stacks: list[StackTime] = Field(default=[], exclude=True)


class Measured(Model):
    """A further measure's value on each side, and its verdict."""

    base: Amount
    head: Amount
    verdict: Verdict
    ratio: Amount = 1
    low: Amount = 1
    high: Amount = 1
    threshold: float = 0
    # What piles up and what holds it, or the function that took the time.
    cause: str | None = None


class Swap(Model):
    """The new tensordict's time over the old one's, with one torchrl held still."""

    torchrl: Literal["old", "new"]
    ratio: float
    # The project that this swap clears, if any.
    clears: Literal["torchrl", "tensordict"] | None
    is_certain: bool
    # The version that took the new tensordict's place, if this torchrl doesn't run with that.
    stand_in: str | None = None


class Bridge(Model):
    """The new torchrl's time over the old one's, on a third tensordict that both run with."""

    tensordict: str
    ratio: float
    is_certain: bool


class Versions(Model):
    """Two versions of tensordict. None stands for the one inside an early torchrl."""

    before: Name | None
    after: Name | None


class TensordictStep(Versions):
    """The two versions of tensordict to which a change was narrowed, and the ratio between them."""

    # False if other versions lie between them.
    adjacent: bool = False
    ratio: float = 0
    low: float = 0
    high: float = 0
    verdict: Verdict = "unknown"
    pairs: int = 0
    # The rest is for two commits of tensordict. If they are adjacent, the second is the cause.
    before_commit: Hash | None = None
    commit: Hash | None = None
    subject: str | None = None
    url: str | None = None
    pull_request: str | None = None


class _Figures(Model):
    """The fields that every finding writes."""

    name: Annotated[str, if_untrusted(Name)]
    params: Annotated[list[Any], if_untrusted(list[str | int | float])]
    param_names: list[str] = []
    # Head over base with its interval, and the value on each side. None without a measurement.
    ratio: Annotated[float, if_untrusted(float, gt=1e-9, lt=1e9)] | None = None
    low: Amount | None = None
    high: Amount | None = None
    base_value: Amount | None = None
    head_value: Amount | None = None
    unit: Plain = "seconds"
    per: Plain = "frame"
    verdict: Verdict
    threshold: float = 0
    # None are behind a finding in stored numbers.
    pairs: int = 0
    pair_ratios: list[float] = []
    # The most units of work that one process did. A rarer stall can't have been seen.
    work: Amount = 0
    # The report's sentence about it.
    why: str | None = None
    # False if only the counts were asked for.
    timed: bool = True
    # For `unknown`: the budget in seconds that should give a verdict, if one can.
    budget_to_settle: float | None = None
    absences: list[Absence] = []
    calls: Calls | None = None
    measures: dict[str, Measured] = {}
    # The garbage collector's part of the time, and what causes a change in another measure.
    collector: Measured | None = None
    cause: str | None = None
    # For a change in time: where the time went, or else why that is not known.
    profile: Profile | None = None
    not_profiled: str | None = None


class Finding(_Figures):
    """The fields here are written only if they were set. `judge.verdict.finding_of` makes one."""

    model_config = ConfigDict(extra="ignore")

    # Whether the case is a user's own code, and whether a budget ended before it was counted.
    own: bool = False
    was_reached: bool = True
    # True if it shows no slowdown, but ran too briefly to meet a rare stall.
    was_brief: bool = False
    # For a user's code: its phases, and whether their work differs so that no ratio is given.
    phases: list[Phase] = []
    unequal_work: bool = False
    # The settings that the sides leave differently, and the names that had to be bridged.
    state: dict[str, tuple[str, str]] = {}
    renames: list[Rename] = []
    # For a script: how often it ran on the base and on the head, counts and profiles included.
    runs: tuple[int, int] | None = None
    # For a function that was timed under TorchRL's own tests: those.
    tests: list[str] = []
    # In a history: the benchmark's version, the two commits, and where and when it was measured.
    version: Plain = ""
    before: Hash = ""
    before_label: str = ""
    commit: Hash = ""
    label: str = ""
    machine: Name = ""
    environment: Name = ""
    measured: Annotated[int, if_untrusted(int, ge=0, lt=9e9)] = 0
    # True if one of the commits has since been matched with another tensordict.
    superseded: bool = False
    tensordict: Versions | None = None
    kind: Unresolved | None = None
    # For a change: its commit, and the project behind it.
    subject: str = ""
    date: int = 0
    url: str = ""
    pull_request: str | None = None
    # The commits that may have caused it, oldest first. More than one if some gave no number.
    candidates: list[Hash] = []
    exact: bool = False
    project: ProjectName | None = None
    # Why it is put down to that project. The swaps ran if both changed, or else the bridge.
    basis: str = ""
    swaps: list[Swap] = []
    bridge: Bridge | None = None
    tensordict_step: TensordictStep | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def regression(self) -> bool:
        kinds = {absence.side: absence.kind for absence in self.absences}
        newly_skips = kinds.get("head") == "skipped" and "base" not in kinds
        # The user's own code that runs on neither side is at fault itself.
        fails = kinds.get("head") == "failed" and not (self.own and "base" in kinds)
        verdicts = [self.verdict, *(measured.verdict for measured in self.measures.values())]
        return "slower" in verdicts or fails or newly_skips

    @computed_field  # type: ignore[prop-decorator]
    @property
    def explained(self) -> bool:
        """Whether the calls moved with the time."""
        share = self.calls.log_ratio / self.log_ratio if self.calls and self.log_ratio else 0
        return share >= EXPLAINING_SHARE

    @property
    def case(self) -> str:
        return name_of(self.name, self.params)

    @property
    def log_ratio(self) -> float:
        return math.log(self.ratio or 1)

    @property
    def has_changed(self) -> bool:
        return self.verdict in ("slower", "faster")

    @property
    def open_measures(self) -> list[str]:
        """The measures in which a slowdown beyond the threshold is still possible."""
        judged: dict[str, Finding | Measured] = {"time": self, **self.measures}
        unknown = ((name, own) for name, own in judged.items() if own.verdict == "unknown")
        wide = [name for name, own in unknown if (own.high or math.inf) > 1 + own.threshold]
        return ["time"] * self.was_brief + wide

    def dump(self) -> Record:
        unset = Finding.model_fields.keys() - _Figures.model_fields.keys() - self.model_fields_set
        return self.model_dump(exclude=unset)


def name_of(name: str, values: list[Any]) -> str:
    return case_name(name, tuple(map(repr, values)))
