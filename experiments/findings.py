"""TorchRL's own history: the shipped results, and the tables and the picture made from them."""

import csv
import itertools
import json
import math
import shutil
from collections import defaultdict
from pathlib import Path

from packaging.version import Version

from experiments import common
from experiments.browser import visit
from experiments.common import ROOT, WORK, open_resolver
from torchrl_asv.commands.quickstart import lay_out
from torchrl_asv.report.markdown import code, table
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import (
    MACHINE_FILE,
    SUITE_FILE,
    read_machine,
    read_suite,
    write_json,
)
from torchrl_asv.store.records import Record, write_records
from torchrl_asv.store.runs import Run, case_name, result_files
from torchrl_asv.store.shipped import FOLDER, PREFIX, TAGS_FILE, Tag
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.wheel_history import WheelHistory

COMMANDS = (
    "backfill main --one-of-each --every-commit",
    "backfill nightly --one-of-each --every-commit --jobs 2",
    "blame v0.2.0 main -b envs.Transformed.time_rollout..CartPole --threshold 15%",
    "blame v0.2.0 main -b envs.Single.time_rollout..CartPole-v1....cpu --threshold 15%",
    "blame v0.7.0 v0.7.1 -b Parallel.time_rollout..CartPole-v1...2...cpu --threshold 15%",
    "blame v0.11.1 v0.12.0 -b Parallel.time_rollout..CartPole-v1...2...cpu --threshold 15%",
)
SITE, PICTURES = ROOT / "html" / "pypi", ROOT / "docs" / "pictures"
BARS, LARGEST = "▁▂▃▄▅▆▇█", 25


def shipped(results: Path | None = None) -> None:
    """Resumes where it stopped. Given a results folder of `pypi`, it ships that unmeasured."""
    if results is None:
        lay_out(folder := WORK / "shipped")
        cache = str(ROOT / ".asv" / "cache")
        for args in map(str.split, COMMANDS):
            print(common.run("pypi", "torchrl-asv", *args, cwd=folder, TORCHRL_ASV_CACHE=cache))
        results = folder / "results" / "pypi"
    _ship(results)


def _ship(results: Path) -> None:
    """Copies what the site reads, with each machine under its shipped name."""
    repository = WheelHistory(Index(), results, WORK / "history", pull=False).repository
    runs = list(map(Run.read, result_files(results)))
    shutil.rmtree(FOLDER, ignore_errors=True)
    for run in runs:
        name = PREFIX + run.machine
        machine = read_machine(run.path.with_name(MACHINE_FILE)).replace(machine=name)
        run.path, run.data.params.machine = FOLDER / name / run.path.name, name
        # Every run repeats the stack's lock.
        run.notes.packages = {}
        run.save()
        write_json(run.path.with_name(MACHINE_FILE), machine.dump())
    for log in (logs.changes, logs.checks):
        records = [found.replace(machine=PREFIX + found.machine) for found in log(results).latest()]
        write_records(log(FOLDER).path, records)
    names = {name for run in runs for name in run.names}
    suite = {name: entry.dump() for name, entry in read_suite(results).items() if name in names}
    write_json(FOLDER / SUITE_FILE, suite, api_version=2)
    commits = dict.fromkeys(run.commit for run in runs)
    write_records(FOLDER / TAGS_FILE, [Tag(commit=c, tag=repository.label(c)) for c in commits])
    size = sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file())
    print(f"Shipped {len(commits)} versions in {size / 1e6:.1f} MB.")


def _change_row(row: Record) -> list[str]:
    narrowed = row.get("tensordict_step")
    return [
        row["label"],
        row["name"].rpartition(".")[0],
        f"{row['ratio']:.2f} ({row['low']:.2f} to {row['high']:.2f})",
        row["project_text"] + (f", at {narrowed['after']}" if narrowed else ""),
        code(row["leader"].rpartition("<locals>.")[2]) if row["leader"] else "",
        "stands" if row["since"] in ("no fix found", "still there") else row["since"],
    ]


def changes_table() -> None:
    entries = json.loads((SITE / "observatory" / "data" / "entries.json").read_text())
    rows = [row for entry in entries for row in entry["rows"] if row["evidence"] == "confirmed"]
    header = ("Version", "Benchmark", "Time ratio", "Project", "Time moved most in", "Since")
    print(table(header, map(_change_row, sorted(rows, key=lambda row: row["rank"]))))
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


def _calls_row(case: str, calls: dict[str, float], releases: list[str]) -> list[str]:
    most, (first, *_, last) = max(calls.values()), (*calls, *calls)
    bars = (BARS[math.ceil(8 * calls[r] / most) - 1] if r in calls else "·" for r in releases)
    figures = (
        f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        for value in (calls[first], most, calls[last])
    )
    return [code(case), f"`{''.join(bars)}`", first, *figures]


def calls_table() -> None:
    calls = _stored_calls()
    releases = sorted({release for own in calls.values() for release in own}, key=Version)
    with (ROOT / "docs" / "calls.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["case", *releases], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"case": c} | {r: f"{v:.6g}" for r, v in calls[c].items()} for c in calls)
    header = ("Case", f"{releases[0]} to {releases[-1]}", "From", "Then", "Most", "Newest")
    print(
        table(header, (_calls_row(case, own, releases) for case, own in calls.items())), end="\n\n"
    )
    moves = [
        (own[new] / own[old], old, new, case)
        for case, own in calls.items()
        for old, new in itertools.pairwise(own)
    ]
    for ratio, old, new, case in sorted(moves, key=lambda m: -abs(math.log(m[0])))[:LARGEST]:
        print(f"{ratio:8.3f}  {old} to {new}  {case}")
