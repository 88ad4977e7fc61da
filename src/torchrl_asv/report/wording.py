"""The sentences that the terminal and Markdown reports share. They are plain text."""

import math
from collections import Counter

from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.statistics import ERROR_RATE
from torchrl_asv.store.finding import Finding, FunctionCalls
from torchrl_asv_runtime.measures import MEASURES

# In place of a version, for the tensordict of 2022.
INSIDE = "inside torchrl"
COLUMNS = (
    "Verdict",
    "Benchmark",
    "Head / base",
    "Interval",
    "Base",
    "Head",
    "Pairs",
    "Work",
    "Calls",
)
METHOD = (
    "Times are total seconds per unit of work, less the waits for a core. 'same' means within the "
    "benchmark's threshold, and 'unknown' that the noise was too high to tell within the budget. "
    f"A run raises a false alarm with a chance of {ERROR_RATE:.0%}. Work is the most that one "
    "process did: a rarer stall can't be ruled out."
)
_ORDER = ("slower", "failed", "faster", "unknown", "same", "not timed", "skipped")
_SCALES: dict[str, list[tuple[float, str]]] = {
    "seconds": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")],
}


def imports(comparison: Comparison) -> str | None:
    """Returns how often a script ran, and what its ratio leaves out."""
    runs = (finding.runs for finding in comparison.benchmarks if finding.runs)
    sentences = [
        f"It ran {plural(old, 'time')} on the base and {new} on the head." for old, new in runs
    ]
    if comparison.imports:
        base, head = comparison.imports
        sentences.append(
            f"Not in the ratio: importing torch takes about {base.torch:.1f} s, and TorchRL "
            f"{base.torchrl:.1f} s on the base and {head.torchrl:.1f} s on the head."
        )
    return " ".join(sentences) or None


def verdict(finding: Finding) -> str:
    """Returns the verdict on time, unless it would hide another measure's regression."""
    worse = [name for name in MEASURES if _verdict_of(name, finding) == "slower"]
    if worse and finding.verdict not in ("slower", "failed"):
        return f"worse in {title(worse[0])}"
    if finding.unequal_work:
        return "unequal work"
    if finding.verdict == "unknown" and "time" not in finding.open_measures:
        return "not slower"
    if finding.verdict != "unknown" and finding.open_measures and not finding.regression:
        return f"open in {title(finding.open_measures[0])}"
    return finding.verdict


def title(measure: str) -> str:
    return measure.replace("_", " ")


def _verdict_of(measure: str, finding: Finding) -> str | None:
    return finding.measures[measure].verdict if measure in finding.measures else None


def headline(comparison: Comparison) -> str:
    if not ((review := comparison.review) and review.start):
        return _outcome(comparison)
    change = plural(review.commits, "commit") if review.commits else "uncommitted edits"
    return f"{_outcome(comparison)} ({change} on {review.start[:8]})"


def _outcome(comparison: Comparison) -> str:
    review, unmeasured = comparison.review, len(comparison.unreached)
    if review and not comparison.benchmarks:
        if not review.edits:
            return "Nothing to measure: no code differs, only docs, comments or other files"
        if not unmeasured:
            return "Nothing to compare: code is only added or deleted"
        return f"Not measured: no case {'times' if review.untimed else 'runs'} the changed code"
    if review and len(review.edited) == unmeasured > 0 and not comparison.regression:
        return f"Not measured: no case times the changed code. Others: {_tally(comparison)}"
    rest = f". Not measured: {plural(unmeasured, 'piece')} of the edited code" * bool(unmeasured)
    return _answer(comparison) + rest


def _tally(comparison: Comparison) -> str:
    counts = Counter(map(verdict, in_reading_order(comparison)))
    return ", ".join(f"{count} {word}" for word, count in counts.items())


