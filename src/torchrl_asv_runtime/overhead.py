"""A workload's time over its baseline's, taken in turns."""

import contextlib
from collections.abc import Callable, Iterator

import psutil

from .case import Case
from .turns import take_turns

# Long enough for a sample not to be one cold burst, as the raw simulators take a millisecond.
SAMPLE_SECONDS = 0.01


def overhead_samples(case: Case, count: int) -> list[float]:
    """Returns ratios of an open case's time to that of its baseline, which is opened beside it."""
    workload = case.method._baseline
    raw = Case(workload(), "time_loop", case.params[: len(workload.params)])
    case_workers = _workers()
    raw.open()
    with contextlib.closing(raw):
        own = _turn_of(case, _workers() - case_workers)
        bare, whole = take_turns(_turn_of(raw, case_workers), own, lambda taken: taken == count)
    return [time / floor for time, floor in zip(whole, bare, strict=True)]


def _turn_of(case: Case, idle: set[psutil.Process]) -> Callable[[], float]:
    with _paused(idle):
        bursts = case.bursts_lasting(SAMPLE_SECONDS)
    return _paused(idle)(lambda: case.sample(bursts))


def _workers() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


@contextlib.contextmanager
def _paused(workers: set[psutil.Process]) -> Iterator[None]:
    """Stops idle workers, which may spin while they wait and slow the side that is timed."""
    with contextlib.ExitStack() as resume:
        for worker in workers:
            worker.suspend()
            resume.callback(worker.resume)
        yield
