"""Says of each changed function what gave it a verdict."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from torchrl_asv.judge.verdict import finding_of
from torchrl_asv.measure.review import ChangedCode, Code, Review
from torchrl_asv.review.choice import Chooser
from torchrl_asv.review.diff import Edit
from torchrl_asv.store.finding import Absence, Finding
from torchrl_asv.suite import Case


def account(
    review: Review,
    chooser: Chooser,
    findings: Mapping[Case, Finding],
    tested: Mapping[Edit, Case],
    reasons: Mapping[Edit, str],
) -> tuple[Review, list[Finding]]:
    """Returns the review with its functions, and the findings that it reports.

    A test that gives no number is passed over, since it is the base's and the change may fix it.
    """
    measured = {
        c for c, f in findings.items() if f.ratio or f.regression or (f.calls and not f.timed)
    }
    functions, untimed = dict[str, ChangedCode](), []
    # By file: the names outside functions that nothing measured.
    names = defaultdict[str, list[str]](list)
    for edit in chooser.edits:
        code = ChangedCode(
            edit.file, edit.function, edit.kind, reason=reasons.get(edit), overrides=edit.overrides
        )
        test = findings[tested[edit]] if edit in tested else None
        if test and not test.absences and tested[edit] in measured:
            values = {"base": test.base_value, "head": test.head_value, "verdict": test.verdict}
            code = replace(code, measured_by="test", reason=None, **values)  # type: ignore[arg-type]
        elif measured & chooser.cases_of(edit):
            code = replace(code, measured_by="case", reason=None)
        elif test and test.absences:
            code = replace(code, reason=f"its tests did not repeat: {test.absences[0].reason}")
        if code.measured_by == "nothing" and edit.affects_old_code and chooser.cases_of(edit):
            untimed.append(Code(edit.file, edit.function))
        if code.measured_by == "nothing" and edit.affects_old_code and edit.names:
            names[edit.file] += edit.names
            code = replace(code, reason=", ".join(names[edit.file]))
        # A file's other code is measured only if every part of it is.
        if edit.key not in functions or code.measured_by == "nothing":
            functions[edit.key] = code
    shown = [finding for case, finding in findings.items() if not _is_passed_over(case, finding)]
    kept = {str(c) for c, finding in findings.items() if not _is_passed_over(c, finding)}
    chosen = tuple(c for c in review.chosen if c.case in kept)
    return replace(
        review,
        edits=len(functions),
        functions=tuple(functions.values()),
        untimed=tuple(untimed),
        chosen=chosen,
        left_out=review.left_out + len(review.chosen) - len(chosen),
    ), shown + [_syntax_error(edit) for edit in chooser.edits if edit.error]


def _is_passed_over(case: Case, finding: Finding) -> bool:
    """Says whether tests gave no number, or a benchmark is too new for the base or too slow."""
    if case.own_kind == "pytest":
        return any(a.side == "base" or a.trouble == "timeout" for a in finding.absences)
    return case.own_kind == "function" and bool(finding.absences)


def _syntax_error(edit: Edit) -> Finding:
    absence = Absence("head", "failed", f"a syntax error in {edit.file}, {edit.error}")
    return finding_of(Case(edit.file, (), 0, per="call"), 0, None, absences=[absence])
