import io
from dataclasses import replace
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.measure.counts import count
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.settings import Settings
from torchrl_asv.report import explanation, plans, wording
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.records import comparison_record
from torchrl_asv.report.terminal import print_comparison
from torchrl_asv.store.finding import Absence, Measured
from torchrl_asv.suite import Case

CASE = Case("envs.Single.time_rollout", ("'CartPole-v1'", "2"), 0, ("env", "workers"))
SIDE = Version("v1", None, "1.0", "0.1")
SLOWER = finding_of(CASE, 0.03, Estimate(2, 1.9, 2.1, 1e-4, 2e-4), pairs=4)
SAME = finding_of(CASE, 0.03, Estimate(1, 0.99, 1.01, 1e-4, 1e-4), pairs=4)
HOSTILE = "``` <img src=x> @everyone \\| [bold]a[/nope](b) |\n# title \x1b[2J"


def comparison(*findings, head=SIDE):
    return Comparison(base=SIDE, head=head, benchmarks=findings, seconds=1)


def compare_calls(case, base, head):
    replies = {
        side: {"value": sum(entry["calls"] for entry in functions), "functions": functions}
        for side, functions in (("base", base), ("head", head))
    }
    return count(SimpleNamespace(ask=lambda *_: replies), case, calls_only=True).calls


def calls(function, count, file="torchrl/a.py", line=1, caller=None):
    return {"function": function, "file": file, "line": line, "calls": count, "caller": caller}


@pytest.mark.parametrize(
    ("base", "head", "verdict", "status"),
    [
        (None, "failed", "failed", 1),
        ("failed", "failed", "failed", 1),
        (None, "skipped", "skipped", 1),
        ("skipped", "skipped", "skipped", 0),
        ("skipped", None, "skipped", 0),
        ("failed", None, "failed", 0),
    ],
)
def test_what_counts_as_a_regression(base, head, verdict, status):
    absences = tuple(
        Absence(s, kind, "why") for s, kind in (("base", base), ("head", head)) if kind
    )
    finding = finding_of(CASE, 0.03, None, absences=absences)
    assert (finding.verdict, comparison(finding, SAME).exit_status) == (verdict, status)
    assert comparison(finding).exit_status == (status or 2)


@pytest.mark.parametrize("time", [SAME, SLOWER, finding_of(CASE, 0.03, Estimate.between(2, 1))])
@pytest.mark.parametrize("verdict", ["slower", "faster", "same", "unknown"])
def test_a_rise_in_any_measure_is_a_regression_in_every_report(time, verdict):
    operators = Measured(
        base=10, head={"slower": 20, "faster": 5}.get(verdict, 10), verdict=verdict
    )
    result = comparison(time.replace(measures={"operators": operators}))
    expected = "slower" in (time.verdict, verdict)
    report = comparison_record(result)
    (entry,) = report["benchmarks"]
    assert (entry["regression"], report["regression"], result.exit_status) == (expected,) * 3
    assert (entry["verdict"], entry["measures"]) == (
        time.verdict,
        {"operators": operators.model_dump()},
    )
    assert wording.headline(result).startswith("Regression") == expected
    assert Comparison.model_validate(report).regression == expected
    if verdict == "slower":
        assert "Torch operators per frame: 10.0 to 20.0" in comparison_markdown(result)


def test_an_open_measure_is_no_pass_in_any_report():
    first_use = Measured(base=1, head=1.2, verdict="unknown", low=0.9, high=1.6, threshold=0.25)
    result = comparison(SAME.replace(measures={"first_use": first_use}))
    assert result.exit_status == 3
    assert wording.headline(result).startswith("Not settled")
    assert "| open in first use |" in comparison_markdown(result)


def test_a_stored_regression_flag_does_not_outweigh_the_verdicts():
    report = comparison_record(comparison(SLOWER))
    report["benchmarks"][0]["regression"] = report["regression"] = False
    assert Comparison.model_validate(report).exit_status == 1


