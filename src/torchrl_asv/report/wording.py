"""The sentences that the terminal and Markdown reports share. They are plain text."""

from collections import Counter

from torchrl_asv.measure.outcome import Comparison, FunctionChange, Outcome, Version
from torchrl_asv.measure.statistics import ERROR_RATE

COLUMNS = ("Verdict", "Benchmark", "Head / base", "Interval", "Base", "Head", "Pairs")
METHOD = (
    f"Times are per unit of work. All intervals together hold with {1 - ERROR_RATE:.0%} "
    "confidence. 'same' means within the benchmark's threshold, and 'unknown' that the noise was "
    "too high to tell within the budget."
)
_ORDER = ("slower", "failed", "faster", "unknown", "same", "skipped")
_SCALES: dict[str, list[tuple[float, str]]] = {
    "seconds": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")],
}


def headline(comparison: Comparison) -> str:
    counts = Counter(outcome.verdict for outcome in comparison.outcomes)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _ORDER if counts[verdict])
    if comparison.regressions:
        return f"Regression: {tally}"
    if comparison.exit_status == 2:
        return f"Nothing could be measured: {tally}"
    return f"No regression{' found' if counts['unknown'] else ''}: {tally}"


def in_reading_order(comparison: Comparison) -> list[Outcome]:
    return sorted(comparison.outcomes, key=lambda o: (not o.is_regression, _ORDER.index(o.verdict)))


def version(side: Version) -> str:
    commit = f" ({side.commit[:8]})" if side.commit and side.commit[:8] != side.label else ""
    return f"{side.label}{commit} with tensordict {side.tensordict}"


def tensordict_warning(comparison: Comparison) -> str | None:
    if comparison.base.tensordict == comparison.head.tensordict:
        return None
    return (
        "The two sides run different tensordict versions, so a change may be tensordict's. "
        "Set TENSORDICT_VERSION to hold it still."
    )


def figures(outcome: Outcome) -> list[str]:
    """Returns the cells of a row after its verdict and name."""
    estimate = outcome.estimate
    if estimate is None or outcome.base_value is None or outcome.head_value is None:
        return [""] * 5
    return [
        f"{estimate.ratio:.3f}",
        f"{estimate.low:.3f} to {estimate.high:.3f}",
        amount(outcome.base_value, outcome.case.unit),
        amount(outcome.head_value, outcome.case.unit),
        str(len(outcome.ratios)),
    ]


def amount(value: float, unit: str) -> str:
    scales = _SCALES.get(unit, [(1, "")])
    scale, symbol = next((entry for entry in scales if value >= entry[0]), scales[-1])
    return f"{value / scale:.4g} {symbol}".strip()


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def why(outcome: Outcome) -> str | None:
    """Returns the cause of a change, or of a missing measurement."""
    if outcome.absences:
        first, *others = outcome.absences
        if others and (others[0].kind, others[0].reason) == (first.kind, first.reason):
            return f"{first.kind.capitalize()} on both sides: {first.reason}"
        return " / ".join(
            f"{a.kind.capitalize()} on the {a.side}: {a.reason}" for a in outcome.absences
        )
    if not (outcome.estimate and outcome.has_changed):
        return None
    if outcome.case.unit != "seconds":
        direction = "higher" if outcome.verdict == "slower" else "lower"
        return f"This is not a time: '{outcome.verdict}' means that it is {direction} on the head."
    calls = outcome.calls
    if calls is None:
        return "Its calls can't be counted exactly, so no function can be named."

    subject, elsewhere = "Calls", "waiting or native code"
    if calls.counted != outcome.case:
        subject = f"Its workers can't be counted. In its in-process twin {calls.counted}, calls"
        elsewhere = "the exchange with the workers, waiting or native code"
    totals = f"{calls.base:,.1f} to {calls.head:,.1f} a {outcome.case.per}"
    change = f"({totals}, {calls.head / calls.base - 1:+.1%})"
    if calls.explains(outcome.estimate.ratio):
        return f"{subject} moved with the time {change}."
    return f"{subject} did not move with the time {change}, so the change is in {elsewhere}."


def place(function: FunctionChange) -> str:
    own = f"{function.file}:{function.line}" if function.file else "C function"
    if caller := function.caller:
        return f"{own}, called under {caller.function} at {caller.file}:{caller.line}"
    return own


def call_counts(function: FunctionChange) -> str:
    return f"{function.base:,.2f} to {function.head:,.2f}"
