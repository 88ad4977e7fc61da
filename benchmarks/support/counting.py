"""Exact counts of what one burst does, per unit of work."""

import cProfile
import gc
import re
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from types import CodeType
from typing import Any

from .case import Case, garbage_collector_off
from .skips import Skip


def count_calls(case: Case) -> float:
    functions, units = _profile(case)
    return float(sum(entry.callcount for entry in functions) / units)


def count_calls_by_function(case: Case) -> list[dict[str, Any]]:
    functions, units = _profile(case)
    return [{**_describe(entry.code), "calls": entry.callcount / units} for entry in functions]


def count_operators(case: Case) -> float:
    from torch.utils._python_dispatch import TorchDispatchMode

    class Counter(TorchDispatchMode):
        operators = 0

        def __torch_dispatch__(
            self, operator: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            self.operators += 1
            return operator(*args, **(kwargs or {}))

    counter = Counter()
    units = _watch(case, counter)
    return counter.operators / units


def _profile(case: Case) -> tuple[list[Any], int]:
    profile = cProfile.Profile()
    units = _watch(case, profile)
    return profile.getstats(), units


def _watch(case: Case, watcher: AbstractContextManager[Any]) -> int:
    if "cuda" in case.params:
        raise Skip("counts are taken on the CPU only")
    if threading.active_count() > 1:
        raise Skip("it runs Python threads, whose calls don't repeat exactly")
    # Finalizers are calls too, and when the collector runs them depends on all that came before.
    gc.collect()
    with garbage_collector_off(), watcher:
        output = case.work()
    return case.verify(output)


def _describe(code: CodeType | str) -> dict[str, Any]:
    if isinstance(code, str):
        return {"function": re.sub(r" at 0x[0-9a-f]+", "", code), "file": None, "line": None}
    file = code.co_filename
    if roots := [root for root in sys.path if root and file.startswith(f"{root}/")]:
        file = str(Path(file).relative_to(max(roots, key=len)))
    return {"function": code.co_qualname, "file": file, "line": code.co_firstlineno}
