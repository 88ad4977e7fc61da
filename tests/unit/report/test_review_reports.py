import json

import pytest
from markdown_it import MarkdownIt
from reviews import BASE, CASES, HEAD, HOSTILE_NAME, reviewed

from torchrl_asv.measure.review import ChangedCode, Code, Review
from torchrl_asv.report import wording
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.records import comparison_record
from torchrl_asv.store.finding import Absence
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.workflows.verdict import read_verdict

LINKS = CodeLinks("https://github.com/o/rl")
UNREACHED = (ChangedCode("torchrl/a.py", "f"),)
NEW = (ChangedCode("torchrl/a.py", "g", "new"),)


def test_a_comment_has_the_verdict_then_the_changes_and_folds_the_rest():
    text = comparison_markdown(reviewed(), LINKS)
    shown, _, folded = text.partition("<details>")
    assert text.startswith("### Regression: 1 slower, 1 same. Not measured: 1 piece")
    assert f"[`Env.step`](https://github.com/o/rl/blob/{HEAD.commit}/torchrl/env.py#L12)" in shown
    assert "Env.step_unused" in shown
    assert "losses.Eager" not in shown
    assert all(part in folded for part in ("losses.Eager", "20 to 120 µs", "most often"))


@pytest.mark.parametrize(
    ("file", "version", "url"),
    [
        ("tensordict/base.py", "0.15.3", "pytorch/tensordict/blob/v0.15.3/tensordict/base.py#L7"),
        (
            "tensordict/base.py",
            "0.14.0+g54a51073",
            "pytorch/tensordict/blob/54a51073/tensordict/base.py#L7",
        ),
        ("tensordict/base.py", "2026.10.8", None),
        ("tensordict/base.py", "0.15.3 in /home/me", None),
        ("torchrl/../../../other/x.py", "1.0.0", None),
    ],
)
def test_a_link_goes_only_where_the_line_is(file, version, url):
    assert LINKS.line(file, 7, "c" * 40, version) == (url and f"https://github.com/{url}")


def test_a_hostile_name_stays_text_in_the_comment():
    for file in ("torchrl/env.py", HOSTILE_NAME):
        text = comparison_markdown(reviewed(HOSTILE_NAME, file), LINKS)
        page = MarkdownIt("commonmark").enable("table").render(text)
        assert "&lt;img src=x" in page
        assert not any(markup in page for markup in ("<img", "</script", 'href="x"', "<h1"))
        assert page.count("<details>") == page.count("</details>") == 3


@pytest.mark.parametrize("copies", [200, 5000])
def test_a_long_comment_is_cut_with_its_folds_closed(copies):
    text = comparison_markdown(reviewed(copies=copies), LINKS)
    assert 50_000 < len(text) <= 60_000
    assert text.count("<details>") == text.count("</details>")
    assert text.endswith("The JSON report has all of it.\n")


@pytest.mark.parametrize(
    ("review", "headline"),
    [
        (Review(), "Nothing to measure"),
        (Review(1, UNREACHED), "Not measured: no case runs the changed code"),
        (Review(1, UNREACHED, untimed=(Code("torchrl/a.py", "f"),)), "Not measured: no case times"),
        (Review(1, NEW), "Nothing to compare"),
    ],
)
def test_a_diff_that_reaches_nothing_is_no_pass(review, headline):
    result = reviewed().model_copy(update={"benchmarks": [], "review": review})
    assert wording.headline(result).startswith(headline)
    assert "no regression" not in comparison_markdown(result).lower()
    assert result.exit_status == 0


def test_cases_that_were_asked_for_and_miss_the_change_are_no_pass_either():
    result = reviewed(copies=0).model_copy(update={"review": Review(1, UNREACHED)})
    assert wording.headline(result).startswith("Not measured")


def test_a_traceback_stays_text_beside_the_notes_of_a_script():
    absence = Absence("head", "failed", "why", "@someone [link](https://example.invalid)")
    result = reviewed()
    result.benchmarks = [result.benchmarks[0].replace(absences=[absence], state={"x": ("1", "2")})]
    assert "<a href" not in MarkdownIt("commonmark").render(comparison_markdown(result))


def test_an_override_that_nothing_measured_is_no_pass():
    override = ChangedCode("torchrl/a.py", "Env._step", "new", overrides=True)
    result = reviewed().model_copy(update={"benchmarks": [], "review": Review(1, (override,))})
    assert wording.headline(result).startswith("Not measured")


def test_new_code_gets_one_line_and_leaves_the_headline_alone():
    edited = ChangedCode("torchrl/a.py", "f", measured_by="case")
    result = reviewed(copies=0).model_copy(update={"review": Review(31, (edited, *NEW * 30))})
    assert wording.headline(result) == "No regression: 1 same"
    assert "no base to be slower than: 30 pieces" in comparison_markdown(result)
    assert comparison_record(result)["unreached"] == []


def test_the_workflow_rebuilds_the_comment_from_the_json(tmp_path):
    result = reviewed()
    report = comparison_record(result)
    assert report["unreached"] == [{"file": "torchrl/env.py", "function": "Env.step_unused"}]
    fixed = {"function", "file", "line", "base", "head", "process"}
    assert report["benchmarks"][1]["profile"]["functions"][0].keys() >= fixed
    (tmp_path / "compare.json").write_text(json.dumps(report))
    text, status = read_verdict(tmp_path, BASE.commit, HEAD.commit, CASES, LINKS)
    assert status == 1
    assert text.startswith(comparison_markdown(result, LINKS))
