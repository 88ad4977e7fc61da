"""A workload's time over its baseline's, taken in alternating bursts."""

import contextlib
from collections.abc import Iterator

import psutil

from .case import Case

# Long enough for a sample not to be one cold burst, as the raw simulators take a millisecond.
SAMPLE_SECONDS = 0.01


def overhead_samples(case: Case, count: int) -> list[float]:
    """`case` is open. The baseline is opened here, beside it."""
    workload = case.method._baseline
    raw = Case(workload(), "time_loop", case.params[: len(workload.params)])
    case_workers = _workers()
    raw.open()
    try:
        idle_during = {case: _workers() - case_workers, raw: case_workers}
        bursts = {}
        for side in (case, raw):
            with _paused(idle_during[side]):
                bursts[side] = side.bursts_lasting(SAMPLE_SECONDS)
        ratios = []
        for turn in range(count):
            seconds = {}
            for side in (case, raw) if turn % 2 else (raw, case):
                with _paused(idle_during[side]):
                    seconds[side] = side.sample(bursts[side])
            ratios.append(seconds[case] / seconds[raw])
        return ratios
    finally:
        raw.close()


def _workers() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


@contextlib.contextmanager
def _paused(workers: set[psutil.Process]) -> Iterator[None]:
    """An idle worker may spin while it waits, and would slow the side that is being timed."""
    with contextlib.ExitStack() as resume:
        for worker in workers:
            worker.suspend()
            resume.callback(worker.resume)
        yield
