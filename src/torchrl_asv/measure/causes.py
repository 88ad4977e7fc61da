"""From two sides' recordings to the functions that explain a change in time.

Samples give only shares. The paired run gives the seconds, so the machine's speed while it was
profiled doesn't matter.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

from torchrl_asv.measure.recording import Lane, Recording, Sample, State, identity
from torchrl_asv.store.finding import ADDS_UP, Function, FunctionTime, Profile, StackTime

FUNCTIONS_SHOWN = 6
# A difference is listed if it is this many times the error of its sampling.
LEAST_DEVIATIONS = 3
# A wait is for the other side if that side's work moved by this share of it.
EXPLAINING_SHARE = 0.4
# In a flame graph, on top of a function that only waits for another process or thread.
WAITING = Function("(waiting)", None, None)
Key = TypeVar("Key")
Identity = tuple[str, str]


@dataclass(frozen=True)
class _Samples:
    """Both sides' samples, and the seconds that one stands for on each."""

    entries: list[tuple[int, Sample, int]]
    weights: tuple[float, float]

    def moves(self, keys_of: Callable[[Sample], Iterable[Key]]) -> dict[Key, tuple[float, float]]:
        """Groups samples, and returns each side's seconds where they differ beyond the noise."""
        counts: dict[Key, list[int]] = defaultdict(lambda: [0, 0])
        for side, sample, count in self.entries:
            for key in keys_of(sample):
                counts[key][side] += count
        (old, new), found = self.weights, {}
        for key, (before, after) in counts.items():
            error = math.sqrt((before + 1) * old**2 + (after + 1) * new**2)
            if abs(after * new - before * old) > LEAST_DEVIATIONS * error:
                found[key] = before * old, after * new
        return found

    def where(self, holds: Callable[[Sample], object]) -> "_Samples":
        return replace(self, entries=[entry for entry in self.entries if holds(entry[1])])

    def total(self) -> float:
        """Returns the head's seconds less the base's, noise and all."""
        return sum(n * self.weights[side] * (side or -1) for side, _, n in self.entries)


def compare_recordings(base: Recording, head: Recording, seconds: tuple[float, float]) -> Profile:
    """Returns the functions that moved. `seconds` is each side's time for a unit of work."""
    both = [(side, s, n) for side, r in enumerate((base, head)) for s, n in r.samples.items()]
    samples = _Samples(both, (seconds[0] / base.timed, seconds[1] / head.timed))
    search = _Search(base, head, samples, seconds[1] - seconds[0] or 1e-30)
    stacks: dict[tuple[Lane, tuple[Function, ...]], list[float]] = defaultdict(lambda: [0, 0])
    for side, sample, count in both:
        own = [search.places[identity(function)] for function in sample.stack]
        stack = (*own, *[WAITING] * search.is_effect(sample))
        stacks[sample.lane, stack][side] += count * samples.weights[side]
    causes, share = search.causes()
    return Profile(
        functions=causes,
        share=share,
        waiting=search.by_function(samples.where(search.is_effect)),
        samples=[base.timed, head.timed],
        stacks=[StackTime(*key, *times) for key, times in stacks.items()],
    )


