"""Exact counts of what one burst does, per unit of work."""

import cProfile
import gc
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from .case import Case
from .sections import Meter
from .skips import Skip


def count_calls(case: Case) -> float:
    functions, units = _profile(case)
    return float(sum(entry.callcount for entry in functions) / units)


def count_calls_by_function(case: Case) -> list[dict[str, Any]]:
    functions, units = _profile(case)
    return [{**_describe(entry.code), "calls": entry.callcount / units} for entry in functions]


def count_operators(case: Case) -> float:
    from torch._dynamo.utils import counters
    from torch.utils._python_dispatch import TorchDispatchMode

    if counters["stats"]["unique_graphs"]:
        raise Skip("it runs compiled code, whose operators can't be seen")

    class Counter(TorchDispatchMode):
        operators = 0
        is_on = False

        def enable(self) -> None:
            self.is_on = True

        def disable(self) -> None:
            self.is_on = False

        def __torch_dispatch__(
            self, operator: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            self.operators += self.is_on
            return operator(*args, **(kwargs or {}))

    counter = Counter()
    with counter:
        units = _count(case, counter)
    return counter.operators / units


def _profile(case: Case) -> tuple[list[Any], int]:
    profile = cProfile.Profile()
    units = _count(case, profile)
    return profile.getstats(), units


def _count(case: Case, meter: Meter) -> int:
    if "cuda" in case.params:
        raise Skip("counts are taken on the CPU only")
    if threading.active_count() > 1:
        raise Skip("it runs Python threads, whose calls don't repeat exactly")
    # Finalizers are calls too, and when the collector runs them depends on all that came before.
    gc.collect()
    return case.measure(meter)


def _describe(code: CodeType | str) -> dict[str, Any]:
    if isinstance(code, str):
        return {"function": re.sub(r" at 0x[0-9a-f]+", "", code), "file": None, "line": None}
    file = code.co_filename
    if roots := [root for root in sys.path if root and file.startswith(f"{root}/")]:
        file = str(Path(file).relative_to(max(roots, key=len)))
    return {"function": code.co_qualname, "file": file, "line": code.co_firstlineno}
