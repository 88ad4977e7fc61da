"""Writes the pages and their data into a site."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import jinja2

from torchrl_asv.report.site import changes, scaling
from torchrl_asv.report.site.archive import Archive
from torchrl_asv.report.site.overview import overview
from torchrl_asv.store.findings import Check, Finding
from torchrl_asv.store.records import Record, parses_arguments
from torchrl_asv.store.runs import Run

PAGES = ("overview", "changes", "upgrade", "scaling", "coverage")
FOLDER = "observatory"
_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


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
    setups = list(archive.setups.values())
    for setup in setups:
        _write(site, f"overview-{setup.number}", overview(archive, setup))
    _write(site, "suite", _suite(archive))
    _write(site, "runs", archive.runs)
    _write(site, "scaling", scaling.charts(archive.cases))
    _write(site, "steps", confirmed)
    _write(site, "suspects", changes.suspected(archive, confirmed, checks, link))
    _write(site, "checks", changes.paired_verdicts(archive, checks))

    shutil.copytree(_HERE / "static", site / FOLDER, dirs_exist_ok=True)
    measured = {run["commit"] for run in archive.runs if run["measured"]}
    places = list(map(archive.places.place, measured))
    context = {
        "pages": PAGES,
        "has_results": bool(archive.runs),
        "has_graphs": (site / "index.html").exists(),
        "branches": [
            (name, sum(p.branch == name and p.rank % 1 == 0 for p in places), total)
            for name, total in archive.places.branches.items()
        ],
        "releases": len(archive.places.releases),
        "missing_releases": [p.label for p in archive.places.releases if p.commit not in measured],
    }
    for page in PAGES:
        html = _TEMPLATES.get_template(f"{page}.html").render(page=page, **context)
        (site / f"{page}.html").write_text(html, encoding="utf-8")
    if not context["has_graphs"]:
        shutil.copyfile(site / "overview.html", site / "index.html")


def _suite(archive: Archive) -> Record:
    about = {b.name.rpartition(".")[0]: b.about for b in archive.benchmarks}
    setups = archive.setups.values()
    return {
        "about": about,
        "setups": [s.description | {"points": sum(map(len, s.values.values()))} for s in setups],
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
