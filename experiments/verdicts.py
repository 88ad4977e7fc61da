"""How often `compare` is right on changes whose truth is known, on a quiet and a loaded machine."""

import contextlib
import math
import random
import re
import statistics
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from experiments.common import ROOT, SINGLE, load, report, scratch
from experiments.planted import planted_history
from torchrl_asv import suite
from torchrl_asv.commands.common import list_suite
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.measure.settings import BUDGET_SECONDS_A_CASE
from torchrl_asv.report import wording
from torchrl_asv.store.records import Record

TRANSFORMED = r"envs.Transformed.time_rollout\(.CartPole"
PARALLEL = r"envs.Parallel.time_rollout\(.CartPole-v1., 2, .cpu."
LONG_SPIN = 1e-4
# tensordict 0.6.0 leaves each of these tensors in a reference cycle, and 0.6.2 does not.
IN_CYCLES = """import torch
from tensordict import TensorDict

def setup():
    return 1000

def run(size):
    TensorDict({"x": torch.ones(size, size)}, [size]).sum(dim=0)
"""


class Change(NamedTuple):
    head: str
    cases: tuple[str, ...]
    base: str = "base"
    is_loaded: bool = False
    # How much longer a plant of free size makes the case take.
    share: float = 0


CHANGES = {
    "stall": Change("stall", (TRANSFORMED,)),
    "first-use": Change("first-use", (TRANSFORMED,)),
    "leak": Change("leak", (TRANSFORMED,)),
    "cycles": Change("0.6.0", (), base="0.6.2"),
    "worker-stall": Change("worker-stall", (PARALLEL,)),
    "garbage": Change("garbage", (TRANSFORMED,), base="no-garbage"),
    "single-loaded": Change("spin", (SINGLE,), is_loaded=True, share=0.03),
    "worker-loaded": Change("worker-spin", (PARALLEL,), "no-worker-spin", True, 0.08),
    "single-quiet": Change("spin", (SINGLE,), share=0.025),
    "worker-quiet": Change("worker-spin", (PARALLEL,), "no-worker-spin", share=0.06),
    "comment-loaded": Change("identical", (SINGLE,), is_loaded=True),
    "worker-comment-loaded": Change("identical", (PARALLEL,), is_loaded=True),
}


def _compare(change: Change, size: float = 0) -> Record:
    if change.cases:
        options = [f"--bench={pattern}" for pattern in change.cases]
        sides = change.base, change.head
        return report(planted_history(), "compare", *sides, *options, TEST_SIZE=str(size))
    with scratch() as folder:
        (script := Path(folder, "in_cycles.py")).write_text(IN_CYCLES)
        sides = f"--base-tensordict={change.base}", f"--head-tensordict={change.head}"
        return report("pypi", "compare", "v0.6.0", "v0.6.0", *sides, f"--script={script}")


def _size(change: Change) -> float:
    if change.head != "worker-spin":
        return change.share
    # What a worker's spin costs the whole env depends on the cores, so a long one is measured.
    ratio = statistics.fmean(_compare(change, LONG_SPIN)["benchmarks"][0]["ratio"] for _ in "abc")
    print(f"  a spin of {LONG_SPIN * 1e6:.0f} µs gives {ratio:.3f}")
    return float(LONG_SPIN * change.share / (ratio - 1))


def verdicts(
    names: Annotated[list[str], typer.Argument(help=", ".join(CHANGES))], runs: int = 10
) -> None:
    planted_history()
    for name in names:
        change, results = CHANGES[name], []
        size = _size(change)
        with load() if change.is_loaded else contextlib.nullcontext():
            for _ in range(runs):
                results.append(result := Comparison.model_validate(_compare(change, size)))
                for found in result.benchmarks:
                    first = found.profile and found.profile.functions[:1]
                    said = wording.verdict(found), *wording.figures(found), found.why or ""
                    print(" ", found.case, *said, *(f.function for f in first or ()), flush=True)
        pairs = [r for result in results for f in result.benchmarks for r in f.pair_ratios]
        mean, scatter = statistics.geometric_mean(pairs), statistics.stdev(map(math.log, pairs))
        print(f"  {len(pairs)} pairs have a mean of {mean:.3f}, and scatter by {scatter:.1%}")
        statuses = dict(sorted(Counter(result.exit_status for result in results).items()))
        words = Counter(wording.verdict(f) for result in results for f in result.benchmarks)
        seconds = statistics.median(result.seconds for result in results)
        print(
            f"{name}: exit statuses {statuses}, {dict(words)}, median {seconds:.0f} s", flush=True
        )


def core(
    workers: Annotated[bool, typer.Option(help="The cases with workers, or the others.")] = False,
    first: int = 0,
    at_once: int = 20,
    seconds_a_case: int = BUDGET_SECONDS_A_CASE,
) -> None:
    """Takes the cases in a seeded random order, so that a part of them is a fair sample."""
    every = suite.select(suite.comparable_cases(list_suite(ROOT / "benchmarks")), [])
    cases = [case for case in every if case.unit == "seconds" and not case.is_on_gpu]
    cases = [case for case in cases if case.in_process != workers]
    random.Random(0).shuffle(cases)
    verdicts = Counter[str]()
    for start in range(first, len(cases), at_once):
        own = cases[start : start + at_once]
        options = [f"--bench=^{re.escape(str(case))}$" for case in own]
        options += ["--no-profile", f"--budget={seconds_a_case * len(own)}s"]
        found = report(planted_history(), "compare", "base", "identical", *options)
        for each in Comparison.model_validate(found).benchmarks:
            verdicts[each.verdict] += 1
            if each.verdict != "skipped":
                pairs = (f"{ratio - 1:+.1%}" for ratio in each.pair_ratios)
                print(" ", each.case, wording.verdict(each), *pairs, each.why or "")
        seconds = f"the last in {found['seconds']:.0f} s"
        print(f"{start + len(own)} of {len(cases)}, {seconds}: {dict(verdicts)}", flush=True)
