"""The comment on a pull request. Its words are made here: only figures come from the artifact."""

from collections.abc import Sequence
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.store.records import Record, read_json
from torchrl_asv.suite import Case
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.workflows.intake import MALFORMED, describe_flaw, require_plain_files

REPORT, PAGE = "compare.json", "review.html"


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
        return comparison_markdown(comparison, links), comparison.exit_status
    except (UserError, *MALFORMED) as error:
        raise UserError(describe_flaw(error)) from None


def _comparison(report: Record, cases: Sequence[Case]) -> Comparison:
    comparison, known = Comparison.model_validate(report), {str(case): case for case in cases}
    for finding in comparison.benchmarks:
        # A comment has these outside a code span.
        finding.unit, finding.per = known[finding.case].unit, known[finding.case].per
    return comparison
