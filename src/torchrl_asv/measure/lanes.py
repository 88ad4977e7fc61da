"""Runs pairs side by side: a single-threaded one has a core, and any other has them all."""

import contextlib
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any, TypeVar

import psutil

from torchrl_asv.processes.host import EXIT_TIMEOUT_SECONDS, Job

# More would share one memory bus and one host, for little gain.
MOST_LANES, BYTES_A_LANE = 8, 3e9
Result = TypeVar("Result")


class Lanes:
    def __init__(self) -> None:
        cores = sorted(os.sched_getaffinity(0))
        fitting = int(psutil.virtual_memory().total / BYTES_A_LANE)
        self.count = max(1, min(len(cores), MOST_LANES, fitting))
        self._free = queue.SimpleQueue[int]()
        for lane in range(self.count):
            # From the process id, so that two commands on a large machine rarely meet.
            self._free.put(cores[(os.getpid() + lane) % len(cores)])
        self._entrance = threading.Lock()
        self._pool = futures.ThreadPoolExecutor(self.count)
        self._pending: set[futures.Future[Any]] = set()
        self._jobs: set[Job] = set()
        self._is_cancelled = False
        # The works that have turned out to need all cores, or all the memory.
        self.whole: set[object] = set()

    @contextlib.contextmanager
    def take(self, whole: bool) -> Iterator[int]:
        """Waits for one lane or for all, and yields a core."""
        cores: list[int] = []
        try:
            with self._entrance:
                while len(cores) < (self.count if whole else 1):
                    cores.append(self._free.get())
            self._require_wanted()
            yield cores[0]
        finally:
            for core in cores:
                self._free.put(core)

    @contextlib.contextmanager
    def running(self, job: Job) -> Iterator[Job]:
        """Holds a job until it is done, and lets `cancel` end it."""
        self._jobs.add(job)
        try:
            with job:
                self._require_wanted()
                yield job
        finally:
            self._jobs.discard(job)
            # What an ended job seemed to say must not pass for its result.
            self._require_wanted()

    def submit(self, work: Callable[[], Result], whole: bool = False) -> "futures.Future[Result]":
        """Starts a work when a lane is free. One that needs them all lets the earlier ones end."""
        earlier = [future for future in self._pending if whole and not future.done()]
        future = self._pool.submit(lambda: (futures.wait(earlier), work())[1])
        self._pending.add(future)
        return future

    def run_all(self, works: Iterable[Callable[[], object]]) -> None:
        """Does works in their order, as lanes come free. An interruption ends them all."""
        try:
            for future in list(map(self.submit, works)):
                future.result()
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Ends all that was submitted and is not done."""
        self._is_cancelled = True
        for future in self._pending:
            future.cancel()
        for job in list(self._jobs):
            with contextlib.suppress(ProcessLookupError):
                job.signal(signal.SIGKILL)
        futures.wait([f for f in self._pending if not f.done()], EXIT_TIMEOUT_SECONDS)
        self._pending, self._is_cancelled = set(), False

    def _require_wanted(self) -> None:
        if self._is_cancelled:
            raise futures.CancelledError
