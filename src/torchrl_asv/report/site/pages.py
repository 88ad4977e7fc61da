"""Writes the pages and their data into a site."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import jinja2

from torchrl_asv.report.site import front, scaling
from torchrl_asv.report.site.archive import Archive, Entry, figures
from torchrl_asv.report.site.changes import Listed
from torchrl_asv.report.site.entries import entries
from torchrl_asv.report.site.overview import overview
from torchrl_asv.report.site.upgrades import Upgrades
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record
from torchrl_asv.store.superseding import superseded_runs
from torchrl_asv_runtime.measures import MEASURES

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
_TEMPLATES.globals.update(navigation=NAVIGATION, family_of=front.family_of)


def header(page: str) -> str:
    """Returns the navigation as HTML, for a page that is not made from our templates."""
    return _TEMPLATES.get_template("header.html").render(page=page, has_graphs=True)


def write_pages(
    site: Path,
    archive: Archive,
    changes: list[Listed],
    checks: list[Finding],
    links: Mapping[str, Record],
) -> None:
    """Writes our pages. `links` has the addresses of each measured commit."""
    upgrades = {setup: Upgrades(archive, setup, checks) for setup in archive.setups}
    summaries, listed = front.summaries(archive, upgrades), entries(changes)
    charts, suite = scaling.charts(archive.cases), _suite(archive)
    timelines: dict[str, list[list[object]]] = defaultdict(list)
    runs = []
    for index, entry in enumerate(archive.entries):
        contents = _contents(archive, entry, upgrades[entry.setup])
        # Each run gets a file, so that no page has to load them all.
        _write(site, f"runs/{_file_name(entry)}", contents)
        runs.append(_about(archive, entry, contents, charts) | links.get(entry.place.commit, {}))
        for number, reading in entry.readings.items():
            absence = (
                f"failed: {reading.failed}" if reading.failed else f"skipped: {reading.skipped}"
            )
            point = [index, *contents["values"].get(number, [absence])]
            timelines[f"timelines/{entry.setup.number}-{number}"].append(point)
    data: Record = {n: {"edition": suite["edition"], "points": p} for n, p in timelines.items()}
    data |= {"suite": suite, "front": front.chart(archive, summaries), "runs": runs}
    data |= {"scaling": charts, "entries": [entry.record(archive) for entry in listed]}
    for setup, own in upgrades.items():
        data[f"overview-{setup.number}"] = overview(archive, setup, own)
        data[f"upgrades-{setup.number}"] = own.record()
    for name, contents in data.items():
        _write(site, name, contents)
    shutil.copytree(_HERE / "static", site / FOLDER, dirs_exist_ok=True)
    context = {"archive": archive, "summaries": summaries, "entries": listed, **_coverage(archive)}
    context |= {"has_results": bool(runs), "has_graphs": (site / f"{GRAPHS}.html").exists()}
    for page in NAVIGATION.keys() - {GRAPHS}:
        html = _TEMPLATES.get_template(f"{page}.html").render(page=page, **context)
        (site / f"{page}.html").write_text(html, encoding="utf-8")


def _file_name(entry: Entry) -> str:
    """Returns a name that is the same in every publish, for a page that has stayed open."""
    return hashlib.sha256(f"{entry.run.machine}/{entry.run.path.name}".encode()).hexdigest()[:16]


def _contents(archive: Archive, entry: Entry, upgrades: Upgrades) -> Record:
    values = {n: figures(r) for n, r in entry.readings.items() if r.value is not None}
    reasons: Record = {"skipped": defaultdict(list), "failed": defaultdict(list)}
    for number, reading in entry.readings.items():
        if reason := reading.failed or reading.skipped:
            reasons["failed" if reading.failed else "skipped"][reason].append(number)
    judged = values.keys() & upgrades.plateaus.keys()
    return reasons | {
        "values": values,
        "plateaus": {number: upgrades.plateaus[number].of[entry.place.commit] for number in judged},
        "shared": entry.run.notes.shared_with,
        "kernel": entry.run.notes.kernel,
        "superseded": [
            {"case": number, "figures": figures(reading), "tensordict": old.notes.tensordict}
            for old in superseded_runs(entry.run)
            for number, reading in archive.readings(old)
        ],
    }


def _about(archive: Archive, entry: Entry, contents: Record, charts: list[Record]) -> Record:
    drawn = ({n for line in c["lines"] if not line["raw"] for n in line["cases"]} for c in charts)
    return asdict(entry.place) | {
        **{kind: sum(map(len, contents[kind].values())) for kind in ("skipped", "failed")},
        "measured": len(contents["values"]),
        "points": [len(cases & contents["values"].keys()) for cases in drawn],
        "file": _file_name(entry),
        "setup": entry.setup.number,
        "tensordict": entry.run.notes.tensordict,
        "release": entry.place in archive.places.releases,
    }


def _coverage(archive: Archive) -> Record:
    by_setup = {
        s: {commit for own in s.readings.values() for commit in own} for s in archive.setups
    }
    measured = set().union(*by_setup.values())
    own = (commits for setup, commits in by_setup.items() if not setup.description["shipped"])
    places = list(map(archive.places.place, measured))
    return {
        "branches": [
            (name, sum(p.branch == name and not p.is_beside for p in places), total)
            for name, total in archive.places.branches.items()
        ],
        "releases": len(archive.places.releases),
        "missing_releases": [p.label for p in archive.places.releases if p.commit not in measured],
        "only_shipped": len(measured.difference(*own)),
    }


def _suite(archive: Archive) -> Record:
    numbered = list(map(_file_name, archive.entries)), list(archive.numbers)
    return {
        "about": {front.family_of(b.name): b.about for b in archive.benchmarks},
        # A timeline knows runs and cases by their numbers, which the next publish may change.
        "edition": hashlib.sha256(repr(numbered).encode()).hexdigest()[:12],
        "branches": list(archive.places.branches),
        "measures": {name: m.about.format(per="unit of work") for name, m in MEASURES.items()},
        "setups": [
            setup.description
            | {"points": sum(map(len, setup.readings.values())), "versions": len(setup.tensordicts)}
            | {
                "tried": sorted(
                    {n for e in archive.entries if e.setup is setup for n in e.readings}
                )
            }
            for setup in archive.setups
        ],
        "cases": [
            {
                "name": case.name,
                "params": case.arguments,
                "words": [literal.strip("'") for literal in case.params],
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


def _write(site: Path, name: str, data: object) -> None:
    path = site / FOLDER / "data" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, separators=(",", ":"), allow_nan=False))
