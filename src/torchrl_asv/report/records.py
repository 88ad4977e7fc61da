"""The reports for programs: findings with their sentences, as plain JSON values."""

from torchrl_asv.measure.reports import CaseSearch, Comparison
from torchrl_asv.report import blame_wording, explanation
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record


def finding_record(finding: Finding) -> Record:
    # What `compare` says of an unknown verdict is about its own budget.
    is_blames = finding.commit and finding.verdict == "unknown"
    record = finding.dump() | {"why": None if is_blames else explanation.why(finding)}
    return record | {"basis": blame_wording.basis(finding)} if finding.candidates else record


def comparison_record(comparison: Comparison) -> Record:
    benchmarks = list(map(finding_record, comparison.benchmarks))
    return {"schema": 1, **comparison.model_dump(mode="json"), "benchmarks": benchmarks}


def blame_record(results: list[CaseSearch], seconds: float) -> Record:
    return {
        "schema": 1,
        "complete": all(result.is_finished for result in results),
        "seconds": round(seconds, 1),
        "steps": [finding_record(change) for result in results for change in result.changes],
        "unresolved": [finding_record(span) for result in results for span in result.unresolved],
        "benchmarks": [
            {
                "name": result.case.name,
                "params": result.case.values,
                "overall": result.overall and finding_record(result.overall),
                "absence": result.absence,
            }
            for result in results
        ],
    }
