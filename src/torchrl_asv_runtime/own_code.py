"""Code that is not the suite's, as the tooling describes it to a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["script", "bursts", "classes", "pytest", "function"]


@dataclass(frozen=True)
class OwnCode:
    """What a job needs to know to run a user's code, or one function under TorchRL's tests."""

    kind: Kind
    path: str
    # The folder to run in.
    folder: str
    arguments: Sequence[str] = ()
    # The modules of torch and TorchRL that it imports, which are loaded before anything is timed.
    imports: Sequence[str] = ()
    # Its own files, and the folders of packages that are lent to it.
    files: Sequence[str] = ()
    packages: Sequence[str] = ()
    # The folders that must end as they began, and whether overlays can cover them.
    protected: Sequence[str] = ()
    is_overlaid: bool = False
    # For pytest: the one test to run, and the root folder that it was collected under.
    test: str = ""
    root: str = ""
    # For a function of the file `path`: its qualified name. The arguments are the tests.
    function: str = ""
