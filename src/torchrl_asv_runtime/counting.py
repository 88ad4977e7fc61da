"""Exact counts of what one burst does, per unit of work."""

import cProfile
import gc
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from . import remote, workers
from .case import Case, garbage_collector_off
from .sections import Meter
from .skips import Skip

PROJECTS = ("torchrl/", "tensordict/")
# tensordict checks types against a tuple that it makes from a set of classes. How many of these
# hooks one `isinstance` calls then depends on memory addresses, and differs between processes.
_TYPE_CHECK_HOOK = re.compile(r"_(instance|subclass)check")
_OWN_ROOT = str(Path(__file__).parents[1])

_in_worker = cProfile.Profile()
Code = CodeType | str


def calls(case: Case) -> dict[str, Any]:
    """Returns the Python and C calls, in all and by function.

    With workers they are those of TorchRL's and tensordict's functions alone, since the others
    depend on how long each process happens to wait.
    """
    profile = cProfile.Profile()
    if case.workload.in_process:
        _require_one_thread()
        units, functions = _count(case, profile), _functions(profile)
    else:
        remote.wait_for_rest()
        if not remote.in_workers(f"{__name__}:start_in_worker"):
            raise Skip("its threads' calls don't repeat exactly, or its workers end with a burst")
        units = _count(case, profile)
        remote.wait_for_rest()
        every = [_functions(profile), *remote.in_workers(f"{__name__}:stop_in_worker")]
        functions = [f for own in every for f in own if (f["file"] or "").startswith(PROJECTS)]
    if not functions:
        raise Skip("it calls no function of TorchRL or tensordict")
    return {
        "value": sum(function["calls"] for function in functions) / units,
        "functions": [function | {"calls": function["calls"] / units} for function in functions],
        "is_compiled": _is_compiled(),
    }


def start_in_worker() -> None:
    gc.collect()
    gc.disable()
    _in_worker.enable()


def stop_in_worker() -> list[dict[str, Any]]:
    _in_worker.disable()
    return _functions(_in_worker)


def _functions(profile: cProfile.Profile) -> list[dict[str, Any]]:
    functions: list[Any] = profile.getstats()
    functions = [e for e in functions if not _TYPE_CHECK_HOOK.search(_describe(e.code)["function"])]
    # By id: code that torch.compile rewrote can't be hashed, and code of two files can be equal.
    callers = defaultdict(list)
    for entry in functions:
        for callee in entry.calls or ():
            callers[id(callee.code)].append((callee.callcount, id(entry.code)))
    places = {id(entry.code): _describe(entry.code) for entry in functions}

    def origin(code: Code) -> dict[str, Any] | None:
        """Returns the function of TorchRL or tensordict that most often leads to this one."""
        chain = [id(code)]
        while not (places[chain[-1]]["file"] or "").startswith(PROJECTS):
            new = [caller for caller in callers[chain[-1]] if caller[1] not in chain]
            if not new:
                return None
            chain.append(max(new, key=lambda caller: caller[0])[1])
        return places[chain[-1]] if len(chain) > 1 else None

    return [
        {**places[id(entry.code)], "calls": entry.callcount, "caller": origin(entry.code)}
        for entry in functions
    ]


def operators(case: Case) -> float:
    from torch.utils._python_dispatch import TorchDispatchMode

    if _is_compiled():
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

    _require_one_thread()
    counter = Counter()
    try:
        with counter:
            units = _count(case, counter)
    except RuntimeError as error:
        # torch has no type for this error.
        if str(error).startswith("Creating a new Tensor subclass"):
            raise Skip("it makes a tensor subclass, which torch can't do under a counter") from None
        raise
    return counter.operators / units


def count_tensors_in_cycles(work: Callable[[], int]) -> float:
    """Returns the tensors that work leaves for the garbage collector, over the units it returns."""
    import torch

    gc.collect()
    with garbage_collector_off():
        units = work()
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            gc.collect()
            # Not isinstance, which a weak proxy passes on to an object that may be gone.
            return sum(issubclass(type(found), torch.Tensor) for found in gc.garbage) / units
        finally:
            gc.set_debug(0)
            gc.garbage.clear()


def _count(case: Case, meter: Meter) -> int:
    if "cuda" in case.params:
        raise Skip("counts are taken on the CPU only")
    # Finalizers are calls too, and when the collector runs them depends on all that came before.
    gc.collect()
    with garbage_collector_off():
        return case.measure(meter)


def _is_compiled() -> bool:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return bool(dynamo and dynamo.counters["stats"]["unique_graphs"])


def _require_one_thread() -> None:
    if threading.active_count() - workers.idle_threads() > 1:
        raise Skip("it runs Python threads, whose calls don't repeat exactly")


def _describe(code: Code) -> dict[str, Any]:
    if isinstance(code, str):
        return {"function": re.sub(r" at 0x[0-9a-f]+", "", code), "file": None, "line": None}
    file = code.co_filename
    if roots := [root for root in (*sys.path, _OWN_ROOT) if root and file.startswith(f"{root}/")]:
        file = str(Path(file).relative_to(max(roots, key=len)))
    return {"function": code.co_qualname, "file": file, "line": code.co_firstlineno}
