"""A comparison in the terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from torchrl_asv.measure.reports import STILL_OPEN, Comparison
from torchrl_asv.measure.review import Review
from torchrl_asv.report import explanation, profile_wording, review_wording, wording
from torchrl_asv.store.finding import Finding

# The JSON and the page have all.
CODES_SHOWN, CALLS_SHOWN, CASES_NAMED = 8, 3, 2
_STYLES = {"faster": "green", "unknown": "yellow", "failed": "yellow", "skipped": "dim"}
# A text, perhaps with its style. None prints nothing.
Line = str | tuple[str | None, str] | None


def plain(text: str, style: str = "") -> Text:
    """Returns text that is safe to print: no Rich markup, and no control sequences."""
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def print_lines(console: Console, lines: Iterable[Line]) -> None:
    for line in lines:
        text, style = line if isinstance(line, tuple) else (line, "")
        if text is not None:
            console.print(plain(text, style), soft_wrap=True)


def print_comparison(comparison: Comparison, console: Console) -> None:
    sides = [
        f"base  {wording.version(comparison.base)}",
        f"head  {wording.version(comparison.head)}",
    ]
    print_lines(console, [*sides, (wording.tensordict_warning(comparison), "yellow")])
    if comparison.review:
        print_lines(console, _review_lines(comparison.review))
    if findings := wording.in_reading_order(comparison):
        console.print(_table(findings))
        print_lines(console, _detail_lines(findings, is_review=bool(comparison.review)))
        print_lines(console, [wording.imports(comparison)])
        console.print(plain(wording.method(comparison), "dim"))
    is_partial = comparison.exit_status == STILL_OPEN or comparison.unreached
    style = "bold yellow" if is_partial else "bold"
    style = "bold red" if comparison.exit_status in (1, 2) else style
    print_lines(console, [(wording.headline(comparison), style)])


def _detail_lines(findings: list[Finding], is_review: bool) -> Iterator[Line]:
    """Yields each case's details. Cases with the same share them."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in filter(explanation.has_details, findings):
        # A review asks only what got slower.
        is_minor = not (finding.regression or finding.open_measures or finding.profile)
        if not (is_review and is_minor and not finding.absences):
            groups["\n".join(filter(None, cause_lines(finding)))].append(finding)
    for text, own in groups.items():
        more = f" and {len(own) - CASES_NAMED} more" * (len(own) > CASES_NAMED)
        yield ", ".join(finding.case for finding in own[:CASES_NAMED]) + more, _style(own[0])
        yield textwrap.indent(text, "  ")


def cause_lines(finding: Finding) -> Iterator[str | None]:
    """Yields where the time went, the sentence about it, and the calls that moved."""
    yield profile_wording.lead(finding)
    for timed in profile_wording.functions(finding):
        seconds = profile_wording.seconds(timed.base, timed.head)
        yield f"{seconds:>18}  {timed.function}  {profile_wording.place(timed)}"
    yield profile_wording.rest(finding)
    yield explanation.why(finding)
    yield from (textwrap.indent(traceback, "| ") for traceback in explanation.tracebacks(finding))
    for called in wording.functions(finding)[: CALLS_SHOWN if finding.profile else None]:
        yield f"{wording.call_counts(called):>18}  {called.function}  {wording.place(called)}"
    yield from explanation.notes(finding)


def _review_lines(review: Review) -> Iterator[Line]:
    if review.chosen:
        yield "Chosen from the diff:"
    for choice in review.chosen:
        yield f"  {choice.case}: {review_wording.reason(choice)}"
    yield review_wording.screening(review)
    yield review_wording.without_a_base(review)
    for title, codes in review_wording.unmeasured(review):
        yield f"{title}:", "yellow"
        yield from (f"  {review_wording.place(code)}" for code in codes[:CODES_SHOWN])
        if len(codes) > CODES_SHOWN:
            yield f"  and {len(codes) - CODES_SHOWN} more, which --json and --html list", "dim"


def _table(findings: list[Finding]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    rows = [[wording.verdict(f), f.case, *wording.figures(f)] for f in findings]
    filled = [i for i in range(len(wording.COLUMNS)) if any(row[i] for row in rows)]
    for i in filled:
        table.add_column(wording.COLUMNS[i], no_wrap=i != 1, overflow="fold")
    for finding, row in zip(findings, rows, strict=True):
        table.add_row(*(plain(row[i], "" if i else _style(finding)) for i in filled))
    return table


def _style(finding: Finding) -> str:
    return "red" if finding.regression else _STYLES.get(finding.verdict, "")
