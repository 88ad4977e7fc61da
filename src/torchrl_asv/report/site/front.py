"""The front page: how the newest version stands against the last release and against the best."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from torchrl_asv.changes.rule import costs_more
from torchrl_asv.report.site.archive import Archive, Point, Setup
from torchrl_asv.report.site.entries import still_stands
from torchrl_asv.store.records import Record
from torchrl_asv.suite import Case
from torchrl_asv.versions.places import Place

STANDING_SHOWN = 5


class Standing(NamedTuple):
    """One case's time in the newest version, over its time in another."""

    case: Case
    other: str
    ratio: float
    # "slower", "faster", or "same" for no clear change.
    verdict: str


class Family(NamedTuple):
    """The timed cases of one class, each list with the worst first."""

    name: str
    against_last: list[Standing]
    against_best: list[Standing]


@dataclass
class Summary:
    """What one machine says of the newest version that it has timed."""

    setup: Setup
    newest: Place
    last: Place | None
    families: list[Family]

    @property
    def sentences(self) -> list[str]:
        label = self.newest.label
        compared = [family for family in self.families if family.against_last]
        if self.last and compared:
            slower = [f for f in compared if f.against_last[0].verdict == "slower"]
            faster = [f for f in compared if f.against_last[0].verdict == "faster"]
            first = (
                f"{label} is faster than {self.last.label} in {len(faster) or 'none'} of "
                f"{_families(len(compared))}, and slower in {len(slower) or 'none'}."
            )
            first += _worst([family.against_last[0] for family in slower])
        else:
            first = f"No earlier release has a time that compares with those of {label}."
        best = [family.against_best[0] for family in self.families if family.against_best]
        if behind := [standing for standing in best if standing.verdict == "slower"]:
            return [
                first,
                f"An earlier version was faster in {_families(len(behind))}.{_worst(behind)}",
            ]
        return (
            [first, "No earlier version that it has timed was clearly faster."] if best else [first]
        )


def _families(count: int) -> str:
    return f"{count} benchmark {'family' if count == 1 else 'families'}"


def _worst(standings: list[Standing]) -> str:
    if not standings:
        return ""
    case, other, ratio, *_ = max(standings, key=lambda standing: standing.ratio)
    return f" At worst, {family_of(case)} takes {ratio:.2f} times as long as in {other}."


def family_of(case: Case) -> str:
    return case.name.rpartition(".")[0]


def timings(archive: Archive, setup: Setup) -> list[int]:
    """Returns the cases of TorchRL's own work that a setup has timed on a branch or a release."""
    subjects = filter(archive.is_subject, sorted(setup.newest))
    return [number for number in subjects if archive.cases[number].unit == "seconds"]


def summaries(archive: Archive, verdicts: list[Record]) -> list[Summary]:
    """Returns one for each setup. The first can compare the newest version, with most behind it."""

    def precedence(summary: Summary) -> tuple[object, ...]:
        versions = max(map(len, summary.setup.values.values()))
        is_own = not summary.setup.description["shipped"]
        return versions > 1, archive.age(summary.newest), versions, is_own

    timed = (setup for setup in archive.setups.values() if timings(archive, setup))
    return sorted((_summary(archive, s, verdicts) for s in timed), key=precedence, reverse=True)


def _summary(archive: Archive, setup: Setup, verdicts: list[Record]) -> Summary:
    numbers = timings(archive, setup)
    newest = max((setup.newest[number].place for number in numbers), key=archive.age)
    timed = {commit for number in numbers for commit in setup.at_releases.get(number, ())}
    releases = archive.places.releases
    # A nightly is on a branch of its own, where only the date says what came before it.
    earlier = releases[: releases.index(newest)] if newest in releases else releases
    is_main = archive.age(newest)[0]
    earlier = [p for p in earlier if (p.rank <= newest.rank if is_main else p.date < newest.date)]
    last = next((place for place in reversed(earlier) if place.commit in timed), None)
    paired = {
        (v["case"], v["before"]): v
        for v in verdicts
        if (v["machine"], v["commit"]) == (setup.machine, newest.commit)
    }

    def standing(number: int, other: Point) -> list[Standing]:
        case, ours = archive.cases[number], setup.newest[number]
        if run := paired.get((number, other.place.commit)):
            return [Standing(case, other.place.label, run["ratio"], run["verdict"])]
        if ours.reading.reference != other.reading.reference or not other.reading.value:
            return []
        new, old = (
            archive.limits(number, p.reading, archive.calls(setup, number, p.place.commit))
            for p in (ours, other)
        )
        verdict = "slower" if costs_more(new, old) else "faster" if costs_more(old, new) else "same"
        return [Standing(case, other.place.label, new[0][0] / old[0][0], verdict)]

    families: dict[str, tuple[list[Standing], list[Standing]]] = defaultdict(lambda: ([], []))
    for number in numbers:
        against_last, against_best = families[family_of(archive.cases[number])]
        if setup.newest[number].place == newest and len(setup.values[number]) > 1:
            if last and (reading := setup.at_releases[number].get(last.commit)):
                against_last += standing(number, Point(last, reading))
            against_best += standing(number, setup.best[number])
    listed = [
        Family(name, *(sorted(own, key=_worst_first) for own in standings))
        for name, standings in sorted(families.items(), key=lambda f: not f[0].startswith("envs."))
    ]
    return Summary(setup, newest, last, listed)


def _worst_first(standing: Standing) -> tuple[int, float]:
    return ("slower", "faster", "same").index(standing.verdict), -abs(math.log(standing.ratio))


def standing_slowdowns(archive: Archive, listed: list[Record], rows: list[Record]) -> Record:
    """Returns the worst entries of the main branch whose slowdowns in time still stand."""
    main, standing = next(iter(archive.places.branches), None), []
    for entry in (entry for entry in listed if entry["stands"] and entry["branch"] == main):
        own = [rows[index] for index in entry["rows"] if still_stands(rows[index])]
        if timed := [row for row in own if "verdict" in row or row["reference"]]:
            worst = timed[0]
            name = worst.get("name") or archive.cases[worst["case"]].name
            standing.append(
                entry | {"worst": worst, "family": name.rpartition(".")[0], "cases": len(timed)}
            )
    return {"standing": standing[:STANDING_SHOWN], "standing_count": len(standing)}
