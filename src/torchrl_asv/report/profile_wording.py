"""The sentences and cells that say where the time went. They are plain text."""

from torchrl_asv.measure.outcome import Comparison, Function, FunctionTime, Outcome
from torchrl_asv.report import wording
from torchrl_asv.versions.links import CodeLinks


def lead(outcome: Outcome) -> str | None:
    """Returns the sentence before a profile's functions, or the one in their place."""
    if outcome.profile is None:
        return outcome.not_profiled and f"Not profiled. {outcome.not_profiled}"
    if not outcome.profile.functions:
        return "In the profile, no single function moved by more than the noise of its sampling."
    return f"Where the time went, per {outcome.case.per}:"


def functions(outcome: Outcome) -> tuple[FunctionTime, ...]:
    return outcome.profile.functions if outcome.profile else ()


def waiting(outcome: Outcome) -> str | None:
    parents = [f for f in outcome.profile.waiting if f.process == "main"] if outcome.profile else []
    return f"Left out, since it only waits for others: {parents[0].function}." if parents else None


def seconds(base: float, head: float) -> str:
    """Returns both times in one unit, to the digits that sampling can give."""
    scale, symbol = wording.scale_of(max(base, head), "seconds")
    digits = 0 if max(base, head) / scale >= 10 else 1
    return f"{base / scale:.{digits}f} to {head / scale:.{digits}f} {symbol}"


def place(function: FunctionTime) -> str:
    own = f"{function.file}:{function.line}" if function.file else ""
    notes = (
        "on the base" * (function.side == "base"),
        "in a worker" * (function.process == "worker"),
    )
    return ", ".join(filter(None, [own, *notes]))


def first_function(outcome: Outcome) -> Function | None:
    """Returns the leader of the profile, or without one that of the calls if they explain it."""
    if profiled := functions(outcome):
        return profiled[0]
    calls, estimate = outcome.calls, outcome.estimate
    if calls and calls.functions and estimate and calls.explains(estimate.ratio):
        return calls.functions[0].caller or calls.functions[0]
    return None


def link(function: Function, comparison: Comparison, links: CodeLinks | None) -> str | None:
    if not (links and function.file and function.line):
        return None
    # A count does not say on which side it found a function that the head never calls.
    is_gone = (
        function.side == "base"
        if isinstance(function, FunctionTime)
        else not getattr(function, "head", 1)
    )
    side = comparison.base if is_gone else comparison.head
    version = side.tensordict if function.file.startswith("tensordict/") else side.torchrl
    return links.line(function.file, function.line, side.commit, version or "")
