"""A comparison as a pull request's comment."""

import re
from collections.abc import Iterable

from torchrl_asv.measure.outcome import Comparison, Outcome
from torchrl_asv.report import wording

# GitHub refuses a comment of over 65,536 characters.
MAX_CHARACTERS = 60_000


def code(text: str) -> str:
    """Returns text as a code span, where no markup, link or @mention has any effect."""
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles = list(header)
    lines = [titles, ["---"] * len(titles), *rows]
    # A bar ends a cell even inside a code span, and a backslash before it would undo its escape.
    cells = ([re.sub(r"\\*\|", r"\\|", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def comparison_markdown(comparison: Comparison) -> str:
    outcomes = wording.in_reading_order(comparison)
    notable = [outcome for outcome in outcomes if outcome.is_regression or outcome.has_changed]
    others = [outcome for outcome in outcomes if outcome not in notable]
    blocks = [
        f"### {wording.headline(comparison)}",
        f"Base: {code(wording.version(comparison.base))}  \n"
        f"Head: {code(wording.version(comparison.head))}",
        wording.tensordict_warning(comparison),
        _results(notable),
        *map(_cause, notable),
        _results(others),
        *map(_cause, others),
        f"<sub>{wording.method(comparison)}</sub>",
    ]
    text = ""
    for block in filter(None, blocks):
        if len(text) + len(block) > MAX_CHARACTERS:
            return text + "The rest is too long for a comment. The JSON report has all of it.\n"
        text += f"{block}\n\n"
    return text.removesuffix("\n")


def _results(outcomes: list[Outcome]) -> str | None:
    rows = [
        [
            f"**{o.verdict}**" if o.is_regression else o.verdict,
            code(str(o.case)),
            *wording.figures(o),
        ]
        for o in outcomes
    ]
    return table(wording.COLUMNS, rows) if rows else None


def _cause(outcome: Outcome) -> str | None:
    why = wording.why(outcome)
    if why is None:
        return None
    # A failure's message and a twin's name come from the measured code.
    is_ours = not outcome.absences and (not outcome.calls or outcome.calls.counted == outcome.case)
    text = f"{code(str(outcome.case))}: {why if is_ours else code(why)}"
    if not wording.functions(outcome):
        return text
    rows = [
        [code(function.function), code(wording.place(function)), wording.call_counts(function)]
        for function in wording.functions(outcome)
    ]
    return f"{text}\n\n{table(['Function', 'Where', 'Calls, base to head'], rows)}"
