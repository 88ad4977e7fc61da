"""Where the time went: lays each side's samples on functions, and finds those that moved.

Samples give only shares. The paired run gives the seconds, so the machine's speed while it was
profiled doesn't matter.
"""

import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from torchrl_asv.measure.profiler import Frame, NotProfiledError, Thread
from torchrl_asv.store.finding import Function, FunctionTime, Profile, StackTime
from torchrl_asv.versions.modules import Module

FUNCTIONS_SHOWN = 8
FEWEST_SAMPLES = 50
# A difference is listed if it is this many times the error of its sampling.
LEAST_DEVIATIONS = 3
# A wait is for the other side if that side's work moved by this share of it.
EXPLAINING_SHARE = 0.4
# Below this, most of what other processes did belongs to no timed work.
LEAST_TIMED_SHARE = 0.5
# In a flame graph, on top of a function that only waits for another process or thread.
WAITING = Function("(waiting)", None, None)
_MARKS = "torchrl_asv_runtime/profiling.py"
_WORKER_START = "/multiprocessing/process.py:_bootstrap"
_RUNTIME = re.compile(r"/torchrl_asv_runtime/|/runpy\.py$|^<frozen ")
_BLOCKING = re.compile(
    r"/lib/python[\d.]+/(selectors|threading|queue|concurrent/futures/_base"
    r"|multiprocessing/(synchronize|popen_fork))\.py:(select|wait|wait_for|acquire|poll|__enter__)$"
    r"|/multiprocessing/(connection\.py:(_recv|SocketClient)|queues\.py:get"
    r"|forkserver\.py:read_signed|reduction\.py:recvfds)$"
)
_WAITS = re.compile(r"(^|_)wait(_|$)")

Key = TypeVar("Key")
Lane = Literal["main thread", "other threads", "workers"]
# How a sample spends its time: at work, in a sleep, or until another thread or process is ready.
State = Literal["work", "sleep", "wait"]


class _Sample(NamedTuple):
    lane: Lane
    # Outermost first. The last is the one that the time is laid on.
    stack: tuple[Function, ...]
    state: State


@dataclass(frozen=True)
class Recording:
    """One side's samples. Those of its main thread's timed work are the measure of the rest."""

    samples: Counter[_Sample]
    timed: int


def read_threads(threads: Sequence[Thread], build: Path, is_whole: bool = False) -> Recording:
    """Attributes each sample to its innermost function of TorchRL or tensordict.

    `is_whole`: the work can't be repeated for more samples, as a first use can't.
    """
    describe = _Describer(build)
    samples: Counter[_Sample] = Counter()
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
    return Recording(samples, timed)


def _without_parents(stacks: Counter[tuple[Frame, ...]]) -> Counter[tuple[Frame, ...]]:
    """Cuts off the frames that a forked worker has from its parent."""
    own: Counter[tuple[Frame, ...]] = Counter()
    for stack, count in stacks.items():
        starts = (i for i, f in enumerate(stack) if f.place.endswith(_WORKER_START))
        own[stack[max(starts, default=0) :]] += count
    return own


class _Describer:
    def __init__(self, build: Path) -> None:
        self._root = f"{build}/"
        self._module = functools.cache(lambda file: Module(Path(file).read_bytes()))
        self._function = functools.cache(self._describe)

    def sample(self, lane: Lane, stack: Sequence[Frame]) -> _Sample | None:
        ours = [f for f in stack if f.file.startswith(self._root) and f.file.endswith(".py")]
        # Such as a backward pass that the benchmark starts itself.
        outside = [f for f in stack if not _RUNTIME.search(f.file) and lane == "main thread"]
        if not (frames := ours or outside[:1]):
            return None
        last, innermost = frames[-1], stack[-1]
        state: State = "work"
        if _BLOCKING.search(innermost.place) or _WAITS.search(last.place.rpartition(":")[2]):
            state = "wait"
        elif ours and b"sleep(" in b"".join(
            self._module(last.file).lines[last.line - 1 : last.line]
        ):
            state = "sleep"
        functions = [self._function(frame) for frame in frames]
        # A comprehension is a frame of its own, but no function.
        distinct = (f for i, f in enumerate(functions) if functions[i - 1 : i] != [f] or i == 0)
        return _Sample(lane, tuple(distinct), state)

    def _describe(self, frame: Frame) -> Function:
        if not frame.file.startswith(self._root):
            return Function(f"{frame.name} (outside TorchRL)", None, None)
        name, line = self._module(frame.file).function_at(frame.line)
        return Function(name, frame.file.removeprefix(self._root), line)


