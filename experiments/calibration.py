"""How steady stored times are, and how often `asv continuous` and `compare` are right.

    .venv/bin/python -m experiments.calibration [PART ...]

Each finished run is kept, so the command resumes where it stopped. Every other run has a neighbour
that loads the machine in bursts.
"""

import contextlib
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from experiments.planted import ROOT, WORK, build, open_resolver, planted_history
from torchrl_asv import suite
from torchrl_asv.build.stack import discover
from torchrl_asv.measure.comparison import SMALLEST_BUDGET_SECONDS
from torchrl_asv.processes.host import Host
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import Record, read_records, write_records
from torchrl_asv.store.runs import case_name, result_files

RUNS = WORK / "calibration.jsonl"
SINGLE = r"envs.Single.time_rollout\(.CartPole-v1., .cpu."
TRANSFORMED = r"envs.Transformed.time_rollout\(.CartPole"
PARALLEL = r"envs.Parallel.time_rollout\(.CartPole-v1., 2, .cpu."
MULTISYNC = r"collectors.MultiSync.time_collect\(.CartPole-v1., 2, .random., .cpu."
COUNTED = (
    r"(Transformed|MultiThreaded|collectors.Single).track_\w+_(calls|operators)"
    r"\(.CartPole-v1.(, 2|, .mlp.)?(, .cpu.)?\)"
)
COUNTED_RELEASES = ("v0.2.0", "v0.8.1", "main")
# Only the first pairs, and the smallest budget that is a limit.
SMALLEST, LIMITED = "--budget=1s", f"--budget={SMALLEST_BUDGET_SECONDS}s"


