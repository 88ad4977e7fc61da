"""A user's own code, as the tooling describes it to a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class OwnCode:
    """What a job needs to know to run a user's code."""

    kind: Literal["script", "bursts", "classes", "pytest"]
    path: str
    # The folder to run in.
    folder: str
    arguments: Sequence[str] = ()
    # The modules of torch and TorchRL that it imports, which are loaded before anything is timed.
    imports: Sequence[str] = ()
    # For pytest: the one test to run, and the root folder that it was collected under.
    test: str = ""
    root: str = ""
