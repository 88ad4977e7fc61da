"""Finds the functions of TorchRL and tensordict that a case runs, in its workers too.

Each process counts into a file that is mapped into its memory, since workers end by being killed.
"""

import inspect
import linecache
import mmap
import os
import re
import sys
import threading
import time
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from . import accessors, process
from .case import Case

FOLDER_VARIABLE = "TORCHRL_ASV_TRACE"
MOST_FUNCTIONS = 50_000
SAMPLE_SECONDS = 0.001
UNTRACED_SECONDS = 0.1
_OURS = re.compile(r".*/((?:torchrl|tensordict)/.*\.py)")
_UNTIMED, _TIMED, _OFF = range(3)
# A function's numbers in a timed burst: its calls, those that it makes, and the seconds under it.
_CALLS, _CALLS_MADE, _SECONDS, _WIDTH = range(4)
_NOT_OURS = 0


def _shared(path: Path, size: int) -> mmap.mmap:
    with path.open("a+b") as file:
        file.truncate(size)
        return mmap.mmap(file.fileno(), size)


class _Phase:
    """A meter that tells every process whether the work is being timed."""

    def __init__(self, folder: Path) -> None:
        self.byte = _shared(folder / "phase", 1)
        self.seconds = 0.0

    def enable(self) -> None:
        self.byte[0], self._start = _TIMED, time.perf_counter()

    def disable(self) -> None:
        self.byte[0] = _UNTIMED
        self.seconds += time.perf_counter() - self._start


class _Tracer:
    def __init__(self, folder: Path) -> None:
        self._folder, self._phase = folder, _Phase(folder).byte
        self.open()

    def open(self) -> None:
        path = self._folder / str(os.getpid())
        self._numbers = memoryview(_shared(path, 8 * _WIDTH * MOST_FUNCTIONS)).cast("d")
        self._log = os.open(f"{path}.names", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        # By id, since a code object's hash is slow. The list keeps the ids from being reused.
        self._slots: dict[int, int] = {}
        self._codes: list[CodeType] = []
        self._names: dict[str, int] = {}
        self._sampled: float | None = None

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        slot, phase = self._slot(frame.f_code), self._phase[0]
        if phase == _TIMED and slot:
            self._numbers[slot + _CALLS] += 1
            if frame.f_back:
                self._numbers[self._slot(frame.f_back.f_code) + _CALLS_MADE] += 1
            now = time.perf_counter()
            self._sampled = self._sampled or now
            if now - self._sampled > SAMPLE_SECONDS:
                self._add_to_callers(frame, now - self._sampled)
                self._sampled = now
        elif phase == _UNTIMED:
            self._sampled = None
        elif phase == _OFF:
            sys.settrace(None)

    def _add_to_callers(self, frame: FrameType, seconds: float) -> None:
        slots, caller = set(), frame.f_back
        while caller:
            slots.add(self._slot(caller.f_code))
            caller = caller.f_back
        for slot in slots:
            self._numbers[slot + _SECONDS] += seconds

    def _slot(self, code: CodeType) -> int:
        if (slot := self._slots.get(id(code))) is None:
            name = _name(code)
            if name and name not in self._names:
                self._names[name] = _WIDTH * (len(self._names) + 1)
                os.write(self._log, f"{self._names[name]} {name}\n".encode())
            slot = self._slots[id(code)] = self._names[name] if name else _NOT_OURS
            self._codes.append(code)
        return slot


def _name(code: CodeType) -> str | None:
    """Returns FILE:FUNCTION for a function or a module. Lambdas and classes are parts of those."""
    is_function = code.co_flags & inspect.CO_OPTIMIZED and not code.co_name.startswith("<")
    file = (is_function or code.co_name == "<module>") and _OURS.fullmatch(code.co_filename)
    if not file:
        return None
    first_line = linecache.getline(code.co_filename, code.co_firstlineno) if is_function else ""
    return f"{file[1]}:{code.co_qualname}{accessors.suffix_of(first_line)}"


def start_if_asked() -> None:
    """Traces this process and those that it forks, if it belongs to a case that is traced."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        tracer = _Tracer(Path(folder))
        os.register_at_fork(after_in_child=tracer.open)
        threading.settrace(tracer)
        sys.settrace(tracer)


def start(case: Case) -> None:
    """Begins to trace. Call before any worker or fork server starts."""
    # Under a tracer, torch would try to compile the tracer too.
    os.environ |= {"TORCHDYNAMO_DISABLE": "1", FOLDER_VARIABLE: str(Path("trace").resolve())}
    Path("trace").mkdir()
    process.prepare(case.workload.single_thread)
    import torch

    def compile_and_note(*args: Any, _compile: Any = torch.compile, **kwargs: Any) -> Any:
        Path(os.environ[FOLDER_VARIABLE], "compiles").touch()
        return _compile(*args, **kwargs)

    torch.compile = compile_and_note
    start_if_asked()


def trace_burst(case: Case) -> dict[str, Any]:
    """Returns each function's calls a second, its share of the time and its rate in a worker."""
    folder = Path(os.environ[FOLDER_VARIABLE])
    phase = _Phase(folder)
    units = case.measure(phase)
    phase.byte[0] = _OFF
    seconds = units * case.time(seconds=UNTRACED_SECONDS)["value"]
    weights: dict[str, tuple[float, ...]] = {}
    for log in folder.glob("*.names"):
        numbers = memoryview(log.with_suffix("").read_bytes()).cast("d")
        for slot, name in (line.split(" ", 1) for line in log.read_text().splitlines()):
            calls, made, under = numbers[int(slot) : int(slot) + _WIDTH]
            # A worker's loop is called once. What it calls shows how often it goes round.
            rate, is_worker = (calls or made) / seconds, log.stem != str(os.getpid())
            own = rate, min(1, under / phase.seconds), rate * is_worker
            weights[name] = tuple(map(max, weights.get(name, own), own))
    return {"weights": weights, "compiles": (folder / "compiles").exists()}
