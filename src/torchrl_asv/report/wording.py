"""The sentences that the terminal and Markdown reports share. They are plain text."""

import math
from collections import Counter
from collections.abc import Sequence

from torchrl_asv.measure.comparison import (
    FIRST_SECONDS_A_CASE,
    SMALLEST_BUDGET_SECONDS,
    START_SECONDS,
    Settings,
)
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.statistics import ERROR_RATE, MIN_PAIRS
from torchrl_asv.measure.turns import LEAST_TURNS
from torchrl_asv.store.finding import EXPLAINING_SHARE, Finding, FunctionCalls, Measured
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import MEASURES, Measure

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


# What a build, a count and any other stored number take on a small machine, skips included.
BUILD_SECONDS, COUNT_SECONDS, STORED_SECONDS = 6, 1, 5


def plan(cases: int, settings: Settings) -> list[str]:
    """Returns a comparison's first lines: what it will take, and whether the budget will do."""
    if settings.counts_only:
        return [f"Counting {plural(cases, 'case')}: about {duration(START_SECONDS + cases / 2)}."]
    budget, first = settings.budget_for(cases), START_SECONDS + FIRST_SECONDS_A_CASE * cases
    if budget < SMALLEST_BUDGET_SECONDS:
        return [
            f"A budget of {budget:g} s is too small for any verdict: the smallest is "
            f"{SMALLEST_BUDGET_SECONDS} s. Each case gets its first pairs all the same.",
            f"Comparing {plural(cases, 'case')}: about {duration(first)}.",
        ]
    times = (
        f"about {duration(first)} for plain changes, and up to {duration(budget)} for close calls"
    )
    lines = [f"Comparing {plural(cases, 'case')}: {times if first < budget else duration(budget)}."]
    if first > budget:
        enough = int((budget - START_SECONDS) / FIRST_SECONDS_A_CASE)
        lines.append(
            f"The budget is too small for all of them: about {enough} can get a verdict. "
            f"All would take at least {duration(first)}."
        )
    return lines


def script_plan(name: str, settings: Settings) -> str:
    return (
        f"Running {name} at least {MIN_PAIRS * LEAST_TURNS} times on each side, and for a close "
        f"call up to {duration(settings.budget_for(1))}. One run may take "
        f"{duration(settings.timeout)}: --timeout changes that."
    )


def imports(comparison: Comparison) -> str | None:
    if not comparison.imports:
        return None
    base, head = comparison.imports
    return (
        f"Not in the ratio: importing torch takes about {(base.torch + head.torch) / 2:.1f} s, and "
        f"TorchRL {base.torchrl:.1f} s on the base and {head.torchrl:.1f} s on the head."
    )


def tracebacks(finding: Finding) -> list[str]:
    """Returns the traceback of each side on which the user's code failed. Equal errors get one."""
    failures = {a.reason: a for a in finding.absences if a.traceback}
    return [f"On the {absence.side}:\n{absence.traceback}" for absence in failures.values()]


def _remedy(finding: Finding) -> str:
    troubles = [absence.trouble for absence in finding.absences if finding.own]
    if "timeout" in troubles:
        return ". --timeout raises the limit."
    if troubles == ["package", "package"]:
        return ". --python runs it on an interpreter that has the packages you use."
    return ""


def verdict(finding: Finding) -> str:
    """Returns the verdict on time, unless it would hide another measure's regression."""
    worse = [name for name in MEASURES if _verdict_of(name, finding) == "slower"]
    if worse and finding.verdict not in ("slower", "failed"):
        return f"worse in {title(worse[0])}"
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
    review = comparison.review
    if review and not comparison.benchmarks:
        if not review.edits:
            return "Nothing to measure: no code differs, only docs, comments or other files"
        verb = "runs" if len(review.unreached) == review.edits else "times"
        return f"Not measured: no case {verb} the changed code"
    unmeasured = comparison.unmeasured
    rest = f". Not measured: {plural(unmeasured, 'piece')} of the changed code" * bool(unmeasured)
    if review and review.edits == unmeasured > 0 and not (review.chosen or comparison.regression):
        return "Not measured: no case runs the changed code, whatever the cases of -b show"
    return _answer(comparison) + rest


