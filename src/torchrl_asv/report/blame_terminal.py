"""Blame's results in the terminal."""

from collections.abc import Iterator

from rich.console import Console

from torchrl_asv.measure.culprit import CaseFindings, Change
from torchrl_asv.report import blame_wording, wording
from torchrl_asv.report.blame_wording import size
from torchrl_asv.report.summary import blame_groups, by_commit
from torchrl_asv.report.terminal import function_line, plain, profile_lines

_STYLES = {"slower": "bold red", "faster": "bold green"}


def print_blame(results: list[CaseFindings], console: Console) -> None:
    for result in results:
        for line, style in _lines(result):
            console.print(plain(line, style), soft_wrap=True)
    for line in by_commit(blame_groups(results)):
        console.print(plain(line), soft_wrap=True)
    console.print(plain(blame_wording.headline(results), "bold"), soft_wrap=True)


def _lines(result: CaseFindings) -> Iterator[tuple[str, str]]:
    if not (result.overall or result.absence):
        return
    yield str(result.case), "bold"
    if result.absence:
        yield f"  {result.absence}", "yellow"
    if overall := result.overall:
        yield f"  {overall.before_label}..{overall.label}: {size(overall.outcome)}", ""
    for change in result.changes:
        yield "", ""
        project = "" if change.cause.project == "tensordict" else f" ({change.cause.project})"
        yield (
            f"  {blame_wording.culprit(change)}{project}: {size(change.outcome)}",
            _STYLES[change.outcome.verdict],
        )
        yield from ((f"    {line}", "") for line in _details(change))
    for kind, span in result.unresolved:
        ends = f"{span.before_label}..{span.label}"
        where = wording.suspects(ends, span.tensordicts, span.is_same_torchrl)
        yield f"\n  {where}: {size(span.outcome)}", "yellow"
        yield f"    {blame_wording.UNRESOLVED[kind]}", ""
    yield "", ""


def _details(change: Change) -> Iterator[str]:
    is_cleared, step = change.cause.project == "tensordict", change.cause.tensordict_change
    if not is_cleared:
        yield from filter(None, [change.subject, change.url, change.pull_request])
    if step and step.url:
        yield from filter(None, ["And in tensordict:" * (not is_cleared), step.subject, step.url])
        yield from filter(None, [step.pull_request])
    if is_cleared:
        yield f"torchrl is cleared. It shows at {change.after.label}, where the match moves."
    elif hidden := len(change.candidates) - 1:
        yield (
            f"The cause is somewhere in {change.before.label}..{change.after.label}: "
            f"{wording.plural(hidden, 'build')} between them failed, or lie among failures."
        )
    yield blame_wording.basis(change)
    yield from profile_lines(change.outcome)
    yield from filter(None, [wording.why(change.outcome)])
    yield from map(function_line, change.outcome.calls.functions if change.outcome.calls else ())
