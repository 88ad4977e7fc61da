"""The memory of this process and all its workers together."""

import contextlib
import re
import threading
from pathlib import Path

import psutil

from . import kept
from .stopwatch import family

POLL_SECONDS = 0.02
# Each page is divided among the processes that map it, so a sum counts a shared page once.
# Pages of files are left out: they are mostly libraries, shared with the rest of the machine.
# psutil gives only the sum of all three kinds.
_OWN_KILOBYTES = re.compile(r"^(?:Pss_Anon|Pss_Shmem|SwapPss): +(\d+)", re.MULTILINE)
_PEAK_KILOBYTES = re.compile(r"^VmHWM:\s+(\d+)", re.MULTILINE)


def peak(_: object) -> dict[str, object]:
    value = peak_of(family())
    return {"value": value, "cause": kept.in_cycles(), "tensors": kept.largest_tensors()}


def peak_of(processes: list[psutil.Process]) -> int:
    """Returns the most bytes that each of some processes has had resident, summed."""
    kilobytes = 0
    for process in processes:
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobytes += sum(map(int, _PEAK_KILOBYTES.findall(status)))
    return 1024 * kilobytes


def footprint() -> int:
    """Returns the bytes that this process and its descendants hold."""
    kilobytes, own = 0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            summary = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            kilobytes += sum(map(int, _OWN_KILOBYTES.findall(summary)))
    return 1024 * kilobytes


class PeakWatcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._polled = 0
        self._finished = threading.Event()

    @property
    def peak(self) -> int:
        return max(self._polled, footprint())

    def run(self) -> None:
        while not self._finished.wait(POLL_SECONDS):
            self._polled = self.peak

    def close(self) -> None:
        self._finished.set()
        self.join()
