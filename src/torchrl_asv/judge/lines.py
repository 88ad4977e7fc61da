"""One machine's stored numbers as series along the branches and over the releases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from torchrl_asv.judge.series import Series
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case
from torchrl_asv.versions.places import Place, Places


@dataclass
class Line:
    """Measured versions that follow one another, and each case's numbers along them."""

    places: list[Place]
    series: dict[Case, Series]
    # Whether it is the line of the releases, which may lie on a branch too.
    is_releases: bool

    @cached_property
    def order(self) -> dict[str, int]:
        """The index of each commit."""
        return {place.commit: index for index, place in enumerate(self.places)}


def lines_of(places: Places, readings: Mapping[Case, Mapping[str, Reading]]) -> list[Line]:
    measured = {commit for own in readings.values() for commit in own}
    on_a_branch = [place for place in map(places.place, measured) if not place.is_beside]
    on_a_branch.sort(key=lambda place: place.rank)
    branches = [[p for p in on_a_branch if p.branch == name] for name in places.branches]
    releases = [place for place in places.releases if place.commit in measured]
    lines = []
    for line in (*branches, releases):
        lines.append(Line(line, {case: Series(case) for case in readings}, line is releases))
        order = lines[-1].order
        for case, series in lines[-1].series.items():
            for commit in order.keys() & readings[case].keys():
                series.add(order[commit], readings[case][commit])
    return lines
