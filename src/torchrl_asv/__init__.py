"""Tooling that lets asv build, measure and compare any version of TorchRL.

Programs use the two functions here. Nothing else in the package is public.
"""

import contextlib
import sys
from pathlib import Path
from typing import Any

from torchrl_asv.errors import BuildError, UserError

__all__ = ["BuildError", "UserError", "compare", "history"]


def compare(base: str | Path, head: str | Path | None = None, **options: object) -> dict[str, Any]:
    """Runs `torchrl-asv compare`, and returns what its `--json` writes.

    The options are the command's, such as `bench="Serial"` or `budget="90s"`. With one name it
    reviews that version. Raises UserError for bad input, and BuildError if the base doesn't build.
    """
    # Here, so that importing a part of the package does not load all of it.
    from torchrl_asv.commands import compare, programs

    # A path is a folder, even where a branch has its name.
    names = (str(name.absolute()) if isinstance(name, Path) else name for name in (base, head))
    with contextlib.redirect_stdout(sys.stderr):
        return programs.report_of(compare.compare, *names, **options)


def history(folder: str | Path) -> list[dict[str, Any]]:
    """Returns the stored numbers of a results folder, with one flat row for each case and run."""
    from torchrl_asv.report.history import history_rows

    return history_rows(Path(folder).expanduser())
