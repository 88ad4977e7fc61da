"""One method of a workload with one choice of parameters, set up once and run in bursts."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from . import needs, process, suite
from .sections import Meter
from .stopwatch import Stopwatch
from .workload import Workload, WorkNotDoneError


@contextmanager
def garbage_collector_off() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Case:
    def __init__(self, workload: Workload, method: str, params: Sequence[object]) -> None:
        self.workload = workload
        self.params = tuple(params)
        self.method = getattr(workload, method)
        self.is_timing = method.startswith("time_")
        self._own_verifier = getattr(self.method, "_whole", method).replace("time_", "verify_", 1)
        # Of all timed bursts so far: their work, and the garbage collector's seconds in them.
        self.units = self.collecting = 0.0
        # The censuses of `kept`, as text so that they are not counted themselves.
        self.marks = ""

    @property
    def verifier(self) -> Any:
        """Looked up late, since `setup` may assign it."""
        own = getattr(self.workload, self._own_verifier, None)
        return own or getattr(self.workload, "verify", None)

    def open(self) -> None:
        """Sets the case up and warms it up, or raises Skip."""
        needs.require(needs.packages(self.workload, self.params))
        process.prepare(self.workload.single_thread)
        process.seed()
        try:
            self.set_up()
            # A fixed number, never a fixed time, so that seeded work repeats exactly.
            for _ in range(self.workload.warmup_bursts if self.is_timing else 0):
                self.verify(self.work())
                self._limit_threads()
        except BaseException as error:
            # An error in closing what is half set up would hide the cause.
            with suppress(Exception):
                self.close()
            suite.support("compat").skip_if_known_defect(error)
            raise

    def first_use(self) -> float:
        """Opens the case, and returns the seconds that its set-up and first bursts took."""
        (stopwatch := Stopwatch()).enable()
        self.open()
        stopwatch.disable()
        return stopwatch.seconds

    def set_up(self) -> None:
        """Runs the workload's `setup`, with no warm-up."""
        getattr(self.workload, "setup", lambda *_: None)(*self.params)

    def close(self) -> None:
        self.workload.teardown(*self.params)

    def work(self) -> Any:
        return self.method(*self.params)

    def verify(self, output: object) -> int:
        """Checks a burst's output, and returns how many units of work it did."""
        if not self.verifier:
            raise WorkNotDoneError("its class has no `verify`")
        units = self.verifier(output)
        if not isinstance(units, int) or units < 1:
            raise WorkNotDoneError(f"verify must return how much work was done, not {units!r}")
        return units

    def drain(self) -> None:
        """Use up whatever the workers have produced since the last burst."""
        if self.workload.runs_ahead and self.is_timing:
            self.verify(self.work())

    def measure(self, meter: Meter) -> int:
        """Run one burst under a meter, and return how many units of work it did."""
        section = getattr(self.method, "_section", None)
        output = self.workload.sections.measure(self.work, section, meter)
        # The burst's garbage is for a later burst to pay for.
        with garbage_collector_off():
            return self.verify(output)

    def time(self, bursts: int = 1, seconds: float = 0) -> dict[str, Any]:
        """Returns total seconds over total work, for at least so many bursts and seconds.

        For a `track_` method it is whatever that returns.
        """
        if not self.is_timing:
            return {"value": float(self.work())}
        stopwatch, units, done = Stopwatch(), 0, 0
        deadline = time.perf_counter() + seconds
        while done < bursts or time.perf_counter() < deadline:
            units, done = units + self.measure(stopwatch), done + 1
        self.units, self.collecting = self.units + units, self.collecting + stopwatch.collecting
        taken = {"units": units, "seconds": stopwatch.seconds, "wall": stopwatch.wall}
        return taken | {"value": stopwatch.seconds / units}

    def collector_time(self) -> float:
        return self.collecting / self.units

    def _limit_threads(self) -> None:
        # Parallel envs and collectors raise torch's thread count when their workers start.
        if self.workload.single_thread:
            import torch

            torch.set_num_threads(1)
