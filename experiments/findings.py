"""The tables and the picture of TorchRL's own history."""

import csv
import itertools
import math
from collections import defaultdict

from packaging.version import Version

from experiments.browser import site_data, visit
from experiments.common import ROOT, open_resolver
from torchrl_asv.report.markdown import code, table
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Run, case_name, result_files

SITE, PICTURES = ROOT / "html" / "pypi", ROOT / "docs" / "pictures"
LARGEST = 25


def _change_row(row: Record) -> list[str]:
    narrowed = row.get("tensordict_step")
    return [
        row["label"],
        row["name"].rpartition(".")[0],
        f"{row['ratio']:.2f} ({row['low']:.2f} to {row['high']:.2f})",
        row["project"] + (f", at {narrowed['after']}" if narrowed else ""),
        code(row["leader"].rpartition("<locals>.")[2]) if row["leader"] else "",
        "stands" if row["since"] in ("no fix found", "still there") else row["since"],
    ]


def changes_table() -> None:
    entries = site_data(SITE, "changes")
    rows = [row for entry in entries for row in entry["rows"] if row["evidence"] == "confirmed"]
    header = ("Version", "Benchmark", "Time ratio", "Project", "Time moved most in", "Since")
    print(table(header, map(_change_row, sorted(rows, key=lambda row: row["ranks"][1]))))
    with visit(SITE, viewport={"width": 1200, "height": 720}) as (page, address):
        page.goto(address, wait_until="networkidle")
        page.locator("#chart").screenshot(path=PICTURES / "releases.png")


def _stored_calls() -> dict[str, dict[str, float]]:
    """Returns each case's calls by release, both in order."""
    repository = open_resolver().history.repository
    runs = {
        repository.label(r.commit): r for r in map(Run.read, result_files(ROOT / "results/pypi"))
    }
    calls: dict[str, dict[str, float]] = defaultdict(dict)
    for tag in sorted(runs.keys() & repository.release_tags, key=Version):
        for name in (name for name in runs[tag].names if name.endswith("_calls")):
            short = name.replace("track_", "").removesuffix("_calls")
            for params, reading in runs[tag].readings(name, runs[tag].row(name).version).items():
                if reading.value is not None:
                    calls[case_name(short, params).replace("'", "")][tag[1:]] = reading.value
    return dict(sorted(calls.items()))


def calls_table() -> None:
    calls = _stored_calls()
    releases = sorted({release for own in calls.values() for release in own}, key=Version)
    with (ROOT / "docs" / "calls.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["case", *releases], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"case": c} | {r: f"{v:.6g}" for r, v in calls[c].items()} for c in calls)
    moves = [
        (own[new] / own[old], old, new, case)
        for case, own in calls.items()
        for old, new in itertools.pairwise(own)
    ]
    for ratio, old, new, case in sorted(moves, key=lambda m: -abs(math.log(m[0])))[:LARGEST]:
        print(f"{ratio:8.3f}  {old} to {new}  {case}")
