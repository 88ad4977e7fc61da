"""Writes the data of the pages: the suite, and for each machine its numbers and findings."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torchrl_asv.report.site import front, scaling
from torchrl_asv.report.site.archive import Archive, Entry, Setup, figures
from torchrl_asv.report.site.changes import Listed, listed_changes
from torchrl_asv.report.site.entries import Addresses, entries
from torchrl_asv.report.site.names import KNOWN_AS
from torchrl_asv.report.site.upgrades import Upgrades
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading
from torchrl_asv.store.shipped import COUNTS_MACHINE
from torchrl_asv.store.superseding import superseded_runs
from torchrl_asv.versions.places import UPSTREAM

# So that no page has to load all the runs, and no site has a file for each.
RUNS_A_FILE = 20


@dataclass
class Story:
    """What the judge says of one machine. The pages and asv's list show this and nothing else."""

    archive: Archive
    setup: Setup

    @cached_property
    def upgrades(self) -> dict[int, Upgrades]:
        numbers = {*self.setup.subjects, *self.setup.checks, *self.setup.confirmed}
        return {number: Upgrades(self.setup, number) for number in numbers if number is not None}

    @cached_property
    def changes(self) -> list[Listed]:
        return listed_changes(self.archive, self.setup, self.upgrades)


def compressed(text: bytes) -> bytes:
    """Returns the same bytes for the same text, so that git stores an unchanged file once."""
    return gzip.compress(text, compresslevel=6, mtime=0)


def write_data(folder: Path, archive: Archive, stories: list[Story], addresses: Addresses) -> None:
    """Writes suite.json, and all else into a folder that is named for its contents.

    A page that has stayed open then fails to load from a later publish, whose numbering may differ.
    """
    draft, digest, charts = folder / "draft", hashlib.sha256(), scaling.charts(archive.cases)
    draft.mkdir(parents=True)
    setups = []
    for story in stories:
        versions = [_version(archive, entry, charts, addresses) for entry in story.setup.entries]
        setups.append(_about(story, versions))
        for name, contents in _files(story, versions, addresses):
            digest.update(text := _json(contents))
            path = draft / str(story.setup.number) / f"{name}.json.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(compressed(text))
    suite = _suite(archive) | {"setups": setups, "charts": charts}
    digest.update(_json(suite))
    edition = draft.rename(folder / digest.hexdigest()[:12]).name
    (folder / "suite.json").write_bytes(_json(suite | {"edition": edition}))


def _json(data: object) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


def _files(
    story: Story, versions: list[Record], addresses: Addresses
) -> Iterator[tuple[str, object]]:
    setup, runs = story.setup, story.setup.entries
    yield "versions", versions
    yield "front", front.summary(setup, story.upgrades)
    yield "changes", entries(story.archive, story.changes, addresses)
    yield "upgrades", {number: own.record() for number, own in sorted(story.upgrades.items())}
    for block, start in enumerate(range(0, len(runs), RUNS_A_FILE)):
        yield f"runs/{block}", [_run(story, entry) for entry in runs[start : start + RUNS_A_FILE]]
    for number in _tried(setup):
        yield f"timelines/{number}", [_point(entry.readings.get(number)) for entry in runs]


def _tried(setup: Setup) -> list[int]:
    return sorted(set().union(*(entry.readings for entry in setup.entries)))


def _point(reading: Reading | None) -> object:
    if reading is None or reading.value is not None:
        return reading and figures(reading)
    return f"failed: {reading.failed}" if reading.failed else f"skipped: {reading.skipped}"


def _run(story: Story, entry: Entry) -> Record:
    """Returns one version across the suite. The lists are by case."""
    cases, notes = story.archive.cases, entry.run.notes
    reasons: Record = {"skipped": defaultdict(list), "failed": defaultdict(list)}
    # 0 for no number, and 1 for a number that only its timeline has.
    values: list[object] = [0] * (max(entry.readings, default=-1) + 1)
    plateaus: list[Mapping[int, int] | None] = [None] * len(values)
    for number, reading in entry.readings.items():
        if reading.value is None:
            kind = "failed" if reading.failed else "skipped"
            reasons[kind][reading.failed or reading.skipped].append(number)
            continue
        values[number] = figures(reading) if cases[number].series in (None, "calls") else 1
        if own := story.upgrades.get(number):
            plateaus[number] = own.plateaus.of[entry.place.commit]
    superseded = [
        {"case": number, "figures": figures(reading), "tensordict": old.notes.tensordict}
        for old in superseded_runs(entry.run)
        for number, reading in sorted(story.archive.readings(old))
    ]
    return reasons | {
        "values": values,
        "plateaus": plateaus,
        "shared": notes.shared_with,
        "kernel": notes.kernel,
        "superseded": superseded,
    }


def _version(archive: Archive, entry: Entry, charts: list[Record], addresses: Addresses) -> Record:
    place = entry.place
    known = {number for number, reading in entry.readings.items() if reading.value is not None}
    drawn = ([n for line in c["lines"] if not line["raw"] for n in line["cases"]] for c in charts)
    return addresses.of_commits.get(place.commit, {}) | {
        **{key: getattr(place, key) for key in ("commit", "label", "subject", "date", "branch")},
        "rank": place.rank,
        "release": any(place.commit == release.commit for release in archive.places.releases),
        "tensordict": entry.run.notes.tensordict,
        "measured": len(known),
        # On each chart of the scaling page.
        "points": [len(known.intersection(cases)) for cases in drawn],
    }


def _about(story: Story, versions: list[Record]) -> Record:
    archive, setup = story.archive, story.setup
    measured = {place.commit for place in setup.versions}
    on_a_branch = [place.branch for place in setup.versions if not place.is_beside]
    return setup.description | {
        "key": archive.key(setup),
        "name": archive.name(setup),
        "is_counts": setup.machine == COUNTS_MACHINE,
        "tried": _tried(setup),
        "commits": {name: on_a_branch.count(name) for name in archive.places.branches},
        "missing_releases": [p.label for p in archive.places.releases if p.commit not in measured],
        "standing": sum(change.stands and not change.is_detail for change in story.changes),
        "most_points": max((sum(version["points"]) for version in versions), default=0),
    }


def _suite(archive: Archive) -> Record:
    families = {name.rpartition(".")[0]: own.about for name, own in archive.benchmarks.items()}
    return {
        "about": families,
        "known_as": KNOWN_AS,
        "branches": archive.places.branches,
        "upstream": UPSTREAM,
        "usual": archive.usual and archive.usual.number,
        "runs_a_file": RUNS_A_FILE,
        "cases": [
            {
                "name": case.name,
                "params": case.arguments,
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
