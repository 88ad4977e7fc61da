"""Takes one pair's turns, and the measures that come before and after them."""

import contextlib
import math
import operator
import os
import time
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from torchrl_asv.measure.side import Reply, Side, of_each, tell_all, unless_skipped
from torchrl_asv.store.finding import SideName
from torchrl_asv_runtime.measures import MEASURES

# Shorter than this, a turn would mostly measure the caches that the other side left cold.
MIN_TURN_SECONDS = 0.02
# Fewer would not show how far they scatter.
LEAST_TURNS = 4
# However busy the machine, turns end after this many times their length.
MOST_STRETCH = 5
# A side that grows by this much more than the other empties the caches that they share. Its
# neighbour would pay for that at each switch, so from then on only one works at a time.
CACHE_BYTES = 64e6
Turns = dict[SideName, list[float]]
# By side and phase: the units of work, and the seconds.
Phases = dict[SideName, dict[str, list[float]]]


@dataclass
class Taken:
    """What one pair has measured."""

    turns: Turns
    # By measure: the replies of those sides that have it.
    others: dict[str, dict[SideName, Reply]] = field(default_factory=dict)
    # Each side's units of work, the bursts in a turn, and the wall time of all turns.
    units: float = 0
    bursts: int = 1
    seconds: float = 0
    # For a user's code: its phases, and what each side's last turn noted.
    phases: Phases = field(default_factory=dict)
    notes: dict[SideName, Reply] = field(default_factory=dict)


class NeedsAllLanesError(Exception):
    pass


class Lane(NamedTuple):
    core: int
    is_whole: bool


