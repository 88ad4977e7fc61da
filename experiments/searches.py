"""What blame, backfill and the rule for change find in histories with planted changes."""

import json
import math
import random
import re
import shutil
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from asv.step_detect import detect_steps

from experiments.common import (
    ROOT,
    SINGLE,
    build,
    kept,
    load,
    open_resolver,
    report,
    results_of,
    run,
    scratch,
)
from experiments.long_history import PLANTED, long_history
from experiments.planted import history_of, waiting
from experiments.simulated_backfill import line_of, rising_at, simulate
from experiments.two_histories import two_histories
from torchrl_asv.judge.change_points import SIGNIFICANCE, plateaus_of
from torchrl_asv.store.identity import FROM_GIT
from torchrl_asv.store.records import Record
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.ownership import folder_name

COMMITS = 200
# By commit: how much longer a rollout takes from there on.
WAITS = {41: 1.1, 97: 1.25, 133: 0.8, 171: 1.12}
# Of the simulated series: how many, their change, and the least that the rule looks for.
SERIES, SIZE, LEAST = 200, math.log(1.1), math.log(1.05)


def _unmeasured_history() -> Path:
    """Returns the long history, with no stored counts to guide a search."""
    history = kept("long", partial(long_history, commits=COMMITS))
    shutil.rmtree(results_of(history), ignore_errors=True)
    return history


def _blame(good: str, bad: str) -> Record:
    return report(_unmeasured_history(), "blame", good, bad, "-b", SINGLE)


def blame() -> None:
    found = _blame("first", "last")
    named = [step["label"] for step in found["steps"]]
    print(f"Named {named} in {found['seconds']:.0f} s.")
    print(f"Exactly the planted: {named == list(PLANTED)}")


def blame_nothing() -> None:
    reports = [_blame(f"adds-calls~{46 - n}", f"adds-calls~{1 + n}") for n in range(10)]
    print(f"Nobody named in {sum(not found['steps'] for found in reports)} of {len(reports)} runs")


def blame_tensordict() -> None:
    with scratch() as folder:
        torchrl, tensordict = two_histories(folder, build(open_resolver()), COMMITS, 20)
        args = ("blame", "first", "last", "-b", SINGLE)
        steps = report(torchrl, *args, TENSORDICT_SOURCE=str(tensordict))["steps"]
        named = [(s["project"], (s.get("tensordict_step") or {}).get("commit")) for s in steps]
        planted = Repository(tensordict).resolve("planted")
        print(f"Exactly the planted commit: {named == [('tensordict', planted)]}")
        shutil.rmtree(ROOT / "results" / folder_name(results_of(torchrl).name, FROM_GIT))


def _backfill(history: Path, *options: str) -> tuple[int, list[str]]:
    """Returns how many builds it measured, and the commits at which it found calls to differ."""
    text = run(history, "torchrl-asv", "backfill", "first..last", "-b", SINGLE, *options)
    print(text, flush=True)
    steps = re.findall(r"^\S+\.\.(\S+) differs\n(?:  .*\n)*?  .*_calls", text, re.MULTILINE)
    return int(re.findall(r"Measured (\d+)", text)[0]), steps


def backfill() -> None:
    measured, steps = _backfill(history := _unmeasured_history())
    print(f"One run measured {measured} of {COMMITS} commits, and found {steps}")
    with scratch() as folder:
        shutil.rmtree(results_of(history))
        _backfill(history, "--shard", "1/2")
        first = results_of(history).rename(folder / "first")
        _backfill(history, "--shard", "2/2")
        run(history, "torchrl-asv", "merge", first)
    measured, steps = _backfill(history)
    print(f"Two shards, merged, hold {steps}. One more run had {measured} builds to add.")


def backfill_plan() -> None:
    rng = random.Random(0)
    print("commits  steps  found  measured  per step x log2(commits)  seconds")
    for commits, count in ((300, 10), (3000, 10), (30_000, 10), (30_000, 30), (30_000, 100)):
        steps, start = rng.sample(range(1, commits), count), time.perf_counter()
        series = simulate(line_of(commits), rising_at(steps))
        seconds, measured = time.perf_counter() - start, len(series.values)
        found = sum(
            gap.end in steps and gap.end - gap.start == 1 for gap in series.differing_gaps()
        )
        share = measured / (count * math.log2(commits))
        print(f"{commits:7}  {count:5}  {found:5}  {measured:8}  {share:24.2f}  {seconds:7.2f}")


def _asv_alone(logs: list[float], errors: list[float]) -> list[tuple[int, int]]:
    """Returns the points between which each change lies."""
    levels = detect_steps([math.exp(x) for x in logs], [1 / error for error in errors])
    return [(level[0] - 1, level[0]) for level in levels[1:]]


def _our_rule(logs: list[float], errors: list[float]) -> list[tuple[int, int]]:
    plateaus = plateaus_of(dict(enumerate(logs)), errors, LEAST, SIGNIFICANCE)
    return [(old.last, new.first) for old, new in pairwise(plateaus)]


def detection() -> None:
    print(f"{SERIES} series, each with one change of 10%: found / wrong entries")
    for points, last_only in ((4, False), (25, False), (25, True), (200, False)):
        print(f"{points} points{', the change at the last' if last_only else ''}")
        for name, detect in (("asv alone", _asv_alone), ("our rule", _our_rule)):
            rng, found, wrong, start = random.Random(0), 0, 0, time.perf_counter()
            for _ in range(SERIES):
                at = points - 1 if last_only else rng.randrange(1, points)
                # As measured: most times are within 1.5%, and one in five was disturbed.
                errors = [0.04 if rng.random() < 0.2 else 0.015 for _ in range(points)]
                logs = [rng.gauss(SIZE * (i >= at), error) for i, error in enumerate(errors)]
                hits = [before < at <= after for before, after in detect(logs, errors)]
                found, wrong = found + any(hits), wrong + hits.count(False)
            print(f"  {name:14} {found:4} / {wrong:<4} {time.perf_counter() - start:5.1f} s")


def regression_list() -> None:
    def code(number: int) -> str:
        share = math.prod(factor for at, factor in WAITS.items() if number >= at) - 1
        return f"{waiting(share, share)}# {number}\n"

    history = history_of("levels", {f"c{number}": code(number) for number in range(COMMITS)})
    shutil.rmtree(results_of(history), ignore_errors=True)
    with load():
        print(run(history, "torchrl-asv", "backfill", "main", "-b", SINGLE))
    run(history, "asv", "publish")

    site, label = ROOT / "html" / results_of(history).name, Repository(history).label
    commits = json.loads((site / "index.json").read_text())["revision_to_hash"]
    print(f"Planted: {WAITS}")
    for name, *_, jumps in json.loads((site / "regressions.json").read_text())["regressions"]:
        for before, at, old, new in jumps:
            start = "" if before is None else f"{label(commits[str(before)])}.."
            print(f"Listed: {start}{label(commits[str(at)])}, {new / old:.2f}, {name}")
