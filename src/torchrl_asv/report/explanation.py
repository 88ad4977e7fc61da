"""The sentences that say why a case got its verdict, or none. They are plain text."""

import math
from collections.abc import Iterator

from torchrl_asv.build.extension import NO_SOURCES
from torchrl_asv.report.wording import amount, both, plural
from torchrl_asv.store.finding import EXPLAINING_SHARE, Finding, Measured, Phase
from torchrl_asv_runtime.measures import MEASURES, Measure


def why(finding: Finding) -> str | None:
    """Returns the cause of a change or of a missing measurement, or what is still possible."""
    sentences = [_absences(finding) if finding.absences else _time(finding)]
    if finding.tests and finding.has_changed:
        first, *others = finding.tests
        more = f" and {len(others)} more" * bool(others)
        sentences = [f"Timed inside it, on the tiny inputs of {first}{more}."]
    if finding.cause and finding.has_changed:
        sentences.append(f"The cause: {finding.cause}.")
    for name, measure in MEASURES.items():
        if (own := finding.measures.get(name)) and own.verdict != "same":
            sentences.append(_measure(measure, own, finding))
    return " ".join(filter(None, sentences)) or None


def has_details(finding: Finding) -> bool:
    return bool(why(finding) or finding.profile or finding.not_profiled or any(notes(finding)))


def notes(finding: Finding) -> Iterator[str]:
    """Yields what a user's code has shown, whatever its verdict: phases, state and renames."""
    for phase in finding.phases:
        seconds = f"{amount(phase.base, 'seconds')} to {amount(phase.head, 'seconds')}"
        # A script that calls a loss's parts itself has time in that phase, and no whole pass.
        work = f", for {_work(phase)}" if phase.base_work or phase.head_work else ""
        yield f"{phase.name.capitalize()}: {seconds}{work}"
    for name, (base, head) in finding.state.items():
        yield f"The sides leave {name} differently: {base} on the base, and {head} on the head."
    for rename in finding.renames:
        yield f"To run on the {rename.side}, your code must change {rename.old} to {rename.new}."


def _work(phase: Phase) -> str:
    units = plural(2, phase.per).removeprefix("2 ")
    if phase.base_work == phase.head_work:
        return f"{phase.base_work:,.7g} {units}"
    return f"{phase.base_work:,.5g} and {phase.head_work:,.5g} {units}"


def _measure(measure: Measure, found: Measured, finding: Finding) -> str | None:
    about = measure.about.format(per=finding.per)
    text = f"{about[0].upper()}{about[1:]}: {_from_to(found, measure.unit)}"
    if found.verdict != "unknown":
        return f"{text}{f', from {found.cause}' if found.cause else ''}."
    is_open = measure.name in finding.open_measures and not finding.regression
    return f"{text}, and up to {found.high - 1:+.0%} is still possible." if is_open else None


def _from_to(found: Measured, unit: str) -> str:
    if unit in ("seconds", "bytes"):
        return f"{amount(found.base, unit)} to {amount(found.head, unit)}"
    return both(found.base, found.head, 2 if unit == "ratio" else 1)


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
    if finding.unequal_work:
        return (
            "Its runs did unequal work, so their total times say nothing. Give the code a fixed "
            "number of frames or steps, which depends on no clock, random draw or file elsewhere."
        )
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
    if calls is None and finding.runs and finding.timed:
        return None
    if calls is None:
        unnamed = ", so no function can be named" * (finding.timed and not finding.profile)
        return f"Its calls can't be counted exactly{unnamed}."
    change = math.expm1(calls.log_ratio)
    totals = f"{both(calls.base, calls.head, 1)} per {finding.per}, {change:+z.1%}"
    if not finding.timed:
        return f"Calls: {totals}."
    if finding.explained:
        return f"Calls moved with the time ({totals})."
    own, moved = finding.collector, (finding.head_value or 0) - (finding.base_value or 0)
    if own and (own.head - own.base) / moved >= EXPLAINING_SHARE:
        return f"Collecting reference cycles takes {_from_to(own, 'seconds')} per {finding.per}."
    if (peak := finding.measures.get("peak_memory")) and peak.verdict == finding.verdict:
        return f"Calls did not move with the time ({totals}), but memory did."
    # A loop that calls nothing is Python too, which only a profile can tell.
    is_placed = finding.profile and finding.profile.functions
    rest = "" if is_placed else ", so the change is in waiting or native code"
    return f"Calls did not move with the time ({totals}){rest}."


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


def tracebacks(finding: Finding) -> list[str]:
    """Returns the traceback of each side on which the user's code failed, or that hung."""
    failures = {
        (a.reason, a.trouble == "timeout" and a.traceback): a
        for a in finding.absences
        if a.traceback
    }
    return [f"On the {absence.side}:\n{absence.traceback}" for absence in failures.values()]


def _remedy(finding: Finding) -> str:
    troubles = [absence.trouble for absence in finding.absences if finding.own]
    if any(NO_SOURCES in absence.reason for absence in finding.absences if finding.own):
        return ". These wheels lack them and git has them: set TORCHRL_SOURCE to a clone."
    if "timeout" in troubles:
        return ". --timeout raises the limit."
    if troubles == ["package", "package"]:
        return ". --python runs it on an interpreter that has the packages you use."
    return ""