class TurnTaker:
    """The turns of one pair, with the measures that are taken before and after them."""

    def __init__(self, sides: list[Side], lane: Lane, takes_end: bool = True) -> None:
        self._sides, self._lane, self._case = sides, lane, sides[0].case
        self._measure = "overhead" if self._case.series == "overhead" else "time"
        is_timing = self._measure == "time" and (self._case.series or self._case.unit == "seconds")
        self._is_timing, self._takes_end = bool(is_timing), bool(is_timing and takes_end)
        # A census frees garbage and stirs the heap, which a user's code would feel in its time.
        self._marks_late = self._case.own_kind == "bursts"
        # How many sides run at once.
        self._at_once = 1
        # Of each such side, after its set-up.
        self._memory: dict[SideName, int] = {}
        self._taken = Taken({side.name: [] for side in sides})
        # Of the timed work of all sides: its seconds, and the wall time that they took.
        self._seconds = self._wall = 1e-9

    def take(self, seconds: float, least: int, bursts: int) -> Taken:
        taken, turns = self._taken, self._taken.turns[self._sides[0].name]
        self._note("first_use", of_each(self._sides, lambda side: side.take("first_use")))
        self._share_a_core()
        if self._case.is_script:
            return self._run_a_script()
        self._mark()
        start = time.perf_counter()
        # That turn shows how many bursts make one, and counts only if it was a whole one.
        taken.bursts = max(bursts, math.ceil(MIN_TURN_SECONDS / self._turn()))
        if taken.bursts > 1:
            for own in taken.turns.values():
                own.clear()
        for half in (1, 2):
            enough = half / 2 * seconds * len(self._sides)
            # However long the first half took, what is kept needs a second.
            fewest = max(half / 2 * max(LEAST_TURNS, least), len(turns) + half - 1)
            # After an even number, each side has led as often as the other.
            while (
                len(turns) < fewest
                or len(turns) % 2
                or (time.perf_counter() - start) * self._share < enough
            ):
                if self._turn() < MIN_TURN_SECONDS / 2 and self._is_timing and len(turns) % 2 == 0:
                    self._double_the_turns()
            start += self._mark() if half == 1 else 0
        taken.seconds = time.perf_counter() - start
        for measure in MEASURES.values() if self._takes_end else ():
            if measure.name == "kept" and self._marks_late:
                for _ in range(2):
                    of_each(self._sides, lambda side: side.ask("mark"))
                    self._work({"do": "time", "bursts": taken.bursts * max(1, len(turns) // 8)})
            if measure.how == "end":
                self._note(measure.name, [side.ask(measure.name) for side in self._sides])
        return taken

    def _double_the_turns(self) -> None:
        """Makes up for first bursts that were slow. Past turns merge, so all have equal work."""
        self._taken.bursts *= 2
        for own in self._taken.turns.values():
            own[:] = map(fmean, zip(own[::2], own[1::2], strict=True))

    def _run_a_script(self) -> Taken:
        """Lets each side run once if they do so together, and else in the order A B B A, twice."""
        for _ in range(1 if self._at_once > 1 else LEAST_TURNS):
            self._turn()
        for measure in MEASURES.values():
            if measure.how in ("start", "end"):
                self._note(measure.name, [side.ask(measure.name) for side in self._sides])
        return self._taken

    @property
    def _share(self) -> float:
        """How much of the wall time the machine leaves to the work."""
        return max(min(1, self._at_once * self._seconds / self._wall), 1 / MOST_STRETCH)

    def _turn(self) -> float:
        """Takes one turn, and returns about how long it would last for one side alone."""
        start = time.perf_counter()
        replies = self._work({"do": self._measure, "bursts": self._taken.bursts})
        for side, reply in zip(self._sides, replies, strict=True):
            self._taken.turns[side.name].append(float(reply["value"]))
            self._seconds += reply.get("seconds", 0)
            self._wall += reply.get("wall", 0)
            if self._case.own:
                self._taken.notes[side.name] = {k: reply.get(k, {}) for k in ("state", "renames")}
                totals = self._taken.phases.setdefault(side.name, {})
                for phase, own in reply.get("phases", {}).items():
                    totals[phase] = list(map(operator.add, totals.get(phase, (0, 0)), own))
        self._taken.units += replies[0].get("units", 0)
        self._sides.reverse()
        if self._at_once > 1 and abs(operator.sub(*self._growth())) > CACHE_BYTES:
            self._at_once = 1
        return (time.perf_counter() - start) * self._share / len(self._sides)

    def _growth(self) -> list[int]:
        return [side.job.memory() - self._memory[side.name] for side in self._sides]

    def _work(self, request: Reply) -> list[Reply]:
        if self._at_once == 1:
            return of_each(self._sides, lambda side: unless_skipped(side.name, side.ask(**request)))
        both = tell_all(self._sides, request)
        return of_each(self._sides, lambda side: unless_skipped(side.name, both[side.name]))

    def _mark(self) -> float:
        """Has what is alive counted, and returns how long that took."""
        start = time.perf_counter()
        for side in self._sides if self._takes_end and not self._marks_late else ():
            side.ask("mark")
        return time.perf_counter() - start

    def _note(self, measure: str, replies: list[Reply]) -> None:
        given = zip(self._sides, replies, strict=True)
        self._taken.others[measure] = {side.name: r for side, r in given if "value" in r}

    def _is_one_thread(self, side: Side) -> bool:
        opened = self._taken.others["first_use"].get(side.name, {})
        return side.job.is_one_thread(opened.get("idle_threads", 0))

    def _share_a_core(self) -> None:
        """Pins single threads to one core. Else one side may get a busier or a slower one."""
        if self._case.in_process and all(map(self._is_one_thread, self._sides)):
            for side in self._sides:
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(side.job.pid, [self._lane.core])
            # The scheduler then alternates them every few milliseconds, so a swing in the machine's
            # speed hits both alike. The stopwatch leaves out each one's waits for the other.
            if self._is_timing and self._case.runs_at_once:
                self._at_once = len(self._sides)
                for side in self._sides:
                    side.timeout *= self._at_once
                    self._memory[side.name] = side.job.memory()
        elif not self._lane.is_whole:
            raise NeedsAllLanesError
