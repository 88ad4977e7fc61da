"""Writes the pages and their data into a site."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import jinja2

from torchrl_asv.report.site import changes, front, front_chart, scaling
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.entries import entries
from torchrl_asv.report.site.overview import overview
from torchrl_asv.store.findings import Check, Finding
from torchrl_asv.store.records import Record, parses_arguments
from torchrl_asv.store.runs import Run

PAGES = ("overview", "changes", "upgrade", "scaling", "coverage")
# asv's own page, which it writes as index.html.
GRAPHS = "graphs"
NAVIGATION = {
    "index": "Summary",
    "timeline": "Timeline",
    **{page: page.capitalize() for page in (*PAGES, GRAPHS)},
}
FOLDER = "observatory"
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.globals.update(navigation=NAVIGATION)


def header(page: str) -> str:
    """Returns the navigation as HTML, for a page that is not made from our templates."""
    return _TEMPLATES.get_template("header.html").render(page=page, has_graphs=True)


def write_runs(site: Path, archive: Archive, runs: Iterable[Run]) -> None:
    """Adds the runs to the archive. Each gets a file, so that no page has to load them all."""
    charts = [
        {number for line in chart["lines"] if not line["raw"] for number in line["cases"]}
        for chart in scaling.charts(archive.cases)
    ]
    for run in runs:
        contents = archive.add(run)
        entry = archive.runs[-1]
        entry["points"] = [len(cases & contents["values"].keys()) for cases in charts]
        _write(site, f"runs/{entry['file']}", contents)


@parses_arguments
def write_pages(
    site: Path, archive: Archive, findings: list[Finding], checks: list[Check], link: changes.Link
) -> None:
    confirmed = changes.confirmed(archive, findings)
    suspects = changes.suspected(archive, confirmed, checks, link)
    listed, verdicts = (
        entries(archive, confirmed, suspects),
        changes.paired_verdicts(archive, checks),
    )
    summaries, suite = front.summaries(archive, verdicts), _suite(archive)
    for setup in archive.setups.values():
        _write(site, f"overview-{setup.number}", overview(archive, setup))
        for number, points in setup.timelines.items():
            timeline = {"edition": suite["edition"], "points": points}
            _write(site, f"timelines/{setup.number}-{number}", timeline)
    _write(site, "suite", suite)
    _write(site, "front", front_chart.chart(archive, summaries))
    _write(site, "runs", archive.runs)
    _write(site, "scaling", scaling.charts(archive.cases))
    _write(site, "steps", confirmed)
    _write(site, "suspects", suspects)
    _write(site, "entries", listed)
    _write(site, "checks", verdicts)

    shutil.copytree(_HERE / "static", site / FOLDER, dirs_exist_ok=True)
    context = {
        "has_results": bool(archive.runs),
        "has_graphs": (site / f"{GRAPHS}.html").exists(),
        "summaries": summaries,
        **front.standing_slowdowns(archive, listed, [*confirmed, *suspects]),
        **_coverage(archive),
    }
    for page in NAVIGATION.keys() - {GRAPHS}:
        html = _TEMPLATES.get_template(f"{page}.html").render(page=page, **context)
        (site / f"{page}.html").write_text(html, encoding="utf-8")


def _coverage(archive: Archive) -> Record:
    setups = list(archive.setups.values())
    runs = [run for run in archive.runs if run["measured"]]
    measured = {run["commit"] for run in runs}
    own = {run["commit"] for run in runs if not setups[run["setup"]].description["shipped"]}
    places = list(map(archive.places.place, measured))
    return {
        "branches": [
            (name, sum(p.branch == name and p.rank % 1 == 0 for p in places), total)
            for name, total in archive.places.branches.items()
        ],
        "releases": len(archive.places.releases),
        "missing_releases": [p.label for p in archive.places.releases if p.commit not in measured],
        "only_shipped": len(measured - own),
    }


def _suite(archive: Archive) -> Record:
    about = {b.name.rpartition(".")[0]: b.about for b in archive.benchmarks}
    setups = archive.setups.values()
    numbered = [run["file"] for run in archive.runs], list(archive.numbers)
    return {
        "about": about,
        # A timeline knows runs and cases by their numbers, which the next publish may change.
        "edition": hashlib.sha256(repr(numbered).encode()).hexdigest()[:12],
        "branches": list(archive.places.branches),
        "setups": [
            setup.description
            | {"points": sum(map(len, setup.values.values())), "tried": sorted(setup.timelines)}
            | {"versions": len(setup.tensordicts)}
            for setup in setups
        ],
        "cases": [
            {
                "name": case.name,
                "params": case.arguments,
                "words": list(map(_word, case.params)),
                "unit": case.unit,
                "per": case.per,
                "floor": case.noise_floor,
                "series": case.series,
                "raw": not case.uses_torchrl,
                "timing": archive.numbers.get(case.work),
            }
            for case in archive.cases
        ],
    }


def _word(literal: str) -> str:
    return literal.strip("'")


def _write(site: Path, name: str, data: object) -> None:
    path = site / FOLDER / "data" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, separators=(",", ":"), allow_nan=False))