def _identity(function: Function) -> tuple[str, str]:
    """Returns the package and the qualified name, which a move to another file leaves alone."""
    return (function.file or "").partition("/")[0], function.function


@dataclass(frozen=True)
class _Samples:
    """Both sides' samples, and the seconds that one stands for on each."""

    entries: list[tuple[int, _Sample, int]]
    weights: tuple[float, float]

    def moves(self, key_of: Callable[[_Sample], Key | None]) -> dict[Key, tuple[float, float]]:
        """Groups samples, and returns each side's seconds where they differ beyond the noise."""
        counts: dict[Key, list[int]] = defaultdict(lambda: [0, 0])
        for side, sample, count in self.entries:
            if (key := key_of(sample)) is not None:
                counts[key][side] += count
        (old, new), found = self.weights, {}
        for key, (before, after) in counts.items():
            error = math.sqrt((before + 1) * old**2 + (after + 1) * new**2)
            if abs(after * new - before * old) > LEAST_DEVIATIONS * error:
                found[key] = before * old, after * new
        return found

    def move(self, key_of: Callable[[_Sample], Key | None]) -> float:
        return sum(head - base for base, head in self.moves(key_of).values())


def _explained_states(samples: _Samples) -> set[State]:
    """Returns the ways of idling in which the main thread has only followed the others' work."""

    def is_theirs(sample: _Sample) -> bool:
        return sample.lane != "main thread" and sample.state != "wait"

    idle = samples.move(lambda s: (s.lane == "main thread" and s.state != "work") or None)
    by_function = samples.move(lambda s: _identity(s.stack[-1]) if is_theirs(s) else None)
    in_all = samples.move(lambda s: is_theirs(s) or None)
    if idle and by_function / idle >= EXPLAINING_SHARE:
        return {"wait", "sleep"}
    # A sleep may be the change itself, so it is put aside only for a function that can be named.
    return {"wait"} if idle and in_all / idle >= EXPLAINING_SHARE else set()


def compare_recordings(base: Recording, head: Recording, seconds: tuple[float, float]) -> Profile:
    """Returns the functions that moved. `seconds` is each side's time for a unit of work."""
    both = [(side, s, n) for side, r in enumerate((base, head)) for s, n in r.samples.items()]
    samples = _Samples(both, (seconds[0] / base.timed, seconds[1] / head.timed))
    # By the heaviest sample of the head, else of the base.
    places = {_identity(f): f for _, s, _ in sorted(both, key=lambda e: e[::2]) for f in s.stack}
    on_the_head = {_identity(function) for sample in head.samples for function in sample.stack}
    explained = _explained_states(samples)

    def is_effect(sample: _Sample) -> bool:
        # An idle worker is never the cause.
        return sample.state in (explained if sample.lane == "main thread" else {"wait"})

    moves = samples.moves(lambda s: (is_effect(s), s.lane == "workers", _identity(s.stack[-1])))
    found: dict[bool, list[FunctionTime]] = {False: [], True: []}
    for (waits, is_worker, identity), times in moves.items():
        place = places[identity]
        found[waits].append(
            FunctionTime(
                *(place.function, place.file, place.line, *times),
                process="worker" if is_worker else "main",
                side="head" if identity in on_the_head else "base",
            )
        )
    causes, effects = (
        sorted(found[key], key=lambda f: -abs(f.head - f.base))[:FUNCTIONS_SHOWN]
        for key in (False, True)
    )
    stacks: dict[tuple[Lane, tuple[Function, ...]], list[float]] = defaultdict(lambda: [0, 0])
    for side, sample, count in both:
        stack = (*(places[_identity(f)] for f in sample.stack), *[WAITING] * is_effect(sample))
        stacks[sample.lane, stack][side] += count * samples.weights[side]
    flames = [StackTime(*key, *times) for key, times in stacks.items()]
    timed = [base.timed, head.timed]
    return Profile(functions=causes, waiting=effects, samples=timed, stacks=flames)
