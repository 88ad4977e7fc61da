"""A comparison in the terminal."""

import textwrap
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from torchrl_asv.measure.outcome import Comparison, FunctionChange, Outcome
from torchrl_asv.measure.review import Review
from torchrl_asv.report import profile_wording, review_wording, wording

CODES_SHOWN = 12
_STYLES = {"faster": "green", "unknown": "yellow", "failed": "yellow", "skipped": "dim"}


def plain(text: str, style: str = "") -> Text:
    """Returns text that is safe to print: no Rich markup, and no control sequences."""
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def print_comparison(comparison: Comparison, console: Console) -> None:
    outcomes = wording.in_reading_order(comparison)
    console.print(plain(f"base  {wording.version(comparison.base)}"))
    console.print(plain(f"head  {wording.version(comparison.head)}"))
    if warning := wording.tensordict_warning(comparison):
        console.print(plain(warning, "yellow"))
    for line, style in _review_lines(comparison.review) if comparison.review else ():
        console.print(plain(line, style), soft_wrap=True)
    if outcomes:
        _print_outcomes(outcomes, console)
        if imports := wording.imports(comparison):
            console.print(plain(imports), soft_wrap=True)
        console.print(plain(wording.method(comparison), "dim"))
    is_open = comparison.unknown or comparison.misses_the_change
    style = "bold red" if comparison.exit_status else "bold yellow" if is_open else "bold"
    console.print(plain(wording.headline(comparison), style), soft_wrap=True)


def _review_lines(review: Review) -> Iterator[tuple[str, str]]:
    if review.chosen:
        yield "\nChosen from the diff:", ""
    for choice in review.chosen:
        yield f"  {choice.case}", ""
        yield f"    {review_wording.reason(choice)}", "dim"
    if screening := review_wording.screening(review):
        yield screening, ""
    for title, codes in review_wording.unmeasured(review):
        yield f"\n{title}:", "yellow"
        yield from ((f"  {review_wording.place(code)}", "") for code in codes[:CODES_SHOWN])
        if len(codes) > CODES_SHOWN:
            yield f"  and {len(codes) - CODES_SHOWN} more, which --json and --html list", "dim"


def _print_outcomes(outcomes: list[Outcome], console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    rows = [[o.verdict, str(o.case), *wording.figures(o)] for o in outcomes]
    filled = [i for i in range(len(wording.COLUMNS)) if any(row[i] for row in rows)]
    for i in filled:
        table.add_column(wording.COLUMNS[i], no_wrap=i != 1, overflow="fold")
    for outcome, row in zip(outcomes, rows, strict=True):
        table.add_row(*(plain(row[i], "" if i else _style(outcome)) for i in filled))
    console.print(table)

    for outcome in outcomes:
        if why := wording.why(outcome):
            console.print(plain(str(outcome.case), _style(outcome)))
            for line in profile_lines(outcome):
                console.print(plain(f"  {line}"), soft_wrap=True)
            console.print(Padding.indent(plain(why), 2))
            for traceback in wording.tracebacks(outcome):
                console.print(plain(textwrap.indent(traceback, "  | ")), soft_wrap=True)
            for function in wording.functions(outcome):
                console.print(plain(f"  {function_line(function)}"), soft_wrap=True)


def profile_lines(outcome: Outcome) -> Iterator[str]:
    yield from filter(None, [profile_wording.lead(outcome)])
    for function in profile_wording.functions(outcome):
        seconds = profile_wording.seconds(function.base, function.head)
        yield f"{seconds:>18}  {function.function}  {profile_wording.place(function)}"
    yield from filter(None, [profile_wording.waiting(outcome)])


def function_line(function: FunctionChange) -> str:
    return f"{wording.call_counts(function):>18}  {function.function}  {wording.place(function)}"


def _style(outcome: Outcome) -> str:
    return "red" if outcome.is_regression else _STYLES.get(outcome.verdict, "")
