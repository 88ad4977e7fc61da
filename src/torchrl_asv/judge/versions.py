"""Judges any two measured versions of a case, by the plateaus that they lie on.

Versions have too many pairs to judge each. Plateaus have few, so a page only looks the two up.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import permutations

from torchrl_asv.judge.change_points import Plateau
from torchrl_asv.judge.lines import Line
from torchrl_asv.judge.series import Series, between, threshold_of
from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.runs import Kind, Reading
from torchrl_asv.suite import Case


class Plateaus:
    """The plateaus of one case on one machine, each with the kind of its numbers."""

    def __init__(self, case: Case, lines: Iterable[Line], readings: dict[str, Reading]) -> None:
        self._case, self._readings = case, readings
        self.finding = cache(self._finding)
        self.plateaus: list[tuple[Kind, Plateau]] = []
        # By commit, then by line: a release has one on its branch, and one among the releases.
        self.of: dict[str, dict[int, int]] = defaultdict(dict)
        for number, line in enumerate(lines):
            self._add(line.series[case], [place.commit for place in line.places], number)
        # Such as a pull request's.
        for commit in sorted(readings.keys() - self.of.keys()):
            (alone := Series(case)).add(0, readings[commit])
            self._add(alone, [commit], -1)

    def of_pair(self, before: str, commit: str) -> tuple[int, int]:
        """Returns their plateaus on the first line that has both, where their change is found."""
        old, new = self.of[before], self.of[commit]
        line = min(old.keys() & new.keys(), default=None)
        return (old[min(old)], new[min(new)]) if line is None else (old[line], new[line])

    def between(self, before: str, commit: str) -> Finding | None:
        """Returns the change between two versions' plateaus, or else judges their own numbers.

        A plateau is cut so that hundreds of places raise no false alarm. Two versions on it may
        still differ clearly.
        """
        found = self.finding(*self.of_pair(before, commit))
        if found is None or found.has_changed:
            return found
        old, new, floor = self._readings[before], self._readings[commit], self._case.noise_floor
        # The interval of a time that was taken alone knows nothing of the machine's swings.
        margin = math.log((found.high or 1) / (found.ratio or 1))
        alone = Estimate.between(old.value or 0, new.value or 0, floor, margin)
        estimate = Estimate.of_readings(old, new, floor) if old.reference else alone
        return finding_of(self._case, found.threshold, estimate)

    def hidden(self, commits: Iterable[str]) -> Iterator[tuple[str, str, Finding]]:
        """Yields the changes between paired times of these versions that no plateau shows."""
        paired = [c for c in commits if c in self._readings and self._readings[c].reference]
        for before, commit in permutations(paired, 2):
            coarse = self.finding(*self.of_pair(before, commit))
            if coarse and not coarse.has_changed:
                found = self.between(before, commit)
                yield from [(before, commit, found)] if found and found.has_changed else []

    def _finding(self, base: int, head: int) -> Finding | None:
        """Returns the finding between two plateaus, unless their times are of different kinds."""
        (kind, old), (other, new) = self.plateaus[base], self.plateaus[head]
        if kind != other:
            return None
        return finding_of(self._case, threshold_of(self._case, kind.reference), between(old, new))

    def _add(self, series: Series, commits: list[str], line: int) -> None:
        for kind, plateaus in series.plateaus().items():
            for plateau in plateaus:
                for index in plateau.places:
                    self.of[commits[index]][line] = len(self.plateaus)
                self.plateaus.append((kind, plateau))
