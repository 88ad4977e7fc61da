"""Takes the measures that repeat exactly from both sides, and judges them."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from torchrl_asv.judge.verdict import Estimate, finding_of, measured_of
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.side import NotMeasuredError, Reply
from torchrl_asv.store.finding import Calls, Function, FunctionCalls, Measured
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import COUNTS

FUNCTIONS_SHOWN = 8
Counts = Iterable[Mapping[str, Any]]


def count_calls(pair: Pair, case: Case) -> Calls | None:
    """Returns a case's calls, if both sides can count them. Raises NotMeasuredError."""
    replies = _count(pair, case, "calls") if case.unit == "seconds" else None
    return replies and _compare_calls(case, *replies)


def count_others(pair: Pair, case: Case) -> dict[str, Measured]:
    """Returns the other counts that both sides can take, each with its verdict."""
    found = {}
    for measure in (measure for measure in COUNTS if measure.decides and case.in_process):
        # A failure of the case itself shows in its calls and its time.
        with contextlib.suppress(NotMeasuredError):
            if replies := _count(pair, case, measure.name):
                own = case.of_measure(measure.name)
                estimate = Estimate.between(replies[0]["value"], replies[1]["value"], measure.floor)
                found[measure.name] = measured_of(finding_of(own, own.threshold, estimate))
    return found


def _count(pair: Pair, case: Case, measure: str) -> tuple[Reply, Reply] | None:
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
