"""The ends of `blame` and `backfill` in the terminal."""

import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from rich.console import Console

from torchrl_asv.measure.reports import CaseSearch
from torchrl_asv.report import blame_wording, wording
from torchrl_asv.report.blame_wording import culprit, size
from torchrl_asv.report.terminal import cause_lines, print_lines
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case

MOST_COMMITS, MOST_CASES = 6, 2
_STYLES = {"slower": "bold red", "faster": "bold green"}


def print_blame(results: list[CaseSearch], console: Console) -> None:
    def heading(change: Finding) -> str:
        return culprit(change) + f": {change.subject[:70]}" * (change.project != "tensordict")

    for result in results:
        print_lines(console, _lines(result))
    changes = sorted((c for result in results for c in result.changes), key=lambda c: c.date)
    print_lines(console, [*by_commit(changes, heading), (blame_wording.headline(results), "bold")])


def by_commit(findings: Iterable[Finding], heading: Callable[[Finding], str]) -> Iterator[str]:
    """Yields the commits with the largest moves, in the order given, each with its largest."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[heading(finding)].append(finding)
    for own in groups.values():
        own.sort(key=lambda finding: -abs(finding.log_ratio))
    largest = sorted(groups, key=lambda title: -abs(groups[title][0].log_ratio))[:MOST_COMMITS]
    for title, own in groups.items():
        if title in largest:
            yield title + f" ({len(own)} cases, the largest first)" * (len(own) > MOST_CASES)
            yield from (f"  {math.expm1(f.log_ratio):+8.1%}  {f.case}" for f in own[:MOST_CASES])
    if rest := len(groups) - len(largest):
        yield f"And {wording.plural(rest, 'smaller one')}. After `asv publish`, the site has all."


def blame_command(before: str, commit: str, case: Case) -> str:
    """Returns the command that confirms one case's difference between two versions."""
    timing = str(Case(*case.work, case.index))
    # In double quotes, which a case's single ones don't end, unless a shell would act on it there.
    pattern = shlex.quote(timing) if set(timing) & set('"$`!\\') else f'"{timing}"'
    return f"torchrl-asv blame {shlex.quote(before)} {shlex.quote(commit)} -b {pattern}"


def _lines(result: CaseSearch) -> Iterator[str | tuple[str, str]]:
    if not (result.overall or result.absence):
        return
    yield str(result.case), "bold"
    if result.absence:
        yield f"  {result.absence}", "yellow"
    if overall := result.overall:
        yield f"  {overall.before_label}..{overall.label}: {size(overall)}"
    for change in result.changes:
        project = "" if change.project == "tensordict" else f" ({change.project})"
        yield f"\n  {culprit(change)}{project}: {size(change)}", _STYLES[change.verdict]
        yield from (f"    {line}" for line in _details(change) if line)
    for span in result.unresolved:
        yield f"\n  {blame_wording.suspects(span)}: {size(span)}", "yellow"
        yield f"    {blame_wording.UNRESOLVED[span.kind]}"
    yield ""


def _details(change: Finding) -> Iterator[str | None]:
    is_cleared, step = change.project == "tensordict", change.tensordict_step
    if not is_cleared:
        yield from (change.subject, change.url, change.pull_request)
    if step and step.url:
        yield "And in tensordict:" * (not is_cleared)
        yield from (step.subject, step.url, step.pull_request)
    if is_cleared:
        yield f"torchrl is cleared. It shows at {change.label}, which runs a newer tensordict."
    elif hidden := len(change.candidates) - 1:
        yield (
            f"The cause is somewhere in {change.before_label}..{change.label}: "
            f"{wording.plural(hidden, 'build')} between them failed, or lie among failures."
        )
    yield blame_wording.basis(change)
    yield from cause_lines(change)
