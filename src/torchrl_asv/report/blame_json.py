"""Blame's results as JSON, and as they are stored. Fields are only ever added."""

from dataclasses import asdict

from torchrl_asv.measure.culprit import CaseFindings, Change, Span
from torchrl_asv.report import blame_wording
from torchrl_asv.report.json_report import outcome_json
from torchrl_asv.store.records import Record

_SIZE = ("ratio", "low", "high", "verdict", "pairs")
_IN_GIT = ("before_commit", "commit", "subject", "url", "pull_request")


def blame_json(results: list[CaseFindings], seconds: float) -> Record:
    return {
        "schema": 1,
        "complete": all(result.is_finished for result in results),
        "seconds": round(seconds, 1),
        "steps": [change_json(change) for result in results for change in result.changes],
        "unresolved": [
            span_json(span) | {"kind": kind, "tensordict": _versions(span.tensordicts)}
            for result in results
            for kind, span in result.unresolved
        ],
        "benchmarks": [
            {
                "name": result.case.name,
                "params": result.case.values,
                "overall": result.overall and span_json(result.overall),
                "absence": result.absence,
            }
            for result in results
        ],
    }


def span_json(span: Span) -> Record:
    ends = {key: getattr(span, key) for key in ("before", "before_label", "commit", "label")}
    record = outcome_json(span.outcome) | ends | {"version": span.outcome.case.version}
    # What `compare` says of an unknown verdict is about its own budget.
    return record | ({"why": None} if span.outcome.verdict == "unknown" else {})


def change_json(change: Change) -> Record:
    before, after, narrowed = change.before, change.after, change.cause.tensordict_change
    calls, estimate = change.outcome.calls, change.outcome.estimate
    assert before.commit and after.commit
    return span_json(
        Span(before.commit, before.label, after.commit, after.label, change.outcome)
    ) | {
        "project": change.cause.project,
        "explained": bool(calls and estimate and calls.explains(estimate.ratio)),
        "subject": change.subject,
        "date": change.date,
        "url": change.url,
        "pull_request": change.pull_request,
        "exact": len(change.candidates) == 1,
        "candidates": list(change.candidates),
        "basis": blame_wording.basis(change),
        "tensordict": _versions((before.tensordict, after.tensordict)),
        "swaps": list(map(asdict, change.cause.swaps)),
        "bridge": change.cause.bridge and asdict(change.cause.bridge),
        "tensordict_step": narrowed
        and {"before": narrowed.before, "after": narrowed.after, "adjacent": narrowed.is_adjacent}
        | {key: outcome_json(narrowed.outcome)[key] for key in _SIZE}
        | {key: getattr(narrowed, key) for key in _IN_GIT},
    }


def _versions(both: tuple[str | None, str | None] | None) -> Record | None:
    return {"before": both[0], "after": both[1]} if both else None
