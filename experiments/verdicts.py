"""How often `compare` is right on changes whose truth is known, on a quiet and a loaded machine."""

import contextlib
import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from experiments.common import SINGLE, load, report, scratch
from experiments.planted import planted_history
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report import wording
from torchrl_asv.store.records import Record

TRANSFORMED = r"envs.Transformed.time_rollout\(.CartPole"
PARALLEL = r"envs.Parallel.time_rollout\(.CartPole-v1., 2, .cpu."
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
    "worker-loaded": Change("worker-spin", (PARALLEL,), is_loaded=True, share=0.08),
    "single-quiet": Change("spin", (SINGLE,), share=0.025),
    "worker-quiet": Change("worker-spin", (PARALLEL,), share=0.06),
    "comment-loaded": Change("identical", (SINGLE, PARALLEL), is_loaded=True),
    "core": Change("identical", ("@core",)),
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
    # A worker can't see how long a step of the whole env takes. One gives two frames.
    (found,) = _compare(change._replace(head="identical"))["benchmarks"]
    print("  with no change:", found["verdict"], found["ratio"], f"{found['pairs']} pairs")
    return float(change.share * 2 * found["base_value"])


def verdicts(
    names: Annotated[list[str], typer.Argument(help=", ".join(CHANGES))], runs: int = 10
) -> None:
    planted_history()
    for name in names:
        change, results = CHANGES[name], []
        with load() if change.is_loaded else contextlib.nullcontext():
            size = _size(change)
            for _ in range(runs):
                results.append(result := Comparison.model_validate(_compare(change, size)))
                for found in result.benchmarks:
                    first = found.profile and found.profile.functions[:1]
                    said = wording.verdict(found), *wording.figures(found), found.why or ""
                    print(" ", found.case, *said, *(f.function for f in first or ()), flush=True)
        pairs = [r for result in results for f in result.benchmarks for r in f.pair_ratios]
        print(f"  {len(pairs)} pairs scatter by {statistics.stdev(map(math.log, pairs)):.1%}")
        statuses = dict(sorted(Counter(result.exit_status for result in results).items()))
        words = Counter(wording.verdict(f) for result in results for f in result.benchmarks)
        seconds = statistics.median(result.seconds for result in results)
        print(
            f"{name}: exit statuses {statuses}, {dict(words)}, median {seconds:.0f} s", flush=True
        )
