"""The front page: how the newest version stands against the last release and against the best."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.report.site.upgrades import Upgrades
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record
from torchrl_asv.suite import ONE_OF_EACH_KIND
from torchrl_asv.versions.places import Place

MOST_LINES = 8


class Family(NamedTuple):
    """The findings of one class's timed cases, each list with the worst first."""

    name: str
    against_last: list[Finding]
    against_best: list[Finding]


@dataclass
class Summary:
    """What one machine says of the newest version that it has timed."""

    setup: Setup
    newest: Place
    last: Place | None
    families: list[Family]


def family_of(name: str) -> str:
    return name.rpartition(".")[0]


def _timings(archive: Archive, setup: Setup) -> list[int]:
    """Returns the cases of TorchRL's own work that a setup has timed on a branch or a release."""
    subjects = filter(archive.is_subject, sorted(setup.readings))
    return [n for n in subjects if archive.cases[n].unit == "seconds" and setup.versions(n)]


def summaries(archive: Archive, upgrades: dict[Setup, Upgrades]) -> list[Summary]:
    """Returns one for each setup. The first can compare the newest version, with most behind it."""

    def precedence(summary: Summary) -> tuple[object, ...]:
        versions = max(map(len, summary.setup.readings.values()))
        is_own = not summary.setup.description["shipped"]
        return versions > 1, archive.places.age(summary.newest), versions, is_own

    found = (_summary(archive, s, upgrades[s]) for s in archive.setups if _timings(archive, s))
    return sorted(found, key=precedence, reverse=True)


def _summary(archive: Archive, setup: Setup, upgrades: Upgrades) -> Summary:
    numbers, releases = _timings(archive, setup), archive.places.releases
    newest = max((setup.versions(number)[-1] for number in numbers), key=archive.places.age)
    timed = {commit for number in numbers for commit in setup.readings[number]}
    earlier = releases[: releases.index(newest)] if newest in releases else releases
    # A nightly is on a branch of its own, where only the date says what came before it.
    is_main = archive.places.age(newest)[0]
    earlier = [p for p in earlier if (p.rank <= newest.rank if is_main else p.date < newest.date)]
    last = next((place for place in reversed(earlier) if place.commit in timed), None)
    families: dict[str, tuple[list[Finding], list[Finding]]] = defaultdict(lambda: ([], []))
    for number in numbers:
        readings, lists = setup.readings[number], families[family_of(archive.cases[number].name)]
        for own, other in zip(lists, (last, setup.best(number)), strict=True):
            is_known = other and {other.commit, newest.commit} <= readings.keys()
            if other and is_known and len(readings) > 1:
                finding = upgrades.finding(number, other.commit, newest.commit)
                own += [finding.replace(before_label=other.label)] if finding else []
    listed = [
        Family(name, *(sorted(own, key=_worst_first) for own in lists))
        for name, lists in sorted(families.items(), key=lambda f: not f[0].startswith("envs."))
    ]
    return Summary(setup, newest, last, listed)


def _worst_first(finding: Finding) -> tuple[bool, bool, float]:
    return finding.verdict != "slower", not finding.has_changed, -abs(finding.log_ratio)


def chart(archive: Archive, summaries: list[Summary]) -> Record:
    """Returns one case of each family over the releases, as a ratio to one version's time.

    The lines are those of the setup with most releases, and the others are drawn beside them.
    """
    if not summaries:
        return {"lines": []}
    fullest = max(summaries, key=lambda summary: len(summary.setup.lines[-1].places))
    places = dict.fromkeys([*archive.places.releases, fullest.newest, summaries[0].newest])
    axis = [p for p in places if any(p in line.places for s in summaries for line in s.setup.lines)]

    def merit(number: int) -> tuple[bool, int]:
        is_usual = bool(re.search(ONE_OF_EACH_KIND, str(archive.cases[number])))
        return is_usual, sum(place.commit in fullest.setup.readings[number] for place in axis)

    by_family: dict[str, int] = {}
    for number in sorted(_timings(archive, fullest.setup), key=merit, reverse=True):
        by_family.setdefault(family_of(archive.cases[number].name), number)
    numbers = list(by_family.values())[:MOST_LINES]
    numbers.sort(key=lambda number: not archive.cases[number].name.startswith("envs."))
    lines = []
    for summary in sorted(summaries, key=lambda summary: summary is not fullest):
        for hue, number in enumerate(numbers):
            own = summary.setup.readings.get(number, {})
            if (unit := own.get(fullest.newest.commit)) and unit.value:
                ratios = {
                    commit: [figure and round(figure / unit.value, 4) for figure in reading[:3]]
                    for commit, reading in own.items()
                    if reading.kind == unit.kind
                }
                line = {"case": number, "setup": summary.setup.number, "hue": hue}
                line |= {"is_beside": summary is not fullest, "is_unpaired": not unit.reference}
                lines.append(line | {"ratios": [ratios.get(place.commit) for place in axis]})
    return {"axis": [place.named for place in axis], "unit": fullest.newest.label, "lines": lines}
