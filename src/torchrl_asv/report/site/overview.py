"""The data of the overview: each case over the releases, and its newest against its best."""

from torchrl_asv.report.site.archive import Archive, Point, Setup, figures
from torchrl_asv.store.records import Record


def overview(archive: Archive, setup: Setup) -> Record:
    releases = archive.places.releases
    measured = {commit for readings in setup.at_releases.values() for commit in readings}
    known = [index for index, place in enumerate(releases) if place.commit in measured]
    # The releases between two measured ones stay on the axis, as gaps.
    axis = releases[known[0] : known[-1] + 1] if known else []
    newest = max((point.place for point in setup.newest.values()), key=archive.age, default=None)
    if newest and newest not in axis:
        since = releases[known[-1] + 1 :] if known else []
        axis = [*axis, *(p for p in since if archive.age(p) < archive.age(newest)), newest]

    trends = {}
    for number, last in setup.newest.items():
        readings = setup.at_releases[number] | {last.place.commit: last.reading}
        trends[number] = [
            figures(readings[p.commit]) if p.commit in readings else None for p in axis
        ]
    # The case that has begun to fail, or the machine that has been retired, must not seem current.
    tried = (archive.places.place(run["commit"]) for run in archive.runs if run["branch"])
    latest = max(tried, key=archive.age, default=None)
    return {
        "latest": latest and {"label": latest.label, "commit": latest.commit},
        "axis": [{"label": place.label, "commit": place.commit} for place in axis],
        "trends": {number: trend for number, trend in trends.items() if any(trend)},
        "standings": [
            {
                "case": number,
                "versions": len(setup.values[number]),
                "newest": _point(archive, setup, number, setup.newest[number]),
                "best": _point(archive, setup, number, setup.best[number]),
                "comparable": len({p[number].reading.reference for p in (setup.newest, setup.best)})
                == 1,
            }
            for number in sorted(setup.newest)
            if archive.is_subject(number)
        ],
    }


def _point(archive: Archive, setup: Setup, number: int, point: Point) -> Record:
    return {
        "label": point.place.label,
        "commit": point.place.commit,
        "figures": figures(point.reading),
        "calls": archive.calls(setup, number, point.place.commit),
    }
