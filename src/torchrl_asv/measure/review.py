"""How the cases of a comparison were chosen from its diff, as plain objects."""

from dataclasses import dataclass
from typing import Literal

from torchrl_asv.store.records import Hash

# Why a case is timed. docs/reviewing.md explains each.
Reason = Literal["rate", "share", "workers", "related", "calls", "absent", "import"]


@dataclass(frozen=True)
class Code:
    """A function, or with a name in angle brackets the rest of a file."""

    file: str
    function: str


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
    # How many functions and other pieces of code differ.
    edits: int = 0
    chosen: tuple[Choice, ...] = ()
    screened: tuple[Screened, ...] = ()
    # The cases that run changed code, and were neither timed nor counted.
    left_out: int = 0
    # Changed code that no case runs.
    unreached: tuple[Code, ...] = ()
    # Changed code that some case runs, but not within the timed work of a chosen one.
    untimed: tuple[Code, ...] = ()
    # The commit at which the change starts, and how many it has.
    start: Hash | None = None
    commits: int = 0
