"""The comment on a pull request. Its words are made here: only figures come from the artifact."""

from collections.abc import Sequence
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.store.records import Record, read_json
from torchrl_asv.suite import Case
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.versions.sources import version_at
from torchrl_asv.workflows.intake import MALFORMED, describe_flaw, require_plain_files

REPORT, PAGE = "compare.json", "review.html"
TORCHRL_HOME = "https://github.com/pytorch/rl"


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
            if not _is_of_tensordict(comparison, base, head):
                raise UserError("The report is about other commits.")
            links = links and CodeLinks(TORCHRL_HOME, tensordict=links.torchrl)
        return comparison_markdown(comparison, links), comparison.exit_status
    except (UserError, *MALFORMED) as error:
        raise UserError(describe_flaw(error)) from None


def _is_of_tensordict(comparison: Comparison, base: str, head: str) -> bool:
    """Says whether the commits are the sides' tensordicts. With no edit, a report names none."""
    if comparison.base.commit != comparison.head.commit:
        return False
    if comparison.review and not (comparison.review.edits or comparison.benchmarks):
        return True
    sides = (comparison.base, base), (comparison.head, head)
    return all((side.tensordict or "").endswith(version_at("", commit)) for side, commit in sides)


def _comparison(report: Record, cases: Sequence[Case]) -> Comparison:
    comparison, known = Comparison.model_validate(report), {str(case): case for case in cases}
    for finding in comparison.benchmarks:
        # A comment has these outside a code span.
        # A finding that is of no case is of a function, a benchmark of TorchRL's or a file.
        case = known.get(finding.case) or Case(finding.case, (), 0, per="call")
        finding.unit, finding.per = case.unit, case.per
    return comparison
