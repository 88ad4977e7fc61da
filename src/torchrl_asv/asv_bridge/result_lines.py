"""What `asv run` prints for a benchmark: its selected cases, and each skip and failure by name."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from asv import runner, util
from asv.results import get_err

from torchrl_asv.asv_bridge.environment import Installation
from torchrl_asv.suite import Case, cases_of

# Beyond this, the cases that share a reason are only counted.
MOST_NAMED = 4


def result_lines(
    results: Any,
    benchmark: Any,
    selected: Collection[int] | None,
    installation: Installation | None,
) -> tuple[str, str | None]:
    """Returns what to print beside a benchmark's name, and below it."""
    name, grid = benchmark["name"], benchmark["params"]
    values, stats = results.get_result_value(name, grid), results.get_result_stats(name, grid)
    cases = [case for case in cases_of(benchmark) if not selected or case.index in selected]
    own = installation or Installation("")
    numbers: dict[Case, str] = {}
    by_reason: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases:
        value, spread = values[case.index], stats[case.index]
        if value is None:
            by_reason["failed", own.failed.get(case.id, "it gave no number")].append(case)
        elif value != value:
            by_reason["skipped", own.skipped.get(case.id, "it gave no number")].append(case)
        else:
            error = get_err(value, spread) if spread else None
            numbers[case] = util.human_value(value, benchmark["unit"], err=error)
            if case.id in own.unpaired:
                by_reason["timed alone", own.unpaired[case.id]].append(case)

    width = max(map(len, map(_params, numbers)), default=0)
    lines = [f"{_params(case):{width}}  {text}" for case, text in numbers.items() if grid]
    for (outcome, reason), some in by_reason.items():
        names = "; ".join(map(_params, some)) if grid and len(some) <= MOST_NAMED else ""
        lines.append(f"{len(some)} {outcome}: {reason}" + f" ({names})" * bool(names))
    if kept := sum(case.id in own.kept for case in cases):
        lines.append(f"{kept} of these had a number already, which is kept.")

    if failed := sum(values[case.index] is None for case in cases):
        if grid and results.stderr.get(name):
            lines.append(results.stderr[name])
        status = "failed" if failed == len(cases) else f"{failed}/{len(cases)} failed"
    else:
        status = "skipped" if not numbers else "ok" if grid else numbers[cases[0]]
    return status, "\n".join(lines) or None


def _params(case: Case) -> str:
    return ", ".join(case.params)


@contextlib.contextmanager
def watching(on_result: Callable[[str, str], None]) -> Iterator[None]:
    """Reports the commit and the name of each benchmark that asv has finished."""
    stock = runner.log_benchmark_result

    def log_benchmark_result(results: Any, benchmark: Any, show_stderr: bool = False) -> None:
        stock(results, benchmark, show_stderr)
        on_result(results.commit_hash, benchmark["name"])

    runner.log_benchmark_result = log_benchmark_result
    try:
        yield
    finally:
        runner.log_benchmark_result = stock
