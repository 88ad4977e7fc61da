"""The table of measures: all that is taken from a case, by every command.

A row gives each timing a stored series, `track_X_NAME`, and an entry in every comparison.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from . import counting, footprint, gpu, kept, overhead
from .case import Case
from .workload import Workload


def _runs_torchrl(workload: type[Workload], method: object) -> bool:
    return workload.uses_torchrl


def _has_a_gpu_case(workload: type[Workload], method: object) -> bool:
    axes = getattr(method, "params", workload.params)
    return workload.uses_torchrl and any("cuda" in axis for axis in axes)


@dataclass(frozen=True)
class Measure:
    name: str
    # What it is, for a title. {per} is the case's unit of work.
    about: str
    unit: str
    # Returns the value, alone or under "value" beside its details. Raises Skip if it has none.
    take: Callable[..., float | dict[str, Any]]
    # "turns": two builds alternate at it. "start": it opens the case, in turns too. Both are noisy,
    # and get an interval. "end": it is read after a pair's turns, and the median pair counts.
    # "count": it repeats exactly, so one fresh process a side does. "alone": it is only stored.
    how: Literal["turns", "start", "end", "count", "alone"] = "count"
    # The change that matters. By default it is the case's own.
    threshold: float | None = None
    # Values under this count as equal.
    floor: float = 0
    # Whether a rise is a regression. If not, it only explains a change in another measure.
    decides: bool = True
    # Says whether a workload's method gets a stored series of it.
    applies: Callable[[type[Workload], Any], bool] = _runs_torchrl

    @property
    def on_gpu(self) -> bool:
        return self.applies is _has_a_gpu_case


def _gpu_count(name: str, about: str, threshold: float) -> Measure:
    about = f"{about} per {{per}}"
    return Measure(
        name, about, name, gpu.counter(name), "count", threshold, 1e-4, True, _has_a_gpu_case
    )


_ROWS = (
    Measure("time", "time per {per}", "seconds", Case.time, "turns", applies=lambda *_: False),
    Measure("first_use", "set-up and first bursts", "seconds", Case.first_use, "start", 0.25, 0.25),
    # It is read from the turns of a user's `run(state)`, which may go on for hours in real use.
    Measure(
        *("aging", "time late in a process over time early", "ratio", Case.time, "turns", 0.1, 1),
        applies=lambda *_: False,
    ),
    Measure(
        *("collector", "garbage collection per {per}", "seconds", Case.collector_time, "end"),
        decides=False,
        applies=lambda *_: False,
    ),
    # Before what is kept, whose census frees the garbage and takes memory of its own.
    Measure("peak_memory", "peak memory", "bytes", footprint.peak, "end", 0.1),
    Measure(
        *("gpu_memory", "peak memory on the GPU", "bytes", gpu.peak, "end", 0.1, 1e6),
        applies=_has_a_gpu_case,
    ),
    Measure("kept", "references kept per {per}", "references", kept.references, "end", 0.5, 0.01),
    Measure("kept_tensors", "tensors kept per {per}", "bytes", kept.tensor_bytes, "end", 0.5, 10),
    Measure(
        *("calls", "Python and C calls per {per}", "calls", counting.calls),
        decides=False,
        applies=lambda workload, _: workload.uses_torchrl and not workload.cold,
    ),
    # Each is a kernel launch on a GPU, which a time on the CPU does not show.
    Measure(
        *("operators", "torch operators per {per}", "operators", counting.operators, "count", 0.1),
        applies=lambda workload, _: workload.uses_torchrl and workload.in_process,
    ),
    _gpu_count("launches", "kernel launches", 0.1),
    _gpu_count("waits", "waits for the GPU", 0.01),
    _gpu_count("copies", "copies between host and GPU", 0.01),
    Measure(
        *("overhead", "time over the raw simulator's", "ratio", overhead.ratio, "alone"),
        decides=False,
        applies=lambda _, method: "_baseline" in vars(method),
    ),
)
MEASURES = {measure.name: measure for measure in _ROWS}
COUNTS = tuple(measure for measure in _ROWS if measure.how == "count")