def _answer(comparison: Comparison) -> str:
    counts = Counter(map(verdict, in_reading_order(comparison)))
    tally = ", ".join(f"{count} {word}" for word, count in counts.items())
    if comparison.regression:
        return f"Regression: {tally}"
    if comparison.is_open:
        return f"Not settled, a regression is still possible: {tally}"
    if comparison.exit_status == 2:
        return f"Nothing could be measured: {tally}"
    if counts["not timed"]:
        moves = [f.calls.log_ratio for f in comparison.benchmarks if f.calls]
        more, fewer = sum(move > 1e-9 for move in moves), sum(move < -1e-9 for move in moves)
        same = len(moves) - more - fewer
        tally = f"{more} with more calls, {fewer} with fewer, {same} equal"
        return f"Counts only, no verdict on time: {tally}"
    return f"{'Partly measured' if comparison.unmeasured else 'No regression'}: {tally}"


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
        plural(int(finding.work), finding.per) if finding.unit == "seconds" else "",
        calls,
    ]


def scale_of(value: float, unit: str) -> tuple[float, str]:
    scales = _SCALES.get(unit, [(1, "")])
    return next((entry for entry in scales if value >= entry[0]), scales[-1])


def amount(value: float, unit: str) -> str:
    scale, symbol = scale_of(value, unit)
    return f"{value / scale:.4g} {symbol}".strip()


def seconds_a_build(cases: Sequence[Case]) -> float:
    """Returns roughly how long it takes to measure and store these cases of one build."""
    own = (c for c in cases if "'cuda'" not in c.params and c.measure.how not in ("start", "end"))
    return BUILD_SECONDS + sum(COUNT_SECONDS if c.is_count else STORED_SECONDS for c in own)


