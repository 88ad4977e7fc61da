"""Times work as if the machine were its own, by leaving out its waits for a core."""

import contextlib
import gc
import multiprocessing
import os
import resource
import threading
import time
from pathlib import Path

import psutil

from . import gpu

# A reading of the scheduler's figures that took longer than this was itself kept waiting.
READ_SECONDS = 1e-3
# Work this long may have started workers, and looking for them costs nothing beside it.
LONG_SECONDS = 0.1


def family() -> list[psutil.Process]:
    """Returns this process and its workers."""
    own = psutil.Process()
    return [own, *(own.children(recursive=True) if multiprocessing.active_children() else ())]


def without_waiting(wall: float, running: float, waiting: float, cores: int) -> float:
    """Returns the seconds that work would have taken, had no other program held its cores.

    `running` and `waiting` are summed over its threads. For one thread that is the wall time less
    the wait. Several wait side by side, so each second of waiting costs only its share of the
    threads that were ready. Work can't end sooner than its own CPU time allows, so threads that
    spin and keep each other waiting still pay for that.
    """
    ready = max(1, (running + waiting) / wall)
    return min(wall, max(wall - waiting / ready, running / cores, wall / 100))


class Stopwatch:
    """A meter. `seconds` is its time, `wall` that with the waits, `collecting` the collector's."""

    def __init__(self) -> None:
        self.seconds = self.wall = self.collecting = 0.0
        self._threads = _find_threads()

    def enable(self) -> None:
        gpu.wait()
        gc.callbacks.append(self._on_collection)
        self._sleeps = _sleeps()
        for _ in range(3):
            before, self._figures = time.perf_counter(), _read(self._threads)
            self._start = time.perf_counter()
            if self._start - before < READ_SECONDS:
                break

    def disable(self) -> None:
        gpu.wait()
        end, figures = time.perf_counter(), _read(self._threads)
        if time.perf_counter() - end > READ_SECONDS:
            # That wait is in the figures, so it must be in the time too.
            figures, end = _read(self._threads), time.perf_counter()
        gc.callbacks.remove(self._on_collection)
        has_slept = _sleeps() != self._sleeps
        if (wall := end - self._start) > LONG_SECONDS:
            self._threads = _find_threads()
            figures = _read(self._threads - figures.keys()) | figures
        spent = {
            thread: [now[i] - self._figures.get(thread, (0, 0))[i] for i in (0, 1)]
            for thread, now in figures.items()
        }
        running, waiting = (sum(own[i] for own in spent.values()) for i in (0, 1))
        if not has_slept and (own := spent.get(_file(os.getpid(), threading.get_native_id()))):
            # What this thread has neither run, waited nor slept, a hypervisor has taken.
            waiting += max(0, wall - sum(own))
        # Linux adds to other threads' times only at each tick, so short work may get too much.
        running = min(running, len(figures) * wall - waiting)
        self.seconds += without_waiting(wall, running, waiting, len(os.sched_getaffinity(0)))
        self.wall += wall

    def _on_collection(self, phase: str, _: object) -> None:
        self.collecting += time.thread_time() * (1 if phase == "stop" else -1)


def _sleeps() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _file(process: int, thread: int) -> str:
    """Returns the file in which Linux accounts for a thread. psutil does not read it."""
    return f"/proc/{process}/task/{thread}/schedstat"


def _find_threads() -> set[str]:
    files: set[str] = set()
    for process in family():
        with contextlib.suppress(psutil.NoSuchProcess):
            files |= {_file(process.pid, thread.id) for thread in process.threads()}
    return files


def _read(files: set[str]) -> dict[str, tuple[float, float]]:
    """Returns the seconds that each thread has run, and has been ready with no core."""
    figures = {}
    # This brings the calling thread's figures up to date.
    time.thread_time()
    for file in files:
        with contextlib.suppress(OSError):
            running, waiting, _ = Path(file).read_bytes().split()
            figures[file] = int(running) / 1e9, int(waiting) / 1e9
    return figures
