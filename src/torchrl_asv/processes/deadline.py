"""Ends a piece of work when its time is up, wherever it then is, as Ctrl-C would."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

# Python drops an exception that strikes in a finalizer, so the alarm repeats after a while.
REPEAT_SECONDS = 20


class _TimeIsUp(BaseException):
    pass


@dataclass
class Deadline:
    # None for no limit.
    budget: float | None
    has_struck: bool = False
    _start: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return float("inf") if self.budget is None else max(0, self.budget - self.elapsed)

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        def strike(*_: object) -> None:
            raise _TimeIsUp

        # Only the main thread can have an alarm.
        if self.budget is None or threading.current_thread() is not threading.main_thread():
            yield
            return
        previous, start = signal.signal(signal.SIGALRM, strike), time.monotonic()
        delay, interval = signal.getitimer(signal.ITIMER_REAL)
        try:
            # The timer takes no more than some years.
            signal.setitimer(signal.ITIMER_REAL, min(max(self.left, 1e-3), 1e8), REPEAT_SECONDS)
            yield
        except _TimeIsUp:
            self.has_struck = True
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
            if delay:
                # The caller's own alarm.
                left = max(delay - (time.monotonic() - start), 1e-3)
                signal.setitimer(signal.ITIMER_REAL, left, interval)