def test_a_function_that_only_moved_is_no_change():
    base = [calls("moved", 500), calls("grew", 1), calls("len", 1, None, None)]
    head = [
        calls("moved", 500, "torchrl/b.py"),
        calls("grew", 9, line=7),
        calls("len", 99, None, None),
    ]
    change = compare_calls(CASE, base, head)
    assert [(f.function, f.line) for f in change.functions] == [("grew", 7), ("len", None)]
    assert (change.base, change.head) == (502, 608)


def test_a_library_is_shown_once_with_the_function_that_called_it():
    step = {"function": "step", "file": "torchrl/a.py", "line": 3}
    head = [calls(name, n, "importlib.py", 9, step) for name, n in (("join", 25), ("stat", 20))]
    change = compare_calls(CASE, [calls("grew", 1)], [*head, calls("grew", 2)])
    assert [f.function for f in change.functions] == ["join", "grew"]
    assert wording.place(change.functions[0]).endswith("called under step at torchrl/a.py:3")


@pytest.mark.parametrize(
    ("head", "phrase"), [(190, "moved with the time"), (101, "waiting or native")]
)
def test_calls_are_blamed_only_when_they_moved_enough(head, phrase):
    change = compare_calls(CASE, [calls("f", 100)], [calls("f", head)])
    assert phrase in explanation.why(SLOWER.replace(calls=change))


def test_a_comment_leads_with_the_verdict_and_names_a_changed_tensordict():
    text = comparison_markdown(comparison(SAME, SLOWER, head=replace(SIDE, tensordict="0.2")))
    assert text.startswith("### Regression: 1 slower, 1 same\n")
    assert "different tensordict" in text
    assert "different tensordict" not in comparison_markdown(comparison(SAME))


def test_a_long_comment_fits_in_github():
    assert len(comparison_markdown(comparison(*[SLOWER] * 2000))) < 65_536


def test_outside_text_stays_text():
    case = replace(CASE, name=HOSTILE)
    change = compare_calls(
        replace(case, params=("1",)), [calls(HOSTILE, 1, HOSTILE)], [calls("g", 5)]
    )
    failed = finding_of(case, 0.03, None, absences=(Absence("head", "failed", HOSTILE),))
    result = comparison(
        SLOWER.replace(name=HOSTILE, calls=change), failed, head=replace(SIDE, label=HOSTILE)
    )

    tokens = MarkdownIt("commonmark").enable("table").parse(comparison_markdown(result))
    inline = [child for token in tokens for child in token.children or []]
    assert {
        child.type for child in inline if "everyone" in child.content or "<img" in child.content
    } == {"code_inline"}
    assert sum(token.type == "heading_open" for token in tokens) == 1

    screen = io.StringIO()
    print_comparison(result, Console(file=screen, width=200))
    assert "[bold]a[/nope]" in screen.getvalue()
    assert "\x1b" not in screen.getvalue()


def test_json_has_the_fixed_fields():
    report = comparison_record(comparison(SLOWER))
    fixed = {"name": CASE.name, "params": ["CartPole-v1", 2], "ratio": 2, "low": 1.9, "high": 2.1}
    assert report["schema"] == 1
    assert report["benchmarks"][0].items() >= {**fixed, "verdict": "slower"}.items()


def test_an_open_case_never_reads_as_a_pass_and_says_what_would_settle_it():
    unknown = finding_of(CASE, 0.03, Estimate(1.02, 0.96, 1.09, 1, 1.02), budget_to_settle=300)
    text = comparison_markdown(comparison(SAME, unknown))
    assert text.startswith("### Not settled, a regression is still possible: 1 unknown, 1 same")
    assert "from -4.0% to +9.0% is still possible. A budget of 300s should settle it." in text


def test_the_plan_promises_no_time_for_a_users_tests():
    test = Case("a", (), 0, in_process=True, own="{}", own_kind="pytest")
    assert "2 cases: at least 21 s" in plans.comparison([test] * 2, Settings(300))[0]


@pytest.mark.parametrize(
    ("cases", "budget", "phrase"),
    [(2, None, "2 cases: about 21 s"), (8, 30, "about 3 can get"), (1, 5, "too small for any")],
)
def test_the_first_lines_say_what_a_comparison_will_take(cases, budget, phrase):
    assert phrase in " ".join(
        plans.comparison([Case("a", (), 0, in_process=True)] * cases, Settings(300, budget))
    )