def _answer(comparison: Comparison) -> str:
    tally = _tally(comparison)
    if comparison.regression:
        return f"Regression: {tally}"
    if comparison.is_open:
        return f"Not settled, a regression is still possible: {tally}"
    if comparison.exit_status == 2:
        return f"Nothing could be measured: {tally}"
    if any(finding.verdict == "not timed" for finding in comparison.benchmarks):
        moves = [f.calls.log_ratio for f in comparison.benchmarks if f.calls]
        more, fewer = sum(move > 1e-9 for move in moves), sum(move < -1e-9 for move in moves)
        same = len(moves) - more - fewer
        tally = f"{more} with more calls, {fewer} with fewer, {same} equal"
        return f"Counts only, no verdict on time: {tally}"
    return f"{'Partly measured' if comparison.unreached else 'No regression'}: {tally}"


def method(comparison: Comparison) -> str:
    findings = comparison.benchmarks
    judged = [title(name) for name in MEASURES if any(name in f.measures for f in findings)]
    also = f" Also judged: {', '.join(judged)}." * bool(judged)
    if any(finding.timed for finding in findings):
        return METHOD + also
    return f"Calls are exact, and per unit of work. They can't see waiting or native code.{also}"


def in_reading_order(comparison: Comparison) -> list[Finding]:
    return sorted(comparison.benchmarks, key=lambda f: (not f.regression, _ORDER.index(f.verdict)))


def tensordict_move(before: str | None, after: str | None) -> str:
    return f"tensordict {before or INSIDE} to {after or INSIDE}"


def version(side: Version) -> str:
    commit = f" ({side.commit[:8]})" if side.commit and side.commit[:8] != side.label else ""
    tensordict = f" with tensordict {side.tensordict or INSIDE}" * (side.tensordict != "")
    return f"{side.label}{commit}{tensordict}"


def tensordict_warning(comparison: Comparison) -> str | None:
    if not comparison.tensordict_differs:
        return None
    if comparison.base.commit and comparison.base.commit == comparison.head.commit:
        return "Only tensordict differs, so any change is tensordict's."
    return (
        "The two sides run different tensordict versions, so a change may be tensordict's. "
        "Set TENSORDICT_VERSION to hold it still."
    )


def figures(finding: Finding) -> list[str]:
    """Returns the cells of a row after its verdict and name."""
    calls = f"{math.expm1(finding.calls.log_ratio):+z.1%}" if finding.calls else ""
    if finding.base_value is None or finding.head_value is None:
        return [*[""] * 6, calls]
    return [
        f"{finding.ratio:.3f}",
        f"{finding.low:.3f} to {finding.high:.3f}",
        amount(finding.base_value, finding.unit),
        amount(finding.head_value, finding.unit),
        str(finding.pairs),
        plural(int(finding.work), finding.per) * (finding.unit == "seconds" and not finding.runs),
        calls,
    ]


def scale_of(value: float, unit: str) -> tuple[float, str]:
    scales = _SCALES.get(unit, [(1, "")])
    return next((entry for entry in scales if value >= entry[0]), scales[-1])


def amount(value: float, unit: str) -> str:
    scale, symbol = scale_of(value, unit)
    return f"{value / scale:.4g} {symbol}".strip()


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith(("ch", "s")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def functions(finding: Finding) -> list[FunctionCalls]:
    """Returns the functions whose calls moved, where they explain something or were asked for."""
    is_wanted = (
        finding.has_changed and (finding.explained or not finding.tests)
    ) or not finding.timed
    return finding.calls.functions if finding.calls and is_wanted else []


def place(function: FunctionCalls) -> str:
    own = f"{function.file}:{function.line}" if function.file else "C function"
    if caller := function.caller:
        return f"{own}, called under {caller.function} at {caller.file}:{caller.line}"
    return own


def call_counts(function: FunctionCalls) -> str:
    return both(function.base, function.head, 2)


def both(base: float, head: float, decimals: int) -> str:
    """Returns two counts, with more decimals where they are small and none where large."""
    digits = math.floor(math.log10(max(base, head) or 1))
    decimals = max(decimals, 2 - digits) if digits < 4 else 0
    return f"{base:,.{decimals}f} to {head:,.{decimals}f}"
