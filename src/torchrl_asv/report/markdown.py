"""A comparison as a pull request's comment."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from torchrl_asv.measure.reports import Comparison
from torchrl_asv.measure.review import Review
from torchrl_asv.report import explanation, profile_wording, review_wording, wording
from torchrl_asv.store.finding import Finding, Function
from torchrl_asv.versions.links import CodeLinks

# GitHub refuses a comment of over 65,536 characters.
MAX_CHARACTERS = 60_000
CODES_SHOWN, LONGEST_NAME = 20, 200
_FOLD, _END_OF_FOLD = "<details><summary>", "</details>"

# Returns a function's name as Markdown.
Namer = Callable[[Function], str]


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


def comparison_markdown(comparison: Comparison, links: CodeLinks | None = None) -> str:
    findings, review = wording.in_reading_order(comparison), comparison.review
    changed = [finding for finding in findings if finding.regression or finding.has_changed]
    others = [finding for finding in findings if finding not in changed]
    name = partial(_name, comparison=comparison, links=links)
    blocks = [
        f"### {wording.headline(comparison)}",
        _summary(changed, name),
        f"Base: {code(wording.version(comparison.base))}  \n"
        f"Head: {code(wording.version(comparison.head))}",
        wording.tensordict_warning(comparison),
        wording.imports(comparison),
        *(_unmeasured(review) if review else ()),
        *_folded("Where the time went", _details(changed, name)),
        *_folded(
            wording.plural(len(others), "other case" if changed else "case"), _details(others, name)
        ),
        *_folded("Why these cases", _choices(review) if review else ()),
        f"<sub>{wording.method(comparison)}</sub>" if findings else None,
    ]
    return _shortened("\n\n".join(filter(None, blocks)) + "\n")


def _shortened(text: str) -> str:
    """Cuts a comment after a whole line. No text from outside begins a line, or spans two."""
    if len(text) <= MAX_CHARACTERS:
        return text
    lines = text[: MAX_CHARACTERS - 200].split("\n")[:-1]
    is_folded = sum(line.startswith(_FOLD) for line in lines) > lines.count(_END_OF_FOLD)
    rest = "The rest is too long for a comment. The JSON report has all of it.\n"
    return "\n".join([*lines, "", *([_END_OF_FOLD, ""] * is_folded), rest])


def _folded(title: str, blocks: Iterable[str | None]) -> list[str]:
    inside = list(filter(None, blocks))
    return [f"{_FOLD}{title}</summary>", *inside, _END_OF_FOLD] if inside else []


def _name(function: Function, comparison: Comparison, links: CodeLinks | None) -> str:
    text = code(function.function[:LONGEST_NAME])
    url = profile_wording.link(function, comparison, links)
    return f"[{text}]({url})" if url else text


def _verdict(finding: Finding) -> str:
    return f"**{wording.verdict(finding)}**" if finding.regression else wording.verdict(finding)


def _summary(changed: list[Finding], name: Namer) -> str | None:
    def first(finding: Finding) -> str:
        function = profile_wording.first_function(finding)
        return name(function) if function else ""

    rows = [[_verdict(f), code(f.case), *wording.figures(f)[:2], first(f)] for f in changed]
    return table([*wording.COLUMNS[:4], "First function"], rows) if rows else None


def _unmeasured(review: Review) -> Iterator[str | None]:
    for title, codes in review_wording.unmeasured(review):
        items = [
            f"- {code(review_wording.place(c)[: 2 * LONGEST_NAME])}" for c in codes[:CODES_SHOWN]
        ]
        more = [f"- and {len(codes) - CODES_SHOWN} more"] * (len(codes) > CODES_SHOWN)
        yield "\n".join([f"{title}:", *items, *more])
    yield review_wording.without_a_base(review)


def _choices(review: Review) -> Iterator[str | None]:
    yield "\n".join(f"- {code(c.case)}: {code(review_wording.reason(c))}" for c in review.chosen)
    yield review_wording.screening(review)


def _details(findings: list[Finding], name: Namer) -> Iterator[str | None]:
    yield _results(findings)
    for finding in findings:
        yield _cause(finding)
        # Indented, it is a block of code that no line of it can end.
        yield from (
            "\n".join(f"    {line}" for line in text.splitlines())
            for text in explanation.tracebacks(finding)
        )
        # After the tracebacks, since an indented block would continue a list.
        yield "\n".join(f"- {code(note)}" for note in explanation.notes(finding))
        yield from _profile(finding, name)


def _profile(finding: Finding, name: Namer) -> Iterator[str | None]:
    lead = profile_wording.lead(finding)
    yield lead if finding.profile else lead and code(lead)
    rows = [
        [
            name(f),
            code(place) if (place := profile_wording.place(f)) else "",
            profile_wording.seconds(f.base, f.head),
        ]
        for f in profile_wording.functions(finding)
    ]
    yield table(["Function", "Where", "Time, base to head"], rows) if rows else None
    yield (rest := profile_wording.rest(finding)) and code(rest)


def _results(findings: list[Finding]) -> str | None:
    rows = [[_verdict(f), code(f.case), *wording.figures(f)] for f in findings]
    return table(wording.COLUMNS, rows) if rows else None


def _cause(finding: Finding) -> str | None:
    why = explanation.why(finding)
    if why is None:
        return None
    # A failure's message and a cause's names come from the measured code.
    causes = [finding.cause, *(measured.cause for measured in finding.measures.values())]
    is_ours = not (finding.absences or finding.own or finding.tests or any(causes))
    text = f"{code(finding.case)}: {why if is_ours else code(why)}"
    if not wording.functions(finding):
        return text
    rows = [
        [code(function.function), code(wording.place(function)), wording.call_counts(function)]
        for function in wording.functions(finding)
    ]
    return f"{text}\n\n{table(['Function', 'Where', 'Calls, base to head'], rows)}"
