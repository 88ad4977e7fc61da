"""Measures the history that the package ships, and adds it to what is there."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from packaging.version import Version

from experiments import common
from experiments.common import ROOT, WORK, open_resolver
from torchrl_asv.asv_bridge.configuration import CONFIGURATION
from torchrl_asv.commands.common import list_suite
from torchrl_asv.commands.quickstart import FIRST_RELEASE, lay_out
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import (
    MACHINE_FILE,
    SUITE_FILE,
    read_machine,
    read_suite,
    write_json,
)
from torchrl_asv.store.commit_counts import Column, CommitCounts
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import read_models, write_records
from torchrl_asv.store.rows import take_cases
from torchrl_asv.store.runs import Run, case_name, result_files, result_path
from torchrl_asv.store.shipped import COUNTS_FILE, FOLDER, PREFIX, TAGS_FILE, Tag
from torchrl_asv.suite import ONE_OF_EACH_KIND, Case, all_cases, select
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.links import Links

# Each with its calls. Only the first is written for the releases before FIRST_RELEASE.
ONE_OF_EACH_FAMILY = (
    ONE_OF_EACH_KIND,
    r"^replay\.Ensemble\.time_sample",
    r"^replay\.Buffer\.time_(sample|extend)\('tensor'",
    r"^losses\.Eager\.time_pass\('PPO', 'cpu'",
    r"^modules\.Actor\.time_act\('TanhNormal', 'cpu'",
    r"^transforms\.Alone\.time_step\('ObservationNorm'",
    r"^training\.(PPO|SAC)\.time_loop\('cpu'",
    r"^startup\.Import\.time_import",
    r"^memory\.Peak\.track_peak\('GymEnv'",
)
# A curve needs all its points from one sitting, so the sweeps are a machine of their own.
SWEEP = (
    r"^envs\.(Serial|Parallel|MultiThreaded)\.time_rollout\('CartPole-v1', \d+, 'cpu'",
    r"^collectors\.(Single|MultiSync|MultiAsync)\.time_collect\('CartPole-v1',.* 'random', 'cpu'",
    r"^baselines\.(SyncVector|AsyncVector|EnvPool)\.time_loop\('CartPole-v1'",
)
SWEPT, SWEEP_SUFFIX = ("v0.15.0", "v0.10.1", "v0.4.0"), "-sweep"
SEARCHES = (
    "backfill nightly --one-of-each --every-commit --jobs 2",
    "blame v0.2.0 main -b envs.Transformed.time_rollout..CartPole --threshold 15%",
    "blame v0.2.0 main -b envs.Single.time_rollout..CartPole-v1....cpu --threshold 15%",
    "blame v0.7.0 v0.7.1 -b Parallel.time_rollout..CartPole-v1...2...cpu --threshold 15%",
    "blame v0.11.1 v0.12.0 -b Parallel.time_rollout..CartPole-v1...2...cpu --threshold 15%",
)
COUNTED = (
    r"^envs\.Single\.track_rollout_calls\('CartPole-v1', 'cpu'",
    r"^envs\.Transformed\.track_rollout_calls\('CartPole-v1'",
)
# The method of the calls that are added. Those that are shipped without one were counted another
# way, which gives 5 more a frame on some tensordicts, so no series may join the two.
COUNTING = "served"
_CACHE = str(ROOT / ".asv" / "cache")


def shipped(
    release: Annotated[
        list[str] | None, typer.Option(help="Only this one. It may be repeated.")
    ] = None,
    searches: Annotated[bool, typer.Option(help="Then the nightlies, and blame.")] = False,
) -> None:
    """Newest first, and only what is not shipped yet. Each release is shipped as it is done."""
    repository, cases = (
        open_resolver().history.repository,
        all_cases(list_suite(ROOT / "benchmarks")),
    )
    wanted = {f"v{name.removeprefix('v')}" for name in release or repository.release_tags}
    if unknown := wanted.difference(repository.release_tags):
        sys.exit(f"{min(unknown)} is no release. They are {', '.join(repository.release_tags)}.")
    for tag in (tag for tag in reversed(repository.release_tags) if tag in wanted):
        patterns = ONE_OF_EACH_FAMILY if Version(tag) >= FIRST_RELEASE else [ONE_OF_EACH_KIND]
        works = {case.work for case in select(cases, patterns)}
        families = [case for case in cases if case.work in works and case.series in (None, "calls")]
        _measure(repository, tag, families, "")
        _measure(repository, tag, select(cases, SWEEP) * (tag in SWEPT), SWEEP_SUFFIX)
    for args in map(str.split, SEARCHES * searches):
        folder = _folder("shipped")
        print(common.run("pypi", "torchrl-asv", *args, cwd=folder, TORCHRL_ASV_CACHE=_CACHE))
        ship(folder / "results" / "pypi", repository, FOLDER)


def _folder(name: str) -> Path:
    """Returns a folder with results of its own, and this checkout's benchmarks and stack."""
    lay_out(folder := WORK / name)
    shutil.copytree(ROOT / "benchmarks", folder / "benchmarks", dirs_exist_ok=True)
    settings = json.loads((ROOT / CONFIGURATION).read_text())
    settings["env_dir"] = str(ROOT / settings["env_dir"])
    (folder / CONFIGURATION).write_text(json.dumps(settings))
    return folder