def command(program: str, source: str, *args: str, patterns: tuple[str, ...]) -> str:
    argv = [str(Path(sys.executable).with_name(program)), *args]
    argv += [f"--bench={pattern}" for pattern in patterns]
    env = {**os.environ, "TORCHRL_SOURCE": source if source == "pypi" else str(planted_history())}
    done = subprocess.run(argv, cwd=ROOT, env=env, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def compare(source: str, base: str, head: str, patterns: tuple[str, ...], *options: str) -> Record:
    report = WORK / "report.json"
    report.unlink(missing_ok=True)
    args = ("compare", base, head, f"--json={report}", *options)
    command("torchrl-asv", source, *args, patterns=patterns)
    return {"benchmarks": json.loads(report.read_text())["benchmarks"]}


def continuous(head: str, patterns: tuple[str, ...]) -> Record:
    args = ("continuous", "base", head, "--no-only-changed")
    table = command("asv", "planted", *args, patterns=patterns)
    rows = re.findall(r"^\| ([ +-]) +\|.*\| +~?([\d.]+) +\| ([\w.]+)\(", table, re.MULTILINE)
    verdicts = {"+": "slower", "-": "faster", " ": "unknown" if ": unknown." in table else "same"}
    return {
        "benchmarks": [{"name": n, "ratio": float(r), "verdict": verdicts[m]} for m, r, n in rows]
    }


def store(release: str, patterns: tuple[str, ...]) -> Record:
    """Returns each time as `asv run` stores it, and the plain median of the same turns."""
    command("asv", "pypi", "run", f"{release}^!", patterns=patterns)
    commit = open_resolver("pypi").history.repository.resolve(release)
    (path,) = result_files(ROOT / "results" / "pypi", commit)
    times = {
        case: {
            "stored": time.level * time.ratio,
            "alone": statistics.median(turn for pair in time.pairs for turn in pair["head"]),
            "interval": [time.level * time.low, time.level * time.high],
        }
        for case, time in Notes.beside(path).paired.items()
        if any(re.search(pattern, case) for pattern in patterns)
    }
    return {"times": times}


def agreement() -> Record:
    """Returns each kind's stored ratio of 0.15.0 to 0.2.0, and the one that `compare` finds."""
    kinds = (suite.ONE_OF_EACH_KIND,)
    old, new = (store(release, kinds)["times"] for release in ("v0.2.0", "v0.15.0"))
    direct = compare("pypi", "v0.2.0", "v0.15.0", kinds, "--budget=150s")["benchmarks"]
    ratios = {case_name(b["name"], tuple(map(repr, b["params"]))): b["ratio"] for b in direct}
    return {"agreement": {c: [new[c]["stored"] / old[c]["stored"], r] for c, r in ratios.items()}}


def count() -> Record:
    resolver, counts = open_resolver("pypi"), {}
    cases = [case for b in discover(resolver.stack) for case in suite.cases_of(b)]
    for release in COUNTED_RELEASES:
        with resolver.stack.host(build(resolver, release).path) as host:
            for case in (case for case in cases if re.search(COUNTED, str(case))):
                args = {"case_id": case.id, "settings": "{}", "profile": "None", "cwd": "."}
                reply = host.run(resolver.stack.job("run"), 300, **args)
                counts[f"{release} {case}"] = reply["result"]
    return {"counts": counts}


PARTS: dict[str, tuple[int, Callable[[], Record]]] = {
    "stored": (10, partial(store, "v0.11.0", (SINGLE, PARALLEL, MULTISYNC))),
    "agreement": (2, agreement),
    "planted": (10, partial(continuous, "planted", (SINGLE,))),
    "identical": (22, partial(continuous, "identical", (SINGLE,))),
    "identical-workers": (8, partial(continuous, "identical", (PARALLEL,))),
    "doubled": (20, partial(compare, "planted", "base", "doubled", (SINGLE, PARALLEL), SMALLEST)),
    "limited": (2, partial(compare, "planted", "base", "doubled", (PARALLEL,), LIMITED)),
    "real-transformed": (2, partial(compare, "pypi", "v0.6.0", "v0.7.2", (TRANSFORMED,))),
    "budget": (
        2,
        partial(compare, "planted", "base", "identical", (), "--one-of-each", "--budget=30s"),
    ),
    "counts": (20, count),
}


@contextlib.contextmanager
def neighbour(seed: int) -> Iterator[None]:
    with (
        Host(env={**os.environ, "PYTHONPATH": str(ROOT)}) as host,
        host.start("experiments.load:load_in_bursts", seed=seed),
    ):
        yield


def summarize_times(runs: list[Record]) -> None:
    for case in runs[0].get("times", ()):
        times = [run["times"][case] for run in runs]
        stored, alone = (
            statistics.stdev(math.log(t[k]) for t in times) for k in ("stored", "alone")
        )
        centre = statistics.geometric_mean(time["stored"] for time in times)
        held = sum(time["interval"][0] <= centre <= time["interval"][1] for time in times)
        print(f"  {case}: scatters by {stored:.1%}, and alone by {alone:.1%}")
        print(f"    {held} of {len(times)} intervals hold the mean")


def summarize(part: str, runs: list[Record]) -> None:
    for loaded in (False, True):
        if chosen := [run for run in runs if run["loaded"] == loaded]:
            seconds = statistics.median(run["seconds"] for run in chosen)
            how = "loaded" if loaded else "quiet"
            longest = max(run["seconds"] for run in chosen)
            print(f"{part}, {how}: {len(chosen)} runs of {seconds:.0f} s, at most {longest:.0f}")
            by_name = defaultdict(list)
            for benchmark in (b for run in chosen for b in run.get("benchmarks", ())):
                by_name[benchmark["name"]].append(benchmark)
            for name, results in by_name.items():
                ratios = sorted(result["ratio"] for result in results if result["ratio"]) or [0]
                verdicts = dict(Counter(result["verdict"] for result in results))
                print(f"  {name}: {verdicts}, ratios {ratios[0]:.3f} to {ratios[-1]:.3f}")
                pairs = [math.log(r) for b in results for r in b.get("pair_ratios", ())]
                if len(pairs) > 1:
                    print(f"    {len(pairs)} pairs, which scatter by {statistics.stdev(pairs):.1%}")
            for case, (stored, direct) in chosen[0].get("agreement", {}).items():
                print(f"  {case}: stored {stored:.2f}, compare {direct:.2f}")
    if len(runs) > 1:
        summarize_times(runs)
    for key in runs[0].get("counts", ()) if runs else ():
        print(f"  {key}: {dict(Counter(run['counts'][key] for run in runs))}")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None,
    summary: Annotated[bool, typer.Option(help="Only show the runs made so far.")] = False,
) -> None:
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(
            f"No part is called {min(unknown)}. Choose from: {', '.join(PARTS)}"
        )
    if not summary:
        # Builds are warm before any run is timed.
        resolver = open_resolver(str(planted_history()))
        for tag in ("base", "identical", "planted", "doubled"):
            build(resolver, tag)
    records = read_records(RUNS)
    for part in parts or PARTS:
        total, run = PARTS[part]
        done = sum(record["part"] == part for record in records)
        for number in range(done, 0 if summary else total):
            print(f"{part}: run {number + 1} of {total}", file=sys.stderr, flush=True)
            loaded, start = number % 2 == 1, time.monotonic()
            with neighbour(number) if loaded else contextlib.nullcontext():
                result = run()
            seconds = time.monotonic() - start
            records.append({"part": part, "loaded": loaded, "seconds": seconds, **result})
            write_records(RUNS, records)
        summarize(part, [record for record in records if record["part"] == part])


if __name__ == "__main__":
    typer.run(main)
