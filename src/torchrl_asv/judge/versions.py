"""Judges any two measured versions of a case, by the plateaus that they lie on.

Versions have too many pairs to judge each. Plateaus have few, so a page only looks the two up.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations

from torchrl_asv.judge.change_points import Plateau
from torchrl_asv.judge.lines import Line
from torchrl_asv.judge.series import Series, between, threshold_of
from torchrl_asv.judge.verdict import Estimate, finding_of, judge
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
        """Returns the finding between two versions' plateaus."""
        return self.finding(*self.of_pair(before, commit))

    def hidden(self, commits: Sequence[str]) -> Iterator[Finding]:
        """Yields the changes that no plateau shows between paired times of versions, oldest first.

        A plateau is cut so that hundreds of places raise no false alarm. Two of a few versions on
        it still differ if their own intervals part.
        """
        paired = [c for c in commits if c in self._readings and self._readings[c].reference]
        for before, commit in combinations(paired, 2):
            if (coarse := self.between(before, commit)) and not coarse.has_changed:
                ends = self._readings[before], self._readings[commit]
                estimate = Estimate.of_readings(*ends, self._case.noise_floor)
                if judge(estimate, coarse.threshold) in ("slower", "faster"):
                    yield finding_of(
                        self._case, coarse.threshold, estimate, before=before, commit=commit
                    )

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
