"""How steady stored times and counts are, and whether `compare` keeps to its budget.

Each finished run is kept, so a part resumes where it stopped. Every other run is loaded.
"""

import contextlib
import math
import re
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from experiments.common import (
    SINGLE,
    WORK,
    build,
    load,
    open_resolver,
    report,
    results_of,
    run,
)
from experiments.planted import planted_history
from experiments.verdicts import PARALLEL, TRANSFORMED
from torchrl_asv import suite
from torchrl_asv.build.stack import discover
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import Record, read_records, write_records
from torchrl_asv.store.runs import case_name, result_files

RUNS = WORK / "calibration.jsonl"
MULTISYNC = r"collectors.MultiSync.time_collect\(.CartPole-v1., 2, .random., .cpu."
COUNTED = (
    r"(Transformed|MultiThreaded|collectors.Single).track_\w+_(calls|operators)"
    r"\(.CartPole-v1.(, 2|, .mlp.)?(, .cpu.)?\)"
)
COUNTED_RELEASES = ("v0.2.0", "v0.8.1", "main")


def _compare(source: str | Path, *args: str) -> Record:
    return {"benchmarks": report(source, "compare", *args)["benchmarks"]}


def _store(release: str, *patterns: str) -> Record:
    """Returns each time as `asv run` stores it, and the plain mean of the same turns."""
    run("pypi", "asv", "run", f"{release}^!", *(f"--bench={pattern}" for pattern in patterns))
    commit = open_resolver().history.repository.resolve(release)
    (path,) = result_files(results_of("pypi"), commit)
    times = {
        case: {
            "stored": time.level * time.ratio,
            "alone": statistics.fmean(turn for pair in time.pairs for turn in pair["head"]),
            "interval": [time.level * time.low, time.level * time.high],
        }
        for case, time in Notes.beside(path).paired.items()
        if any(re.search(pattern, case) for pattern in patterns)
    }
    return {"times": times}


def stored() -> Record:
    return _store("v0.11.0", SINGLE, PARALLEL, MULTISYNC)


def agreement() -> Record:
    """Returns each kind's stored ratio of 0.15.0 to 0.2.0, and the one that `compare` finds."""
    kinds = suite.ONE_OF_EACH_KIND
    old, new = (_store(release, kinds)["times"] for release in ("v0.2.0", "v0.15.0"))
    direct = _compare("pypi", "v0.2.0", "v0.15.0", "-b", kinds, "--budget=150s")["benchmarks"]
    ratios = {case_name(b["name"], tuple(map(repr, b["params"]))): b["ratio"] for b in direct}
    return {"agreement": {c: [new[c]["stored"] / old[c]["stored"], r] for c, r in ratios.items()}}


def budget() -> Record:
    return _compare(planted_history(), "base", "identical", "--one-of-each", "--budget=30s")


def transformed() -> Record:
    return _compare("pypi", "v0.6.0", "v0.7.2", "-b", TRANSFORMED)


def counts() -> Record:
    resolver, found = open_resolver(), {}
    cases = [c for c in suite.all_cases(discover(resolver.stack)) if re.search(COUNTED, str(c))]
    with contextlib.closing(Hosts(resolver.stack)) as hosts:
        for release in COUNTED_RELEASES:
            alone = Pair(hosts, {"head": build(resolver, release)}, timeout=300)
            for case in cases:
                found[f"{release} {case}"] = alone.ask(case, {"do": case.series})["head"]["value"]
    return {"counts": found}


def _summarize_times(runs: list[Record]) -> None:
    for case in runs[0].get("times", ()):
        times = [one["times"][case] for one in runs]
        stored, alone = (
            statistics.stdev(math.log(t[k]) for t in times) for k in ("stored", "alone")
        )
        centre = statistics.geometric_mean(time["stored"] for time in times)
        held = sum(time["interval"][0] <= centre <= time["interval"][1] for time in times)
        print(f"  {case}: scatters by {stored:.1%}, and alone by {alone:.1%}")
        print(f"    {held} of {len(times)} intervals hold the mean")


def _summarize(part: str, runs: list[Record]) -> None:
    for loaded in (False, True):
        if chosen := [one for one in runs if one["loaded"] == loaded]:
            seconds = statistics.median(one["seconds"] for one in chosen)
            how = "loaded" if loaded else "quiet"
            longest = max(one["seconds"] for one in chosen)
            print(f"{part}, {how}: {len(chosen)} runs of {seconds:.0f} s, at most {longest:.0f}")
            by_name = defaultdict(list)
            for benchmark in (b for one in chosen for b in one.get("benchmarks", ())):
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
        _summarize_times(runs)
    for key in runs[0].get("counts", ()) if runs else ():
        print(f"  {key}: {dict(Counter(one['counts'][key] for one in runs))}")


def repeated(total: int, measure: Callable[[], Record]) -> Callable[[bool], None]:
    """Returns a part that makes this many runs, and sums them up."""
    name = measure.__name__.replace("_", "-")

    def part(
        summary: Annotated[bool, typer.Option(help="Only show the runs made so far.")] = False,
    ) -> None:
        if not summary:
            # Builds are warm before any run is timed.
            resolver = open_resolver(planted_history())
            for tag in ("base", "identical"):
                build(resolver, tag)
        records = read_records(RUNS)
        done = sum(record["part"] == name for record in records)
        for number in range(done, 0 if summary else total):
            print(f"{name}: run {number + 1} of {total}", file=sys.stderr, flush=True)
            loaded, start = number % 2 == 1, time.monotonic()
            with load() if loaded else contextlib.nullcontext():
                result = measure()
            seconds = time.monotonic() - start
            records.append({"part": name, "loaded": loaded, "seconds": seconds, **result})
            write_records(RUNS, records)
        _summarize(name, [record for record in records if record["part"] == name])

    return part
