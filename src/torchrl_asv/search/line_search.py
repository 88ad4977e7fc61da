"""Finds the changes of one case in a line of builds: by counts where they move, else by time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.search.bisection import next_probe
from torchrl_asv.search.evidence import Confirmer, Side, rough_estimates, scatter_of
from torchrl_asv.store.finding import EXPLAINING_SHARE, Finding, Unresolved

# The most pairs for one decision of a bisection.
STEERING_PAIRS = 6
# A change and its undoing cancel at the ends of a span, so one this wide is looked into anyway.
WIDE_SPAN = 8
# A change that has no part of this size is a drift, and is not narrowed.
LEAST_PART = 1 / 8


class Found(NamedTuple):
    """A confirmed change between two builds, of the kind "step", or an unresolved span."""

    kind: Literal["step"] | Unresolved
    start: int
    end: int
    finding: Finding


class Search:
    def __init__(self, confirm: Confirmer, sides: Sequence[Side]) -> None:
        self._confirm = confirm
        self._probe = confirm.probe
        self._sides = sides
        self._failed: set[int] = set()
        self.findings: dict[tuple[int, int], Finding] = {}

    def usable_ends(self) -> tuple[int, int] | None:
        """Returns the first and the last build on which the case runs, if there are two."""
        first, last = 0, len(self._sides) - 1
        runs = next(filter(self._runs, (last, first, *self._quartiles(first, last))), None)
        if runs is None:
            return None
        start, end = self._edge(first, runs), self._edge(last, runs)
        return (start, end) if start < end else None

    def confirm(self, start: int, end: int, patient: bool = False) -> Finding:
        if (start, end) not in self.findings:
            self.findings[start, end] = self._confirm(self._sides[start], self._sides[end], patient)
        return self.findings[start, end]

    def changes(self, start: int, end: int, hints: Iterable[int] = ()) -> Iterator[Found]:
        """Yields what is found between two builds. Stored counts differ beside the `hints`."""
        overall, hints = (
            self.confirm(start, end, patient=True),
            [h for h in hints if start <= h <= end],
        )
        if not (overall.has_changed or hints or self._have_calls_moved(start, end)):
            return
        marks = {start, end, *filter(self._runs, (*hints, *self._quartiles(start, end)))}
        cuts = [cut for span in pairwise(sorted(marks)) for cut in self._cuts(*span)]
        has_change = False
        for span in pairwise(sorted({start, end}.union(*cuts))):
            found = self._examine(*span) or self._look_inside(*span)
            if span in cuts and not found:
                found = [Found("calls only", *span, self.confirm(*span))]
            has_change = has_change or any(f.kind in ("step", "gradual") for f in found)
            yield from found
        if overall.has_changed and not has_change:
            yield Found("gradual", start, end, overall)

    def main_part(self, log_ratio: float, scatter: float) -> tuple[int, int]:
        """Returns the neighbours that make the most of a known change between the line's ends."""
        last = len(self._sides) - 1
        moved = self._log_calls(0, last)
        if moved is None or moved / log_ratio < EXPLAINING_SHARE:
            return self._halfway_in_time(0, last, log_ratio, scatter)

        def part(span: tuple[int, int]) -> float:
            # What lies beyond the level of an end is no part of the change between them.
            before, after = (min(1, max(0, (self._log_calls(0, i) or 0) / moved)) for i in span)
            return after - before

        cuts = [0, last]
        while part(span := max(pairwise(sorted(cuts)), key=part)) >= LEAST_PART:
            if (middle := self._between(*span)) is None:
                return span
            cuts.append(middle)
        return 0, last

    def _examine(self, start: int, end: int) -> list[Found]:
        finding = self.confirm(start, end)
        if not finding.has_changed:
            is_open = finding.ratio is None or abs(finding.log_ratio) > self._confirm.limit
            return [Found("noisy", start, end, finding)] if is_open else []
        before, after = self._halfway_in_time(start, end, finding.log_ratio, scatter_of(finding))
        if (before, after) == (start, end):
            return [Found("step", start, end, finding)]
        # Both rests are examined: they may hold more changes, or this one if the bisection erred.
        spans = pairwise(sorted({start, before, after, end}))
        found = [item for span in spans for item in self._examine(*span)]
        if any(item.kind == "step" for item in found):
            return found
        return [Found("gradual", start, end, finding)]

    def _look_inside(self, start: int, end: int) -> list[Found]:
        for inside in filter(self._runs, self._quartiles(start, end)):
            try:
                sides = self._sides[start], self._sides[inside]
                looks = rough_estimates(self._probe, *sides, 3, 0)
                if all(abs(look.centre) > self._confirm.limit for look in looks) and (
                    found := self._examine(start, inside)
                ):
                    return found + self._examine(inside, end)
            except NotMeasuredError:
                self._failed.add(inside)
        return []

    def _halfway_in_time(
        self, start: int, end: int, size: float, scatter: float
    ) -> tuple[int, int]:
        def is_past(index: int) -> bool:
            # Always against the start, so that the errors of the decisions don't add up.
            sides = self._sides[start], self._sides[index]
            for centre, margin in rough_estimates(self._probe, *sides, STEERING_PAIRS, scatter):
                if abs(centre - size / 2) > 1.5 * margin:
                    break
            return centre / size > 0.5

        return self._bisect(start, end, is_past)

    def _bisect(self, start: int, end: int, is_past: Callable[[int], bool]) -> tuple[int, int]:
        while (middle := self._between(start, end)) is not None:
            try:
                start, end = (start, middle) if is_past(middle) else (middle, end)
            except NotMeasuredError:
                self._failed.add(middle)
        return start, end

    def _cuts(self, start: int, end: int) -> list[tuple[int, int]]:
        if not self._have_calls_moved(start, end):
            return []
        middle = self._between(start, end)
        if middle is None:
            return [(start, end)]
        return self._cuts(start, middle) + self._cuts(middle, end)

    def _have_calls_moved(self, start: int, end: int) -> bool:
        return abs(self._log_calls(start, end) or 0) > self._confirm.limit / 2

    def _log_calls(self, start: int, end: int) -> float | None:
        before, after = (self._probe.calls(self._sides[index]) for index in (start, end))
        return math.log(after / before) if before and after else None

    def _between(self, start: int, end: int) -> int | None:
        while (probe := next_probe(start, end, self._failed)) is not None and not self._runs(probe):
            pass
        return probe

    def _edge(self, outer: int, inner: int) -> int:
        """Returns the build nearest to `outer` that runs, given that `inner` does."""
        if self._runs(outer):
            return outer
        # In growing strides, so that a broken build further in can't cut off those that run.
        stride = 1
        while (distance := abs(inner - outer)) > 1:
            probe = outer + min(stride, distance // 2) * (1 if inner > outer else -1)
            outer, inner = (outer, probe) if self._runs(probe) else (probe, inner)
            stride *= 2
        return inner

    def _runs(self, index: int) -> bool:
        if index not in self._failed and self._probe.absence(self._sides[index]):
            self._failed.add(index)
        return index not in self._failed

    @staticmethod
    def _quartiles(start: int, end: int) -> list[int]:
        return [start + (end - start) * k // 4 for k in (2, 1, 3) if end - start >= WIDE_SPAN]
