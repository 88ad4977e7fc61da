"""How often `torchrl-asv compare` is right, beside `asv continuous` on the same cases.

    .venv/bin/python -m experiments.calibration [PART ...]

Each finished run is kept, so the command resumes where it stopped. Every other run has a neighbour
that loads the machine in bursts.
"""

import contextlib
import json
import math
import os
import random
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
from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.processes.host import Host
from torchrl_asv.store.records import Record, read_records, write_records

RUNS = WORK / "calibration.jsonl"
SINGLE = r"envs.Single.time_rollout\(.CartPole-v1., .cpu."
TRANSFORMED = r"envs.Transformed.time_rollout\(.CartPole"
PARALLEL = r"envs.Parallel.time_rollout\(.CartPole-v1., 2, .cpu."
COLLECTOR = r"collectors.Single.time_collect\(.CartPole-v1., .random., .cpu."
SEVERAL = (SINGLE, PARALLEL, COLLECTOR)
COUNTED = (
    r"(Transformed|MultiThreaded|collectors.Single).track_\w+_(calls|operators)"
    r"\(.CartPole-v1.(, 2|, .mlp.)?(, .cpu.)?\)"
)
COUNTED_RELEASES = ("v0.2.0", "v0.8.1", "main")
# So that 40 runs take under an hour. `replayed_false_alarms` covers the longer runs.
SHORT = "--budget=50s"
REPLAYS = 10_000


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
    args = ("continuous", "base", head, "--no-only-changed", "--factor=1.03")
    table = command("asv", "planted", *args, patterns=patterns)
    rows = re.findall(r"^\| ([ +-]) +\|.*\| +~?([\d.]+) +\| ([\w.]+)\(", table, re.MULTILINE)
    verdicts = {"+": "slower", "-": "faster", " ": "not flagged"}
    return {
        "benchmarks": [{"name": n, "ratio": float(r), "verdict": verdicts[m]} for m, r, n in rows]
    }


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
    "planted": (10, partial(compare, "planted", "base", "planted", (SINGLE, PARALLEL))),
    "identical": (40, partial(compare, "planted", "base", "identical", SEVERAL, SHORT)),
    "planted-continuous": (4, partial(continuous, "planted", (SINGLE, PARALLEL))),
    "identical-continuous": (4, partial(continuous, "identical", SEVERAL)),
    "real-transformed": (2, partial(compare, "pypi", "v0.6.0", "v0.7.2", (TRANSFORMED,))),
    "real-single": (2, partial(compare, "pypi", "v0.4.0", "v0.14.1", (SINGLE,))),
    "counts": (20, count),
    "one-benchmark": (2, partial(compare, "planted", "base", "identical", (SINGLE,))),
    "one-of-each": (1, partial(compare, "planted", "base", "identical", (), "--one-of-each")),
}


@contextlib.contextmanager
def neighbour(seed: int) -> Iterator[None]:
    with (
        Host(env={**os.environ, "PYTHONPATH": str(ROOT)}) as host,
        host.start("experiments.load:load_in_bursts", seed=seed),
    ):
        yield


def replayed_false_alarms(runs: list[Record]) -> int:
    """Judge runs with no budget, whose pairs are drawn from those measured on identical code."""
    rng, alarms = random.Random(0), 0
    benchmarks = [benchmark for run in runs for benchmark in run["benchmarks"]]
    thresholds = {benchmark["name"]: benchmark["threshold"] for benchmark in benchmarks}
    pools: dict[str, list[float]] = defaultdict(list)
    for benchmark in benchmarks:
        pools[benchmark["name"]] += map(math.log, benchmark["pair_ratios"])

    def draw(case: suite.Case) -> Sample:
        return Sample(rng.choice(pools[case.name]), 1, 1)

    for _ in range(REPLAYS):
        trials = [Trial(suite.Case(name, (), 0), thresholds[name], len(pools)) for name in pools]
        list(run_pairs(trials, lambda *_: contextlib.nullcontext(draw)))
        alarms += any(trial.outcome().has_changed for trial in trials)
    return alarms


def summarize(part: str, runs: list[Record]) -> None:
    for loaded in (False, True):
        if chosen := [run for run in runs if run["loaded"] == loaded]:
            seconds = statistics.median(run["seconds"] for run in chosen)
            print(
                f"{part}, {'loaded' if loaded else 'quiet'}: {len(chosen)} runs of {seconds:.0f} s"
            )
            by_name = defaultdict(list)
            for benchmark in (b for run in chosen for b in run.get("benchmarks", ())):
                by_name[benchmark["name"]].append(benchmark)
            for name, results in by_name.items():
                ratios = sorted(result["ratio"] for result in results if result["ratio"]) or [0]
                verdicts = dict(Counter(result["verdict"] for result in results))
                print(f"  {name}: {verdicts}, ratios {ratios[0]:.3f} to {ratios[-1]:.3f}")
                if pairs := [math.log(r) for b in results for r in b.get("pair_ratios", ())]:
                    print(f"    {len(pairs)} pairs, which scatter by {statistics.stdev(pairs):.1%}")
            if part == "identical":
                print(f"  replayed: {replayed_false_alarms(chosen)} false alarms in {REPLAYS} runs")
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
        for tag in ("base", "identical", "planted"):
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