class _Search:
    def __init__(self, base: Recording, head: Recording, samples: _Samples, change: float) -> None:
        self._base, self._head, self._samples, self._change = base, head, samples, change
        # By the heaviest sample of the head, else of the base.
        ordered = sorted(samples.entries, key=lambda entry: entry[::2])
        self.places = {identity(f): f for _, sample, _ in ordered for f in sample.stack}
        self._on_the_head = {identity(f) for sample in head.samples for f in sample.stack}
        # A small change drowns in the noise of a long wait, so this one need not stand out.
        self._idle = samples.where(lambda s: s.lane == "main thread" and s.state != "work").total()
        others = samples.where(lambda s: s.lane != "main thread" and s.state != "wait")
        moves = others.moves(lambda sample: [identity(sample.stack[-1])]).values()
        theirs = sum(after - before for before, after in moves)
        # A wait may be the change itself, so it is put aside only for a function that is named.
        is_explained = self._idle / change > 0 and theirs / self._idle >= EXPLAINING_SHARE
        self._followed: set[State] = {"wait", "sleep"} if is_explained else set()
        self._is_edited = functools.cache(self._differs)

    def _differs(self, function: Function) -> bool:
        old, new, name = self._base.module(function), self._head.module(function), function.function
        return name in old.by_name and name in new.by_name and old.differs(new, name)

    def is_effect(self, sample: Sample) -> bool:
        """Says whether a sample only follows the work of others. An idle worker always does."""
        return sample.state in (self._followed if sample.lane == "main thread" else {"wait"})

    def causes(self) -> tuple[list[FunctionTime], float]:
        """Returns the causes, the likeliest first, and the share of the change that they are."""
        # Where the main thread has not waited longer for them, the others have cost it nothing.
        work = self._samples.where(
            lambda s: not self.is_effect(s) and (s.lane == "main thread" or self._followed)
        )
        found = self.by_function(work)
        if (share := self._share(found)) < ADDS_UP:
            listed = {(identity(f), f.process) for f in found}
            rest = work.where(lambda s: (identity(s.stack[-1]), _process(s)) not in listed)
            # What is spread over many functions may still lie under one.
            below = self._under(rest, lambda s: s.stack, ADDS_UP - share)
            found = self._in_order([*found[: FUNCTIONS_SHOWN - len(below)], *below])
            share = self._share(found)
        edited = self._under(work, lambda s: [*filter(self._is_edited, s.stack)][-1:], ADDS_UP)
        for lead in edited:
            own = [f for f in found if (identity(f), f.process) == (identity(lead), lead.process)]
            is_alone = own and self._part(own[0]) > 0.8 * self._part(lead)
            others = [f for f in found if f not in own]
            found = [own[0] if is_alone else lead, *others][:FUNCTIONS_SHOWN]
            share = max(share, self._share([lead]))
        return found, share

    def by_function(self, samples: _Samples) -> list[FunctionTime]:
        moves = samples.moves(lambda s: [(identity(s.stack[-1]), _process(s), s.state == "wait")])
        found = [replace(self._time(*key[:2], times), waits=key[2]) for key, times in moves.items()]
        return self._in_order(sorted(found, key=lambda f: -abs(self._part(f)))[:FUNCTIONS_SHOWN])

    def _under(
        self, samples: _Samples, among: Callable[[Sample], Iterable[Function]], least: float
    ) -> list[FunctionTime]:
        """Returns the innermost function that holds `least` of the change with its callees."""
        moves = samples.moves(lambda s: {(identity(f), _process(s)) for f in among(s)})
        found = [
            replace(self._time(*key, times), with_callees=True) for key, times in moves.items()
        ]
        large = [function for function in found if self._part(function) >= least]
        return sorted(large, key=lambda function: function.base + function.head)[:1]

    def _time(self, key: Identity, process: str, times: tuple[float, float]) -> FunctionTime:
        place = self.places[key]
        return FunctionTime(
            *(place.function, place.file, place.line, *times),
            process="worker" if process == "worker" else "main",
            side="head" if key in self._on_the_head else "base",
        )

    def _part(self, function: FunctionTime) -> float:
        return (function.head - function.base) / self._change

    def _in_order(self, functions: list[FunctionTime]) -> list[FunctionTime]:
        """Puts those that moved against the change last."""
        return sorted(functions, key=lambda f: (self._part(f) < 0, -abs(self._part(f))))

    def _share(self, functions: list[FunctionTime]) -> float:
        main = sum(self._part(f) for f in functions if f.process == "main")
        workers = sum(self._part(f) for f in functions if f.process == "worker")
        # Workers run side by side, and cost only as much as they are waited for.
        return main + min(workers, self._idle / self._change) * bool(workers)


def _process(sample: Sample) -> str:
    return "worker" if sample.lane == "workers" else "main"
