"""The data of the overview: each case over the releases, and its newest against its best."""

from torchrl_asv.report.site.archive import Archive, Setup, figures
from torchrl_asv.report.site.upgrades import Upgrades
from torchrl_asv.store.records import Record
from torchrl_asv.versions.places import Place


def overview(archive: Archive, setup: Setup, upgrades: Upgrades) -> Record:
    releases, age = archive.places.releases, archive.places.age
    newest = {n: versions[-1] for n in sorted(setup.readings) if (versions := setup.versions(n))}
    measured = {place for line in setup.lines for place in line.places}
    known = [index for index, place in enumerate(releases) if place in measured]
    # The releases between two measured ones stay on the axis, as gaps.
    axis = releases[known[0] : known[-1] + 1] if known else []
    if (last := max(newest.values(), key=age, default=None)) and last not in axis:
        since = releases[known[-1] + 1 :] if known else []
        axis = [*axis, *(place for place in since if age(place) < age(last)), last]

    def trend(number: int) -> list[object]:
        readings = (setup.readings[number].get(place.commit) for place in axis)
        return [reading and figures(reading) for reading in readings]

    def point(number: int, place: Place) -> Record:
        calls = setup.readings.get(archive.counts.get(archive.cases[number].work, -1), {})
        return place.named | {
            "figures": figures(setup.readings[number][place.commit]),
            "calls": calls[place.commit].value if place.commit in calls else None,
        }

    def standing(number: int) -> Record:
        best = setup.best(number)
        finding = upgrades.finding(number, best.commit, newest[number].commit)
        return {
            "case": number,
            "versions": len(setup.readings[number]),
            "newest": point(number, newest[number]),
            "best": point(number, best),
            "ratio": finding and finding.ratio,
        }

    # The case that has begun to fail, or the machine that has been retired, must not seem current.
    tried = (entry.place for entry in archive.entries if entry.place.branch)
    latest = max(tried, key=age, default=None)
    return {
        "latest": latest and latest.named,
        "axis": [place.named for place in axis],
        "trends": {number: own for number in newest if any(own := trend(number))},
        "standings": list(map(standing, filter(archive.is_subject, newest))),
    }
