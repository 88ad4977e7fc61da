"""The front page's chart: one case of each family over the releases."""

import re

from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.front import Summary, family_of, timings
from torchrl_asv.store.records import Record
from torchrl_asv.suite import ONE_OF_EACH_KIND

MOST_LINES = 8


def chart(archive: Archive, summaries: list[Summary]) -> Record:
    """Returns one case of each family over the releases, as a ratio to one version's time.

    The lines are those of the setup with most releases, and the others are drawn beside them.
    """
    if not summaries:
        return {"lines": []}
    fullest = max(summaries, key=lambda s: max(map(len, s.setup.at_releases.values()), default=0))
    points = {
        (summary.setup.number, number): summary.setup.at_releases.get(number, {})
        | {point.place.commit: point.reading}
        for summary in summaries
        for number, point in summary.setup.newest.items()
    }

    def merit(number: int) -> tuple[bool, int]:
        is_usual = bool(re.search(ONE_OF_EACH_KIND, str(archive.cases[number])))
        return is_usual, len(points[fullest.setup.number, number])

    by_family: dict[str, int] = {}
    for number in sorted(timings(archive, fullest.setup), key=merit, reverse=True):
        by_family.setdefault(family_of(archive.cases[number]), number)
    numbers = sorted(
        list(by_family.values())[:MOST_LINES],
        key=lambda n: not archive.cases[n].name.startswith("envs."),
    )
    places = dict.fromkeys([*archive.places.releases, fullest.newest, summaries[0].newest])
    timed = {commit for own in points.values() for commit in own}
    axis = [place for place in places if place.commit in timed]

    lines = []
    for summary in sorted(summaries, key=lambda summary: summary is not fullest):
        for hue, number in enumerate(numbers):
            own = points.get((summary.setup.number, number), {})
            if (unit := own.get(fullest.newest.commit)) and unit.value:
                ratios = {
                    commit: [figure and round(figure / unit.value, 4) for figure in reading[:3]]
                    for commit, reading in own.items()
                    if reading.reference == unit.reference
                }
                line = {"case": number, "setup": summary.setup.number, "hue": hue}
                line |= {"is_beside": summary is not fullest, "is_unpaired": not unit.reference}
                lines.append(line | {"ratios": [ratios.get(place.commit) for place in axis]})
    labels = [{"label": place.label, "commit": place.commit} for place in axis]
    return {"axis": labels, "unit": fullest.newest.label, "lines": lines}