def _measure(repository: Repository, tag: str, cases: list[Case], suffix: str) -> None:
    folder, commit, start = _folder(f"shipped{suffix}"), repository.tags[tag], time.monotonic()
    results = folder / "results" / "pypi"

    def lacking() -> list[Case]:
        # What a run that was interrupted has stored counts too.
        ship(results, repository, FOLDER, suffix)
        paths = result_files(FOLDER, commit)
        runs = [Run.read(p) for p in paths if p.parent.name.endswith(SWEEP_SUFFIX) == bool(suffix)]
        return [
            c for c in cases if not any(c.params in r.readings(c.name, c.version) for r in runs)
        ]

    if due := lacking():
        names = "|".join(re.escape(str(case)) for case in due)
        argv = [str(Path(sys.executable).with_name("asv")), "run", f"{tag}^!", "-b", f"^({names})$"]
        # A case that fails is a result too, so the exit status says nothing.
        subprocess.run(argv, cwd=folder, env=os.environ | {"TORCHRL_ASV_CACHE": _CACHE})
        if left := lacking():
            sys.exit(f"{tag} has no result for {left[0]}. See why above, and run this again.")
        print(
            f"Shipped {len(due)} series of {tag} in {time.monotonic() - start:.0f} s.", flush=True
        )


def ship(results: Path, repository: Repository, target: Path, suffix: str = "") -> None:
    """Adds to a shipped folder what it lacks of some results. No shipped number is replaced."""
    if not (runs := list(map(Run.read, result_files(results)))):
        return
    known = map(Run.read, result_files(target))
    levels = {key: paired.level for run in known for key, *_, paired in run.paired_times()}
    suite = read_suite(results)
    for run in runs:
        name = PREFIX + run.machine + suffix
        machine = read_machine(run.path.with_name(MACHINE_FILE)).replace(machine=name)
        run.path, run.data.params.machine = (
            result_path(target, name, run.commit, run.environment),
            name,
        )
        # Or the reference's time of another day would read as a change.
        run.rescale(levels)
        _add(run, {name: entry.version for name, entry in suite.items()})
        write_json(run.path.with_name(MACHINE_FILE), machine.dump())
    for log in (logs.changes, logs.checks):
        found = (f.replace(machine=PREFIX + f.machine + suffix) for f in log(results).latest())
        log(target).add(finding.dump() for finding in found)
    (target / ".lock").unlink(missing_ok=True)
    names = {name for run in runs for name in run.names}
    entries = read_suite(target) | {name: entry for name, entry in suite.items() if name in names}
    write_json(target / SUITE_FILE, {name: e.dump() for name, e in entries.items()}, api_version=2)
    tags = {tag.commit: tag for tag in read_models(target / TAGS_FILE, Tag)}
    tags |= {run.commit: Tag(commit=run.commit, tag=repository.label(run.commit)) for run in runs}
    write_records(target / TAGS_FILE, tags.values())


def _add(new: Run, versions: dict[str, str]) -> None:
    is_known = new.path.exists()
    run = Run.read(new.path) if is_known else Run(new.path, new.data.replace(results={}), Notes())
    if is_known and run.notes.tensordict != new.notes.tensordict:
        sys.exit(f"{new.path} ran with another tensordict. Delete it and its notes to replace it.")
    run.notes.fill_from(new.notes)
    # Every run repeats the stack's lock.
    run.notes.packages, has_grown = {}, False
    for name in new.names:
        version = versions.get(name)
        added = new.readings(name, version).keys() - run.readings(name, version).keys()
        if name.endswith("_calls"):
            new.notes.methods |= {case_name(name, params): COUNTING for params in added}
        if added:
            take_cases(run, new, name, added, version or "")
            has_grown = True
    if has_grown:
        run.save()


def commits(source: str, until: str = "main") -> None:
    """Counts every commit of a URL or clone of TorchRL, resumably, and ships that whole."""
    folder = _folder("shipped-commits")
    options = ["--counts-only", "--every-commit", "--jobs=2", *(f"--bench={p}" for p in COUNTED)]
    print(
        common.run(
            source, "torchrl-asv", "backfill", until, *options, cwd=folder, TORCHRL_ASV_CACHE=_CACHE
        )
    )
    history, (results,) = open_resolver(source).history, folder.glob("results/*/")
    stored = {run.commit: run for run in map(Run.read, result_files(results))}
    runs = [stored[c] for c in reversed(history.repository.commits(until)) if c in stored]
    addresses = Links.of(history, "").of_commits([run.commit for run in runs])
    urls = {commit: own["pull_request"] for commit, own in addresses.items()}
    numbers = {commit: int(url.rpartition("/")[2]) for commit, url in urls.items() if url}
    cases = select(all_cases(read_suite(results).values()), COUNTED)
    columns = [Column(case.name, case.params, case.version) for case in cases]
    write_records(FOLDER / COUNTS_FILE, [CommitCounts.of(runs, columns, numbers)])
    print(f"Shipped the counts of {len(runs):,} commits.")
