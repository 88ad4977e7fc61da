"""Measures the history that the package ships, and puts it in place of the last.

Usage: python -m experiments.shipped_history. It resumes where it stopped. With a results folder
of `pypi` as its argument, it measures nothing and ships that folder.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from experiments.planted import ROOT, WORK
from torchrl_asv.commands.quickstart import lay_out
from torchrl_asv.store import findings
from torchrl_asv.store.asv_files import (
    MACHINE_FILE,
    SUITE_FILE,
    read_machine,
    read_suite,
    write_json,
)
from torchrl_asv.store.records import write_records
from torchrl_asv.store.runs import Run, result_files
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


def measure() -> Path:
    lay_out(folder := WORK / "shipped")
    env = {"TORCHRL_SOURCE": "pypi", "TORCHRL_ASV_CACHE": str(ROOT / ".asv" / "cache")}
    for command in COMMANDS:
        program = Path(sys.executable).with_name("torchrl-asv")
        subprocess.run([program, *command.split()], cwd=folder, env=os.environ | env, check=True)
    return folder / "results" / "pypi"


def ship(results: Path) -> None:
    """Copies what the site reads, with each machine under its shipped name."""
    repository = WheelHistory(Index(), results, WORK / "history", pull=False).repository
    runs = list(map(Run.read, result_files(results)))
    shutil.rmtree(FOLDER, ignore_errors=True)
    for run in runs:
        name = {"machine": PREFIX + run.machine}
        machine = read_machine(run.path.with_name(MACHINE_FILE)) | name
        run.path = FOLDER / name["machine"] / run.path.name
        run.data.params.update(name)
        # Every run repeats the stack's lock.
        run.notes.packages = {}
        run.save()
        write_json(run.path.with_name(MACHINE_FILE), machine)
    for log in (findings.findings, findings.checks):
        records = [
            record | {"machine": PREFIX + record.machine} for record in log(results).latest()
        ]
        write_records(log(FOLDER).path, records)
    names = {name for run in runs for name in run.names}
    suite = {name: entry for name, entry in read_suite(results).items() if name in names}
    write_json(FOLDER / SUITE_FILE, suite, api_version=2)
    commits = dict.fromkeys(run.commit for run in runs)
    write_records(FOLDER / TAGS_FILE, [Tag(commit=c, tag=repository.label(c)) for c in commits])
    size = sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file())
    print(f"Shipped {len(commits)} versions in {size / 1e6:.1f} MB.")


if __name__ == "__main__":
    ship(Path(sys.argv[1]) if sys.argv[1:] else measure())
