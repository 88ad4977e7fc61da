"""Blame's results in the terminal."""

from collections.abc import Iterator

from rich.console import Console

from torchrl_asv.measure.culprit import CaseFindings, Change
from torchrl_asv.report import blame_wording, wording
from torchrl_asv.report.blame_wording import size
from torchrl_asv.report.terminal import function_line, plain

_STYLES = {"slower": "bold red", "faster": "bold green"}


def print_blame(results: list[CaseFindings], console: Console) -> None:
    for result in results:
        for line, style in _lines(result):
            console.print(plain(line, style), soft_wrap=True)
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
        title = f"{change.after.label} ({change.cause.project}): {size(change.outcome)}"
        yield f"  {title}", _STYLES[change.outcome.verdict]
        yield from ((f"    {line}", "") for line in _details(change))
    for kind, span in result.unresolved:
        yield f"\n  {span.before_label}..{span.label}: {size(span.outcome)}", "yellow"
        yield f"    {blame_wording.UNRESOLVED[kind]}", ""
    yield "", ""


def _details(change: Change) -> Iterator[str]:
    yield change.subject
    yield from filter(None, [change.url, change.pull_request])
    if hidden := len(change.candidates) - 1:
        yield (
            f"The cause is somewhere in {change.before.label}..{change.after.label}: "
            f"{wording.plural(hidden, 'build')} between them failed, or lie among failures."
        )
    yield blame_wording.basis(change)
    yield from filter(None, [wording.why(change.outcome)])
    yield from map(function_line, change.outcome.calls.functions if change.outcome.calls else ())
