"""Compares two builds: fresh pairs while an answer is open, then the calls behind each change."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import Stack
from torchrl_asv.measure.calls import compare_calls
from torchrl_asv.measure.outcome import CallChange, Comparison, Version
from torchrl_asv.measure.pair import NotMeasuredError, Pair
from torchrl_asv.measure.sampler import TURNS_SECONDS_A_CASE, Sample, Trial, run_pairs
from torchrl_asv.measure.statistics import MIN_PAIRS
from torchrl_asv.suite import Case

BUDGET_SECONDS_A_CASE = 75
MIN_BUDGET_SECONDS = 240
# A pair takes about four seconds to start. When few cases share that cost, longer turns are the
# cheaper way to precision, and when many do, more pairs are.
TURNS_SECONDS_SHARED = 2

# Called with the number of the pair, the case that is next, and how many cases are still open.
Progress = Callable[[int, Case, int], None]


@dataclass(frozen=True)
class Settings:
    # For one setup or one turn.
    timeout: float
    # In seconds. By default it grows with the number of cases.
    budget: float | None = None
    # By default each workload has its own.
    threshold: float | None = None


def compare(
    stack: Stack,
    base: Build,
    head: Build,
    cases: Sequence[Case],
    settings: Settings,
    progress: Progress = lambda *_: None,
) -> Comparison:
    start = time.monotonic()
    budget = settings.budget or max(MIN_BUDGET_SECONDS, BUDGET_SECONDS_A_CASE * len(cases))
    trials = [Trial(case, settings.threshold or case.threshold, len(cases)) for case in cases]

    @contextlib.contextmanager
    def open_pair(number: int, still_open: int) -> Iterator[Callable[[Case], Sample]]:
        def sample(case: Case) -> Sample:
            progress(number + 1, case, still_open)
            seconds = TURNS_SECONDS_A_CASE + TURNS_SECONDS_SHARED / still_open
            return Sample.of(case, pair.sample(case, seconds))

        with Pair(stack, base, head, number, settings.timeout) as pair:
            yield sample

    for pairs in run_pairs(trials, open_pair):
        # No interval exists before the first look, so those pairs run whatever the budget.
        if pairs >= MIN_PAIRS and time.monotonic() - start > budget:
            break

    # Pair 0 always hashes strings alike, so these counts repeat from run to run.
    with Pair(stack, base, head, 0, settings.timeout) as pair:
        outcomes = tuple(
            replace(outcome, calls=count_calls(pair, outcome.case))
            if outcome.has_changed
            else outcome
            for outcome in (trial.outcome() for trial in trials)
        )
    return Comparison(describe(base), describe(head), outcomes, time.monotonic() - start)


def count_calls(pair: Pair, case: Case) -> CallChange | None:
    if (counted := case.counted) is None:
        return None
    try:
        counts = pair.count(counted)
    except NotMeasuredError:
        return None
    if counts["base"] is None or counts["head"] is None:
        return None
    return compare_calls(counted, counts["base"], counts["head"])


def describe(build: Build) -> Version:
    torchrl, tensordict = build.spec.torchrl, build.spec.tensordict
    return Version(torchrl.label, torchrl.commit, torchrl.version, tensordict.version)
