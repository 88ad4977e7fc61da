"""One side's profile: attributes each of the profiler's samples to a function."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from torchrl_asv.measure.profiler import Frame, NotProfiledError, Thread
from torchrl_asv.store.finding import Function
from torchrl_asv.versions.modules import Module

FEWEST_SAMPLES = 50
# Below this, most of what other processes did belongs to no timed work.
LEAST_TIMED_SHARE = 0.5
_MARKS = "torchrl_asv_runtime/profiling.py"
_WORKER_START = "/multiprocessing/process.py:_bootstrap"
_RUNTIME = re.compile(r"/torchrl_asv(_runtime)?/|/runpy\.py$|^<frozen ")
_LIBRARY = re.compile(r"/lib/python[\d.]+/|/packages-\w+/|^<|^$")
_BLOCKING = re.compile(
    r"/lib/python[\d.]+/(selectors|threading|queue|concurrent/futures/_base"
    r"|multiprocessing/(synchronize|popen_fork))\.py:(select|wait|wait_for|acquire|poll|__enter__)$"
    r"|/multiprocessing/(connection\.py:(_recv|SocketClient)|queues\.py:get"
    r"|forkserver\.py:read_signed|reduction\.py:recvfds)$"
)
_WAITS = re.compile(r"(^|_)wait(_|$)")

Lane = Literal["main thread", "other threads", "workers"]
# How a sample spends its time: at work, in a sleep, or until another thread or process is ready.
State = Literal["work", "sleep", "wait"]


class Sample(NamedTuple):
    lane: Lane
    # Outermost first. The last is the one that the time is attributed to.
    stack: tuple[Function, ...]
    state: State


@dataclass(frozen=True)
class Recording:
    """One side's samples. Those of its main thread's timed work are the measure of the rest."""

    samples: Counter[Sample]
    timed: int
    describer: "_Describer"

    def module(self, function: Function) -> Module:
        """Returns this side's version of a function's file, which is empty if it has none."""
        path = Path(self.describer.root, function.file or "")
        return self.describer.module(str(path)) if path.is_file() else Module(b"")


def read_threads(
    threads: Sequence[Thread], build: Path, is_whole: bool = False, is_own: bool = False
) -> Recording:
    """Attributes each sample to its innermost function of TorchRL, tensordict or the user's code.

    `is_whole`: the work can't be repeated for more samples, as a first use can't.
    """
    describe = _Describer(build, is_own)
    samples: Counter[Sample] = Counter()
    timed = untimed = 0
    threads = [Thread(thread.pid, _without_parents(thread.stacks)) for thread in threads]
    marked = [any(f.file.endswith(_MARKS) for stack in t.stacks for f in stack) for t in threads]
    # A script has a new main process for each run.
    mains = {thread.pid for thread in itertools.compress(threads, marked)}
    for thread, is_marked in zip(threads, marked, strict=True):
        lane: Lane = "main thread" if is_marked else "other threads"
        lane = lane if thread.pid in mains else "workers"
        for stack, count in thread.stacks.items():
            marks = [i for i, frame in enumerate(stack) if frame.file.endswith(_MARKS)]
            marks = [i for i in marks if stack[i].name in ("timed", "untimed")]
            if lane == "main thread":
                if not (marks and stack[marks[-1]].name == "timed"):
                    untimed += count
                    continue
                timed += count
            if sample := describe.sample(lane, stack[marks[-1] + 1 :] if marks else stack):
                samples[sample] += count
    if timed < (1 if is_whole else FEWEST_SAMPLES):
        raise NotProfiledError(f"Only {timed} samples fell into its timed work.")
    if timed < LEAST_TIMED_SHARE * (timed + untimed):
        samples = Counter({s: n for s, n in samples.items() if s.lane == "main thread"})
    return Recording(samples, timed, describe)


def _without_parents(stacks: Counter[tuple[Frame, ...]]) -> Counter[tuple[Frame, ...]]:
    """Cuts off the frames that a forked worker has from its parent."""
    own: Counter[tuple[Frame, ...]] = Counter()
    for stack, count in stacks.items():
        starts = (i for i, f in enumerate(stack) if f.place.endswith(_WORKER_START))
        own[stack[max(starts, default=0) :]] += count
    return own


class _Describer:
    def __init__(self, build: Path, is_own: bool) -> None:
        self.root, self._is_own = f"{build}/", is_own
        self.module = functools.cache(lambda file: Module(Path(file).read_bytes()))
        self._function = functools.cache(self._describe)

    def sample(self, lane: Lane, stack: Sequence[Frame]) -> Sample | None:
        ours = [f for f in stack if f.file.startswith(self.root) and f.file.endswith(".py")]
        # Such as a backward pass that the benchmark starts itself.
        outside = [f for f in stack if not _RUNTIME.search(f.file) and lane == "main thread"]
        theirs = [f for f in stack if not (_RUNTIME.search(f.file) or _LIBRARY.search(f.file))]
        own = [f for f in stack if f in ours or f in theirs] if self._is_own else ours
        if not (frames := own or outside[:1]):
            return None
        last, innermost = frames[-1], stack[-1]
        state: State = "work"
        if _BLOCKING.search(innermost.place) or _WAITS.search(last.place.rpartition(":")[2]):
            state = "wait"
        elif last in ours and b"sleep(" in b"".join(
            self.module(last.file).lines[last.line - 1 : last.line]
        ):
            state = "sleep"
        functions = [self._function(frame) for frame in frames]
        # A comprehension is a frame of its own, but no function.
        distinct = (f for i, f in enumerate(functions) if functions[i - 1 : i] != [f] or i == 0)
        return Sample(lane, tuple(distinct), state)

    def _describe(self, frame: Frame) -> Function:
        if not frame.file.startswith(self.root):
            place = f"in {Path(frame.file).name}" if self._is_own else "outside TorchRL"
            return Function(f"{frame.name} ({place})", None, None)
        name, line = self.module(frame.file).function_at(frame.line)
        return Function(name, frame.file.removeprefix(self.root), line)


def identity(function: Function) -> tuple[str, str]:
    """Returns the package and the qualified name, which a move to another file leaves alone."""
    return (function.file or "").partition("/")[0], function.function
