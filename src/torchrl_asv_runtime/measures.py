"""The table of measures: all that is taken from a case, by every command.

A row gives each timing a stored series, `track_X_NAME`, and an entry in every comparison.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from . import counting, overhead
from .case import Case
from .workload import Workload


def _can_be_counted(workload: type[Workload], method: object) -> bool:
    return workload.in_process and workload.uses_torchrl


@dataclass(frozen=True)
class Measure:
    name: str
    # What it is, for a title. {per} is the case's unit of work.
    about: str
    unit: str
    # Returns the value, alone or under "value" beside its details. Raises Skip if it has none.
    take: Callable[..., float | dict[str, Any]]
    # "turns" is noisy, so two builds alternate at it until an interval settles the verdict.
    # "count" repeats exactly, so one fresh process a side does. "alone" is only stored.
    how: Literal["turns", "count", "alone"] = "count"
    # The change that matters. By default it is the case's own.
    threshold: float | None = None
    # Whether a rise is a regression. If not, it only explains a change in another measure.
    decides: bool = True
    applies: Callable[[type[Workload], Any], bool] = _can_be_counted


_ROWS = (
    Measure("time", "time per {per}", "seconds", Case.time, "turns", applies=lambda *_: False),
    Measure("calls", "Python and C calls per {per}", "calls", counting.calls, decides=False),
    # Each is a kernel launch on a GPU, which a time on the CPU does not show.
    Measure(
        "operators", "torch operators per {per}", "operators", counting.operators, "count", 0.1
    ),
    Measure(
        *("overhead", "time over the raw simulator's", "ratio", overhead.ratio, "alone"),
        decides=False,
        applies=lambda _, method: "_baseline" in vars(method),
    ),
)
MEASURES = {measure.name: measure for measure in _ROWS}
COUNTS = tuple(measure for measure in _ROWS if measure.how == "count")
