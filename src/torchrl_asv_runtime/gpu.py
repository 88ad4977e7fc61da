"""What a burst does on a GPU: its kernel launches, its waits for the device, and its copies."""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .skips import Skip

Event = dict[str, Any]
_TIMED = "torchrl_asv.timed"
# The calls of CUDA's runtime and driver, as torch's profiler names them.
_LAUNCH = re.compile(r"cu(da)?(Launch(Cooperative)?Kernel|GraphLaunch).*")
_WAIT = re.compile(r"cu(da)?(Stream|Device|Event|Ctx)Synchronize.*")
_COPY = re.compile(r"Memcpy (HtoD|DtoH).*")
_OURS = re.compile(
    r"(?:.*/)?(?P<file>(?:torchrl|tensordict)/.*\.py)\((?P<line>\d+)\): (?P<name>.*)"
)


def is_in_use() -> bool:
    cuda = sys.modules.get("torch.cuda")
    return bool(cuda and cuda.is_initialized())


def wait() -> None:
    """Waits for the kernels that this process has queued, if it has used a GPU at all."""
    if is_in_use():
        torch = sys.modules["torch"]
        # Asking any other device would set it up.
        for device in filter(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count())):
            torch.cuda.synchronize(device)


def peak(_: object) -> float:
    _require_use()
    cuda = sys.modules["torch.cuda"]
    return float(sum(map(cuda.max_memory_allocated, range(cuda.device_count()))))


def counter(kind: str) -> Callable[[Any], dict[str, Any]]:
    """Returns the function that takes a case's "launches", "waits" or "copies"."""

    def count(case: Any) -> dict[str, Any]:
        units, events = trace(case)
        _require_use()
        by_function = {name: calls / units for name, calls in tally(events, kind).items()}
        return {"value": sum(by_function.values()), "by_function": by_function}

    return count


def trace(case: Any) -> tuple[int, list[Event]]:
    """Returns the work of one burst, and all that torch's profiler saw of it."""
    from torch import profiler

    class Marker:
        def enable(self) -> None:
            self._range = profiler.record_function(_TIMED).__enter__()

        def disable(self) -> None:
            self._range.__exit__(None, None, None)

    with profiler.profile(with_stack=True) as profile:
        units = case.measure(Marker())
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        return units, json.loads(Path(file.name).read_bytes())["traceEvents"]


def tally(events: list[Event], kind: str) -> Counter[str]:
    """Counts the timed events of a kind, by the function of TorchRL or tensordict behind each."""

    def of(*categories: str) -> list[Event]:
        return [event for event in events if event.get("cat") in categories]

    calls = of("cuda_runtime", "cuda_driver")
    if kind == "copies":
        # Only the device's side of a copy tells its direction.
        ids = {e["args"]["correlation"] for e in of("gpu_memcpy") if _COPY.fullmatch(e["name"])}
        calls = [call for call in calls if call["args"].get("correlation") in ids]
    else:
        calls = [c for c in calls if (_WAIT if kind == "waits" else _LAUNCH).fullmatch(c["name"])]
    timed = [event for event in of("user_annotation") if event["name"] == _TIMED]
    ours = [event for event in of("python_function") if _OURS.fullmatch(event["name"])]
    calls.sort(key=lambda call: call["ts"])
    places = zip(_around(calls, timed), _around(calls, ours), strict=True)
    return Counter(_name(function) for section, function in places if section)


def _around(calls: list[Event], spans: list[Event]) -> Iterator[Event | None]:
    """Yields the innermost span around each of some calls, which are in order."""
    coming, stack = sorted(spans, key=lambda span: (-span["ts"], span["dur"])), []
    for call in calls:
        while coming and coming[-1]["ts"] <= call["ts"]:
            stack.append(coming.pop())
        while stack and stack[-1]["ts"] + stack[-1]["dur"] < call["ts"]:
            stack.pop()
        yield stack[-1] if stack else None


def _name(function: Event | None) -> str:
    found = function and _OURS.fullmatch(function["name"])
    return "{name} at {file}:{line}".format(**found.groupdict()) if found else "outside TorchRL"


def _require_use() -> None:
    if not is_in_use():
        raise Skip("it uses no GPU")
