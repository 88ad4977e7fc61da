"""What `asv run` prints for a benchmark: its selected cases, and each skip and failure by name."""

from collections import defaultdict
from typing import Any

from asv import util
from asv.results import get_err

from torchrl_asv.asv_bridge.environment import Measuring

# Beyond this, the cases that share a reason are only counted.
MOST_NAMED = 4


def result_lines(results: Any, benchmark: Any) -> tuple[str, str | None]:
    """Returns what to print beside a benchmark's name, and below it."""
    name, grid = benchmark["name"], benchmark["params"]
    values, stats = results.get_result_value(name, grid), results.get_result_stats(name, grid)
    attempts = {c: a for c, a in Measuring.latest.installation.attempts.items() if c.name == name}
    numbers: dict[str, str] = {}
    by_reason: dict[tuple[str, str], list[str]] = defaultdict(list)
    for case, attempt in attempts.items():
        params, value, spread = ", ".join(case.params), values[case.index], stats[case.index]
        if absence := attempt.absence_of(value):
            by_reason[absence.kind, absence.reason].append(params)
            continue
        error = get_err(value, spread) if spread else None
        # asv would print every digit of a unit that it does not know.
        value = float(f"{value:.6g}") if isinstance(value, float) else value
        numbers[params] = util.human_value(value, benchmark["unit"], err=error)
        if attempt.unpaired:
            by_reason["timed alone", attempt.unpaired.reason].append(params)
    width = max(map(len, numbers), default=0)
    lines = [f"{params:{width}}  {text}" for params, text in numbers.items() if grid]
    for (outcome, reason), some in by_reason.items():
        names = "; ".join(some) if grid and len(some) <= MOST_NAMED else ""
        lines.append(f"{len(some)} {outcome}: {reason}" + f" ({names})" * bool(names))
    if kept := sum(attempt.is_kept for attempt in attempts.values()):
        lines.append(f"{kept} of these had a number already, which is kept.")
    if failed := sum(len(some) for (outcome, _), some in by_reason.items() if outcome == "failed"):
        if grid and results.stderr.get(name):
            lines.append(results.stderr[name])
        status = "failed" if failed == len(attempts) else f"{failed}/{len(attempts)} failed"
    else:
        status = "skipped" if not numbers else "ok" if grid else numbers[""]
    return status, "\n".join(lines) or None
