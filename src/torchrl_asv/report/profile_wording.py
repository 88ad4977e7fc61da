"""The sentences and cells that say where the time went. They are plain text."""

from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report import wording
from torchrl_asv.store.finding import ADDS_UP, Finding, Function, FunctionTime
from torchrl_asv.versions.links import CodeLinks


def lead(finding: Finding) -> str | None:
    """Returns the sentence before a profile's functions, or the one in their place."""
    if finding.profile is None:
        return finding.not_profiled and f"Not profiled. {finding.not_profiled}"
    if not finding.profile.functions:
        return "In the profile, no single function moved by more than the noise of its sampling."
    if finding.profile.measure == "first_use":
        return "Where the time of its first use went:"
    return f"Where the time went, per {finding.per}:"


def functions(finding: Finding) -> list[FunctionTime]:
    """Returns a profile's functions. One that moved against the change never leads."""
    is_first_use = finding.profile and finding.profile.measure == "first_use"
    own = finding.measures.get("first_use") if is_first_use else None
    is_slower = ((own or finding).ratio or 1) > 1
    listed = finding.profile.functions if finding.profile else []
    return sorted(listed, key=lambda function: (function.head > function.base) != is_slower)


def rest(finding: Finding) -> str | None:
    """Returns what the listed functions leave out."""
    if not ((profile := finding.profile) and profile.functions):
        return None
    if profile.share is not None and profile.share < ADDS_UP:
        return (
            f"These add up to only {max(0, profile.share):.0%} of the change. The rest is spread "
            "too thinly to be named."
        )
    parents = [function for function in profile.waiting if function.process == "main"]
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
        "waiting" * function.waits,
        "with what it calls" * function.with_callees,
    )
    return ", ".join(filter(None, [own, *notes]))


def first_function(finding: Finding) -> Function | None:
    """Returns the leader of the profile, or without one that of the calls if they explain it."""
    if profiled := functions(finding):
        return profiled[0]
    if (calls := finding.calls) and calls.functions and finding.explained:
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
