"""The comment on a pull request. Its words are made here: only figures come from the artifact."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from torchrl_asv.errors import UserError
from torchrl_asv.measure.outcome import Comparison
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.store.records import Record, read_json
from torchrl_asv.suite import Case
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.workflows.intake import MALFORMED, describe_flaw, require_plain_files

REPORT, TABLE, PAGE = "compare.json", "continuous.txt", "review.html"
MAX_TABLE_CHARACTERS = 4000


def read_verdict(
    artifact: Path, base: str, head: str, cases: Sequence[Case], links: CodeLinks | None = None
) -> tuple[str, int]:
    """Returns the comment's Markdown, and the exit status of the comparison."""
    try:
        if not (artifact / REPORT).is_file():
            raise UserError("The measuring job left no report. Its log says why.")
        require_plain_files(artifact)
        comparison = _comparison(read_json(artifact / REPORT), cases)
        if (comparison.base.commit, comparison.head.commit) != (base, head):
            raise UserError("The report is about other commits.")
        table = _table(artifact / TABLE) if comparison.outcomes else ""
        return comparison_markdown(comparison, links) + table, comparison.exit_status
    except (UserError, *MALFORMED) as error:
        raise UserError(describe_flaw(error)) from None


def _comparison(report: Record, cases: Sequence[Case]) -> Comparison:
    known = {(case.name, *case.values): asdict(case) for case in cases}

    def outcome(entry: Record) -> Record:
        estimate, calls = {k: entry[k] for k in ("ratio", "low", "high", "verdict")}, entry["calls"]
        return entry | {
            "case": known[entry["name"], *entry["params"]],
            "ratios": entry["pair_ratios"],
            "estimate": None if entry["ratio"] is None else estimate,
            "calls": calls and calls | {"counted": known[calls["name"], *calls["params"]]},
        }

    outcomes = list(map(outcome, report["benchmarks"]))
    return TypeAdapter(Comparison).validate_python(report | {"outcomes": outcomes})


def _table(path: Path) -> str:
    text = path.read_text(errors="replace")[:MAX_TABLE_CHARACTERS] if path.is_file() else ""
    # The fence must be longer than any run of backticks, and counts towards the comment's size.
    text, fence = re.sub("`{3,}", "``", text), "```"
    return (
        "\n<details><summary>asv continuous --quick, a short run of its own</summary>\n\n"
        f"{fence}text\n{text.strip() or 'It printed no table.'}\n{fence}\n\n</details>\n"
    )
