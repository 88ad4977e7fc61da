"""How the cases of a comparison were chosen from its diff, as plain objects."""

from dataclasses import dataclass
from typing import Literal

from torchrl_asv.store.finding import Amount, Verdict
from torchrl_asv.store.records import Hash

# Why a case is timed. docs/reviewing.md explains each.
Reason = Literal[
    "rate", "share", "workers", "size", "gpu", "related", "calls", "absent", "import", "benchmark"
]
Kind = Literal["edited", "new", "deleted"]


@dataclass(frozen=True)
class Code:
    """A function, or with a name in angle brackets the rest of a file."""

    file: str
    function: str


@dataclass(frozen=True)
class ChangedCode(Code):
    """A piece of the diff, and what gave it a verdict."""

    kind: Kind = "edited"
    measured_by: Literal["case", "test", "nothing"] = "nothing"
    # For a test: the seconds of one call on each side, and their verdict.
    base: Amount | None = None
    head: Amount | None = None
    verdict: Verdict | None = None
    # Why a test that may have reached it was passed over.
    reason: str | None = None
    # For a new or deleted function: whether it takes the place of another, or gives it up.
    overrides: bool = False


@dataclass(frozen=True)
class Choice:
    case: str
    reason: Reason
    # The changed code for which it was chosen, and that code's weight in it.
    code: Code | None = None
    weight: float = 0


@dataclass(frozen=True)
class Screened:
    """A case that was counted and not timed, with its calls on each side."""

    case: str
    base: float
    head: float


@dataclass(frozen=True)
class Review:
    # How many functions and other pieces of code differ, and each of them.
    edits: int = 0
    functions: tuple[ChangedCode, ...] = ()
    chosen: tuple[Choice, ...] = ()
    screened: tuple[Screened, ...] = ()
    # The cases that run changed code, and were neither timed nor counted.
    left_out: int = 0
    # Edited code that nothing measured, although some case runs it.
    untimed: tuple[Code, ...] = ()
    # The commit at which the change starts, and how many it has.
    start: Hash | None = None
    commits: int = 0

    def of_kind(self, kind: Kind) -> list[ChangedCode]:
        return [code for code in self.functions if code.kind == kind and not code.overrides]

    @property
    def edited(self) -> list[ChangedCode]:
        return [code for code in self.functions if code.kind == "edited" or code.overrides]

    @property
    def unmeasured(self) -> list[ChangedCode]:
        """The edited code that no verdict speaks for. New code has no base to be slower than."""
        return [code for code in self.edited if code.measured_by == "nothing"]
