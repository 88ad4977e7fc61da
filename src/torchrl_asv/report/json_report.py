"""A comparison as JSON. Fields are only ever added: programs depend on them."""

from dataclasses import asdict
from typing import Any

from torchrl_asv.measure.outcome import Comparison, Outcome
from torchrl_asv.report import wording


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    review = comparison.review
    return {
        "schema": 1,
        "regression": bool(comparison.regressions),
        "base": asdict(comparison.base),
        "head": asdict(comparison.head),
        "tensordict_differs": comparison.base.tensordict != comparison.head.tensordict,
        "seconds": round(comparison.seconds, 1),
        "benchmarks": list(map(outcome_json, comparison.outcomes)),
        "unreached": list(map(asdict, review.unreached if review else ())),
        "review": review and asdict(review),
        "imports": comparison.imports and list(map(asdict, comparison.imports)),
    }


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    estimate, calls, profile = outcome.estimate, outcome.calls, outcome.profile
    return {
        "name": outcome.case.name,
        "params": outcome.case.values,
        "param_names": list(outcome.case.param_names),
        "ratio": estimate and estimate.ratio,
        "low": estimate and estimate.low,
        "high": estimate and estimate.high,
        "verdict": outcome.verdict,
        "regression": outcome.is_regression,
        "threshold": outcome.threshold,
        "pairs": len(outcome.ratios),
        "pair_ratios": list(outcome.ratios),
        "unit": outcome.case.unit,
        "per": outcome.case.per,
        "base_value": outcome.base_value,
        "head_value": outcome.head_value,
        "why": wording.why(outcome),
        "timed": outcome.timed,
        "budget_to_settle": outcome.budget_to_settle,
        "absences": list(map(asdict, outcome.absences)),
        "calls": calls
        and {
            "name": calls.counted.name,
            "params": calls.counted.values,
            "base": calls.base,
            "head": calls.head,
            "functions": list(map(asdict, calls.functions)),
        },
        "profile": profile
        and {
            "functions": list(map(asdict, profile.functions)),
            "waiting": list(map(asdict, profile.waiting)),
            "samples": list(profile.samples),
        },
        "not_profiled": outcome.not_profiled,
    }
