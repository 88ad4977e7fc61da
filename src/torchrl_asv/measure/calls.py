"""Which functions are called more or less often on the head than on the base."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from torchrl_asv.measure.outcome import CallChange, Function, FunctionChange
from torchrl_asv.suite import Case

FUNCTIONS_SHOWN = 8

Counts = Iterable[Mapping[str, Any]]


def compare_calls(case: Case, base: Counts, head: Counts) -> CallChange:
    before, after = _by_function(base), _by_function(head)
    changes = []
    for key in sorted(before.keys() | after.keys()):
        place = max(after[key] or before[key], key=lambda entry: entry["calls"])
        calls = _total(before[key]), _total(after[key])
        caller = Function(**place["caller"]) if place["caller"] else None
        changes.append(
            FunctionChange(place["function"], place["file"], place["line"], *calls, caller)
        )
    moved = [change for change in changes if abs(change.head - change.base) > 1e-9]
    # Python functions first: isinstance and len would top every list, and point nowhere.
    moved.sort(key=lambda change: (change.file is None, -abs(change.head - change.base)))
    # One new call into a library moves many of its functions. The first stands for them all.
    by_origin: dict[Function, FunctionChange] = {}
    for change in moved:
        by_origin.setdefault(change.caller or change, change)
    return CallChange(
        case,
        sum(change.base for change in changes),
        sum(change.head for change in changes),
        tuple(by_origin.values())[:FUNCTIONS_SHOWN],
    )


def _by_function(counts: Counts) -> defaultdict[tuple[str, str], list[Mapping[str, Any]]]:
    """Groups counts by package and qualified name, so that a moved function is no change."""
    functions = defaultdict(list)
    for entry in counts:
        functions[(entry["file"] or "").partition("/")[0], entry["function"]].append(entry)
    return functions


def _total(entries: Counts) -> float:
    return float(sum(entry["calls"] for entry in entries))
