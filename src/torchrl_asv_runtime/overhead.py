"""A workload's time over its baseline's, taken in turns in one process."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import psutil

from .case import Case

# Long enough for a turn not to be one cold burst, as the raw simulators take a millisecond.
TURN_SECONDS = 0.01


def ratio(case: Case, bursts: int = 1) -> float:
    """Returns the ratio of one turn each. They swap their order from one call to the next."""
    turns = _turns(case)
    times = {name: turn() for name, turn in turns}
    turns.reverse()
    return times["own"] / times["raw"]


@functools.cache
def _turns(case: Case) -> list[tuple[str, Callable[[], float]]]:
    """Opens the baseline beside an open case, and returns a turn of each."""
    workload = case.method._baseline
    raw = Case(workload(), "time_loop", case.params[: len(workload.params)])
    own_workers = _workers()
    raw.open()
    case.workload.defer(raw.close)
    raw_workers = _workers() - own_workers
    return [("raw", _turn_of(raw, own_workers)), ("own", _turn_of(case, raw_workers))]


def _turn_of(case: Case, idle: set[psutil.Process]) -> Callable[[], float]:
    return _paused(idle)(lambda: case.time(seconds=TURN_SECONDS)["value"])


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
