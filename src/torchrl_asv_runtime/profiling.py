"""Prepares a case for py-spy, which reads its stacks from outside."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

from .case import Case
from .sections import REST, Sections

PROFILER_VARIABLE = "TORCHRL_ASV_PROFILER"
_PR_SET_PTRACER = 0x59616D61


def allow_if_asked() -> None:
    """Lets the tooling's children trace this process and its forks, which Ubuntu would forbid."""
    if tooling := os.environ.get(PROFILER_VARIABLE):
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PTRACER, int(tooling), 0, 0, 0)
        os.register_at_fork(after_in_child=lambda: prctl(_PR_SET_PTRACER, int(tooling), 0, 0, 0))


def allow(tooling: int) -> None:
    """Call before any worker or fork server starts."""
    os.environ[PROFILER_VARIABLE] = str(tooling)
    allow_if_asked()


def mark_if_asked(case: Case) -> None:
    if os.environ.get(PROFILER_VARIABLE):
        case.workload.sections = _MarkedSections(getattr(case.method, "_section", None))


class _MarkedSections(Sections):
    """Puts a frame on the stack wherever a burst that is timed in part is timed, or is not."""

    def __init__(self, timed: str | None) -> None:
        super().__init__()
        self._timed = timed

    def measure(self, work: Callable[[], Any], section: str | None, meter: Any) -> Any:
        mark = timed if self._timed in (None, REST) else untimed
        return super().measure(lambda: mark(work), section, meter)

    def wrap(self, section: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def marked(*args: Any, **kwargs: Any) -> Any:
            if self._metered not in (section, REST):
                return function(*args, **kwargs)
            return (timed if self._metered == section else untimed)(function, *args, **kwargs)

        return super().wrap(section, marked)


# In a sample, the innermost of these two frames decides.
def timed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def untimed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)
