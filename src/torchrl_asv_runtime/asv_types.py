"""Teaches asv_runner to list and check a Workload, which `serving` runs.

Other classes keep asv's own behaviour. Only this and `jobs` use asv_runner's internals.
"""

import inspect
from collections.abc import Callable
from typing import Any

from asv_runner.benchmarks import benchmark_types
from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.track import TrackBenchmark

from . import needs
from .case import Case
from .measures import MEASURES
from .workload import IN_PROCESS_THRESHOLD, WORKERS_THRESHOLD, Workload


class WorkloadBenchmark(TrackBenchmark):
    """A Workload's `track_` method, as asv lists it. Timings build on it."""

    stock: type = TrackBenchmark

    def __new__(cls, name: str, func: Callable[..., Any], sources: list[object]) -> Any:
        if isinstance(getattr(func, "__self__", None), Workload):
            return super().__new__(cls)
        return cls.stock(name, func, sources)

    def __init__(self, name: str, func: Any, sources: list[object]) -> None:
        super().__init__(name, func, sources)
        self._workload: Workload = func.__self__
        if not hasattr(self._workload, "version"):
            raise TypeError(f'{name} needs an explicit version. Add: version = "1"')
        # So a new pin of an added simulator starts anew only the series that need it.
        added = needs.added_folders(needs.packages(self._workload))
        self.version: str = "+".join([self.version, *sorted({folder.name for folder in added})])
        # These are stored in benchmarks.json, for the tooling.
        self.about = inspect.cleandoc(type(self._workload).__doc__ or "")
        self.since = self._workload.since
        self.reference = self._workload.reference
        self.core = _core_of(self._workload)
        self.per = getattr(func, "per", "")
        measure = MEASURES[getattr(func, "series", "time")]
        self.noise_floor = measure.floor or self._workload.noise_floor
        self.in_process = self._workload.in_process
        self.uses_torchrl = self._workload.uses_torchrl
        self.needs_extension = self._workload.needs_extension and self.uses_torchrl
        default = IN_PROCESS_THRESHOLD if self.in_process else WORKERS_THRESHOLD
        self.threshold = measure.threshold or self._workload.threshold or default

    def check(self, root: str) -> bool:
        """Adds to `asv check` the mistakes that only a Workload can make."""
        case = self.case()
        methods = inspect.getmembers(type(self._workload), inspect.isfunction)
        names = (name for _, method in methods for name in method.__code__.co_names)
        may_assign_it = any(name.startswith("verify") for name in names)
        if case.is_timing and not (case.verifier or may_assign_it):
            print(f"{self.name}: its class needs a `verify` that returns how much work was done.")
            return False
        return bool(super().check(root))

    def case(self) -> Case:
        method = getattr(self, "timing", self.name.rpartition(".")[2])
        return Case(self._workload, method, self._current_params)

    def do_setup(self) -> bool:
        raise RuntimeError('A Workload needs "environment_type": "torchrl", or -E existing.')


class WorkloadTiming(WorkloadBenchmark):
    name_regex = TimeBenchmark.name_regex
    stock = TimeBenchmark

    def __init__(self, name: str, func: Any, sources: list[object]) -> None:
        super().__init__(name, func, sources)
        self.type = "time"
        self.unit = "seconds"


def _core_of(workload: Workload) -> bool | dict[str, list[str]]:
    """Returns a workload's `core`, with its values spelled as asv spells parameters."""
    if isinstance(core := workload.core, bool):
        return core
    axes = dict(zip(workload.param_names, workload.params, strict=False))
    if not isinstance(core, dict) or not all(
        isinstance(values, list) and set(values) <= set(axes.get(name, ()))
        for name, values in core.items()
    ):
        raise TypeError(
            f"{workload.asv_name()}.core must be True, False or some of {axes}, not {core!r}"
        )
    return {name: list(map(repr, values)) for name, values in core.items()}


def register() -> None:
    # The first type whose pattern matches a name gets the benchmark.
    benchmark_types[:0] = [WorkloadTiming, WorkloadBenchmark]
