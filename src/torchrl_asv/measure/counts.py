"""Takes the measures that repeat exactly from both sides, and judges them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from torchrl_asv.build import gpu
from torchrl_asv.judge.verdict import Estimate, finding_of, measured_of
from torchrl_asv.measure.lanes import BYTES_A_LANE
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.side import NotMeasuredError, Reply, unless_skipped
from torchrl_asv.measure.turns import Phases
from torchrl_asv.store.finding import Calls, Function, FunctionCalls, Measured
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import COUNTS

FUNCTIONS_SHOWN = 8
# Counting takes several times as long as the run itself, which a longer script is spared.
LONGEST_COUNTED_SECONDS = 4
Counts = Iterable[Mapping[str, Any]]
Replies = tuple[Reply, Reply]


@dataclass
class Counted:
    """A case as its first processes have shown it to be, and its counts."""

    case: Case
    calls: Calls | None = None
    measures: dict[str, Measured] = field(default_factory=dict)
    # For a script: the phases of its first runs.
    work: Phases = field(default_factory=dict)


def count(pair: Pair, case: Case, calls_only: bool = False, is_wanted: bool = False) -> Counted:
    """Returns all counts, with those of a long script if `is_wanted`. Raises NotMeasuredError."""
    found, can_count, has_operators = Counted(case), case.unit == "seconds", False
    may_use_a_gpu = case.is_on_gpu or bool(case.own and gpu.model())
    if case.is_script:
        runs = _first_runs(pair, found)
        is_quick = is_wanted or all(run["seconds"] < LONGEST_COUNTED_SECONDS for run in runs)
        can_count = is_quick and not any(run["workers"] for run in runs)
        may_use_a_gpu = is_quick and any(run["gpu"] for run in runs)
    if can_count and (replies := _count(pair, found.case, "calls")):
        found.calls = _compare_calls(case, *replies)
        # Compiled code would be compiled once more, only to show that it has none.
        has_operators = case.in_process and not any(reply["is_compiled"] for reply in replies)
    elif can_count and case.may_have_workers:
        found.case = found.case.with_workers()
    for measure in () if calls_only else (measure for measure in COUNTS if measure.decides):
        if may_use_a_gpu if measure.on_gpu else has_operators:
            found.measures |= _judge_count(pair, found.case, measure.name)
    return found


def _first_runs(pair: Pair, found: Counted) -> list[Reply]:
    """Runs a script on one side after the other, notes what it is like, and sees what it keeps."""
    case = found.case
    replies = pair.ask(replace(case, runs_alone=True), {"do": "time"})
    runs = [unless_skipped(side, run) for side, run in replies.items()]
    found.work = {side: run["phases"] for side, run in replies.items()}
    if any(run["workers"] for run in runs):
        case = case.with_workers()
        # Threads that do less than the threshold, as a buffer's prefetching does, need no core of
        # their own. Any other two runs might want one port, or more than one GPU holds.
        is_slight = all(run["workers_share"] < case.threshold for run in runs)
        case = replace(case, in_process=is_slight, runs_alone=case.runs_alone or not is_slight)
    found.case = case = replace(case, is_large=sum(run["peak"] for run in runs) > BYTES_A_LANE)
    kept = pair.ask(
        case, {"do": "kept", "events": {s: run["events"] for s, run in replies.items()}}
    )
    for name in {"kept", "kept_tensors"} & kept["base"].keys() & kept["head"].keys():
        found.measures[name] = _judge(case, name, kept["base"][name], kept["head"][name])
    return runs


def _judge_count(pair: Pair, case: Case, name: str) -> dict[str, Measured]:
    # A failure of the case itself shows in its calls and its time.
    with contextlib.suppress(NotMeasuredError):
        if replies := _count(pair, case, name):
            found = _judge(case, name, *replies)
            # One number a side is evidence only if it repeats.
            if found.verdict != "same" and (again := _count(pair, case, name)):
                is_exact = _judge(case, name, *again).verdict == found.verdict
                return {name: found} if is_exact else {}
            return {name: found}
    return {}


def _judge(case: Case, name: str, base: Reply, head: Reply) -> Measured:
    own = case.of_measure(name)
    estimate = Estimate.between(base["value"], head["value"], own.noise_floor)
    more, less = (head, base) if estimate.ratio > 1 else (base, head)
    gains = {f: n - less["by_function"].get(f, 0) for f, n in more.get("by_function", {}).items()}
    cause = max(gains, key=gains.__getitem__, default=more.get("cause"))
    return measured_of(finding_of(own, own.threshold, estimate, cause=cause))


def _count(pair: Pair, case: Case, measure: str) -> Replies | None:
    # Each in processes of its own, so that every count is of the same burst.
    replies = pair.ask(case, {"do": measure})
    both = replies["base"], replies["head"]
    return both if all("value" in reply for reply in both) else None


def _compare_calls(case: Case, base: Reply, head: Reply) -> Calls:
    before, after = _by_function(base["functions"]), _by_function(head["functions"])
    changes = []
    for key in sorted(before.keys() | after.keys()):
        place = max(after[key] or before[key], key=lambda entry: entry["calls"])
        calls = _total(before[key]), _total(after[key])
        caller = Function(**place["caller"]) if place["caller"] else None
        changes.append(
            FunctionCalls(place["function"], place["file"], place["line"], *calls, caller)
        )
    moved = [change for change in changes if abs(change.head - change.base) > 1e-9]
    # Python functions first: isinstance and len would top every list, and point nowhere.
    moved.sort(key=lambda change: (change.file is None, -abs(change.head - change.base)))
    # One new call into a library moves many of its functions. The first stands for them all.
    by_origin: dict[Function, FunctionCalls] = {}
    for change in moved:
        by_origin.setdefault(change.caller or change, change)
    return Calls(
        name=case.name,
        params=case.values,
        base=base["value"],
        head=head["value"],
        functions=list(by_origin.values())[:FUNCTIONS_SHOWN],
    )


def _by_function(counts: Counts) -> defaultdict[tuple[str, str], list[Mapping[str, Any]]]:
    """Groups counts by package and qualified name, so that a moved function is no change."""
    functions = defaultdict(list)
    for entry in counts:
        functions[(entry["file"] or "").partition("/")[0], entry["function"]].append(entry)
    return functions


def _total(entries: Counts) -> float:
    return float(sum(entry["calls"] for entry in entries))
