"""The front page's data: one machine's newest version against its last release and its best."""

import re
from collections.abc import Mapping

from torchrl_asv.report.site.archive import Setup, figures
from torchrl_asv.report.site.upgrades import Upgrades, shown
from torchrl_asv.store.records import Record
from torchrl_asv.suite import ONE_OF_EACH_KIND
from torchrl_asv.versions.places import Place


def summary(setup: Setup, upgrades: Mapping[int, Upgrades]) -> Record | None:
    """Returns None if the machine has measured TorchRL itself on no version."""
    if not (newest := setup.newest):
        return None
    axis = [*_releases_before(setup, newest), newest]
    known = {commit for number in setup.subjects for commit in setup.readings[number]}
    last = next((place for place in reversed(axis[:-1]) if place.commit in known), None)
    first = next(at for at, place in enumerate(axis) if place.commit in known)
    # The releases between two measured ones stay on the axis, as gaps.
    axis = axis[first:]
    tried = [e.place for e in setup.entries if e.readings.keys() & setup.subjects]
    latest = max((place for place in tried if place.branch), key=setup.places.age, default=newest)
    is_behind = setup.places.age(latest) > setup.places.age(newest)
    return {
        "newest": newest.named,
        "last": last and last.named,
        # A machine on which everything has begun to fail must not seem current.
        "failing": latest.named if is_behind else None,
        "axis": [place.named for place in axis],
        "lines": _lines(setup, axis),
        "cases": [_standing(setup, n, upgrades[n], newest, last) for n in setup.subjects],
    }


def _releases_before(setup: Setup, newest: Place) -> list[Place]:
    releases = setup.places.releases
    earlier = releases[: releases.index(newest)] if newest in releases else releases
    # A nightly is on a branch of its own, where only the date says what came before it.
    is_main = setup.places.age(newest)[0]
    return [p for p in earlier if (p.rank <= newest.rank if is_main else p.date < newest.date)]


def _standing(
    setup: Setup, number: int, upgrades: Upgrades, newest: Place, last: Place | None
) -> Record:
    readings = setup.readings[number]
    if not (own := readings.get(newest.commit)):
        return {"case": number}
    alike = [p for p in setup.versions if (r := readings.get(p.commit)) and r.kind == own.kind]
    on_its_branch = [place for place in alike if place.branch == newest.branch] or [newest]
    best = min(reversed(on_its_branch), key=lambda place: readings[place.commit].value or 0)

    def against(other: Place | None) -> Record | None:
        if not other or other == newest or other.commit not in readings:
            return None
        return other.named | {"finding": shown(upgrades.finding(other.commit, newest.commit))}

    return {"case": number, "figures": figures(own), "last": against(last), "best": against(best)}


def _lines(setup: Setup, axis: list[Place]) -> list[Record]:
    """Returns one case of each family for each measure, over the newest version's number."""

    def merit(number: int) -> tuple[bool, int]:
        name, params = setup.cases[number].work
        is_usual = bool(re.search(ONE_OF_EACH_KIND, f"{name}({', '.join(params)})"))
        return is_usual, sum(place.commit in setup.readings[number] for place in axis)

    lines: dict[tuple[str, str | None], Record] = {}
    for number in sorted(sorted(setup.readings), key=merit, reverse=True):
        case, own = setup.cases[number], setup.readings[number]
        key, unit = (case.name.rpartition(".")[0], case.series), own.get(axis[-1].commit)
        if case.uses_torchrl and key not in lines and unit and unit.value:
            readings = (own.get(place.commit) for place in axis)
            points = [figures(r) if r and r.kind == unit.kind else None for r in readings]
            lines[key] = {"case": number, "points": points}
    return list(lines.values())