def run_plan(labels: Sequence[str], cases: Sequence[Case]) -> str:
    """Returns the first line of a long `asv run`, given the tag or the hash of each commit."""
    nightlies = sum(label.startswith("nightly-") for label in labels)
    among = f", {nightlies} of them nightlies," if 0 < nightlies < len(labels) else ""
    took = duration(len(labels) * seconds_a_build(cases))
    advice = " `torchrl-asv backfill` covers a range with fewer builds." * (len(labels) > 24)
    return (
        f"Measuring {plural(len(labels), 'build')}{among} with {plural(len(cases), 'case')} each: "
        f"about {took}.{advice}"
    )


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith(("ch", "s")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def why(finding: Finding) -> str | None:
    """Returns the cause of a change or of a missing measurement, or what is still possible."""
    sentences = [_absences(finding) if finding.absences else _time(finding)]
    if finding.cause and finding.has_changed:
        sentences.append(f"The cause: {finding.cause}.")
    for name, measure in MEASURES.items():
        if (own := finding.measures.get(name)) and own.verdict != "same":
            sentences.append(_measure(measure, own, finding))
    return " ".join(filter(None, sentences)) or None


def _measure(measure: Measure, found: Measured, finding: Finding) -> str | None:
    about = measure.about.format(per=finding.per)
    text = f"{about[0].upper()}{about[1:]}: {_from_to(found, measure.unit)}"
    if found.verdict != "unknown":
        return f"{text}{f', from {found.cause}' if found.cause else ''}."
    is_open = measure.name in finding.open_measures and not finding.regression
    return f"{text}, and up to {found.high - 1:+.0%} is still possible." if is_open else None


def _from_to(found: Measured, unit: str) -> str:
    if unit in _SCALES:
        return f"{amount(found.base, unit)} to {amount(found.head, unit)}"
    return _both(found.base, found.head, 1)


def _absences(finding: Finding) -> str:
    first, *others = finding.absences
    text = " / ".join(
        f"{a.kind.capitalize()} on the {a.side}: {a.reason}" for a in finding.absences
    )
    if others and (others[0].kind, others[0].reason) == (first.kind, first.reason):
        text = f"{first.kind.capitalize()} on both sides: {first.reason}"
    return text + _remedy(finding)


def _time(finding: Finding) -> str | None:
    calls = finding.calls
    if finding.verdict == "unknown" and finding.regression:
        return None
    if finding.verdict == "unknown":
        return _still_possible(finding)
    if finding.timed and not finding.has_changed:
        return None
    if finding.timed and (finding.unit != "seconds" or not finding.per):
        if finding.unit == "seconds":
            return None
        direction = "higher" if finding.verdict == "slower" else "lower"
        return f"This is not a time: '{finding.verdict}' means that it is {direction} on the head."
    if not finding.was_reached:
        return "The budget ran out before it was counted."
    if calls is None:
        unnamed = ", so no function can be named" * (finding.timed and not finding.profile)
        return f"Its calls can't be counted exactly{unnamed}."
    change = math.expm1(calls.log_ratio)
    totals = f"{_both(calls.base, calls.head, 1)} per {finding.per}, {change:+z.1%}"
    if not finding.timed:
        return f"Calls: {totals}."
    if finding.explained:
        return f"Calls moved with the time ({totals})."
    own, moved = finding.collector, (finding.head_value or 0) - (finding.base_value or 0)
    if own and (own.head - own.base) / moved >= EXPLAINING_SHARE:
        return f"Collecting reference cycles takes {_from_to(own, 'seconds')} per {finding.per}."
    if _verdict_of("peak_memory", finding) == finding.verdict:
        return f"Calls did not move with the time ({totals}), but memory did."
    return (
        f"Calls did not move with the time ({totals}), so the change is in waiting or native code."
    )


def _still_possible(finding: Finding) -> str:
    if finding.was_brief:
        return "The budget ended before it had run long enough to meet a rare stall."
    possible = "The budget ran out before it was timed, so any change is still possible."
    if finding.low and finding.high:
        ends = f"{finding.low - 1:+.1%} to {finding.high - 1:+.1%}"
        possible = f"Anything from {ends} is still possible."
    if "time" not in finding.open_measures:
        return f"It is within the threshold, or up to {1 - (finding.low or 1):.1%} faster."
    if budget := finding.budget_to_settle:
        effect = "settle it" if finding.ratio else "show a plain change"
        return f"{possible} A budget of {budget:.0f}s should {effect}."
    width, limit = math.log((finding.high or 1) / (finding.low or 1)), math.log1p(finding.threshold)
    if abs(finding.log_ratio) > limit / 2 and width < 4 * limit:
        return f"{possible} It is too near the threshold to settle: try another --threshold."
    return f"{possible} It needs a quieter machine, or a larger --threshold."


def functions(finding: Finding) -> list[FunctionCalls]:
    """Returns the functions whose calls moved, where they explain something or were asked for."""
    is_wanted = finding.has_changed or not finding.timed
    return finding.calls.functions if finding.calls and is_wanted else []


def place(function: FunctionCalls) -> str:
    own = f"{function.file}:{function.line}" if function.file else "C function"
    if caller := function.caller:
        return f"{own}, called under {caller.function} at {caller.file}:{caller.line}"
    return own


def call_counts(function: FunctionCalls) -> str:
    return _both(function.base, function.head, 2)


def _both(base: float, head: float, decimals: int) -> str:
    """Returns two counts, with more decimals where they are small and none where large."""
    digits = math.floor(math.log10(max(base, head) or 1))
    decimals = max(decimals, 1 - digits) if digits < 4 else 0
    return f"{base:,.{decimals}f} to {head:,.{decimals}f}"
