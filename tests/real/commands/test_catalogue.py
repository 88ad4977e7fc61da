"""The two pages about the suite say what is true of it."""

import json
import re

import pytest
from helpers import ROOT


def test_the_catalogue_is_up_to_date(forked_pypi):
    (forked_pypi.root / "benchmarks/faults.py").unlink()
    page = forked_pypi.start("torchrl-asv", "catalogue").communicate()[0]
    assert page == (ROOT / "docs/benchmarks.md").read_text()


def test_every_class_says_why_it_matters(benchmarks):
    assert benchmarks
    assert [b.name for b in benchmarks if not b.about] == []


@pytest.mark.slow
def test_the_examples_get_their_time_counts_and_comparison_with_no_other_edit(forked_git, repo):
    """test_manual.py gives the page's first example to `asv run`."""
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/adding.md").read_text(), re.S)
    (forked_git.root / "benchmarks/example.py").write_text("\n".join(examples))
    options = "--budget=1s", "--threshold=900%", "--no-profile", "--json=report.json"
    forked_git.compare(repo.first, repo.mended, "-b", "example.Drawing", *options)
    (benchmark,) = json.loads((forked_git.root / "report.json").read_text())["benchmarks"]
    assert (benchmark["name"], benchmark["per"]) == ("example.Drawing.time_rand", "draw")
    assert benchmark["head_value"] > 0
    assert benchmark["calls"]["head"] > 0
    assert benchmark["measures"]["operators"]["head"] > 0
