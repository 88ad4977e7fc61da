"""The two pages about the suite say what is true of it."""

import json
import re

from helpers import ROOT


def test_the_catalogue_is_up_to_date(on_pypi):
    (on_pypi.root / "benchmarks/faults.py").unlink()
    page = on_pypi.start("torchrl-asv", "catalogue").communicate()[0]
    assert page == (ROOT / "docs/benchmarks.md").read_text()


def test_every_class_says_why_it_matters(benchmarks):
    assert [b["name"] for b in benchmarks if not b["about"]] == []


def test_the_example_gets_its_time_counts_and_comparison_with_no_other_edit(on_git, repo):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/adding.md").read_text(), re.S)
    (on_git.root / "benchmarks/example.py").write_text("\n".join(examples))
    on_git.asv("run", f"{repo.mended}^!", "-b", "Normalized|Drawing")
    assert on_git.row(repo.mended, "example.Drawing.time_rand")["result"][0] > 0
    for method in ("time_rollout", "track_rollout_calls", "track_rollout_operators"):
        assert min(on_git.row(repo.mended, f"example.Normalized.{method}")["result"]) > 0

    options = ["-b", r"Normalized.*\(50", "--budget=1s", "--threshold=900%", "--json=report.json"]
    on_git.compare(repo.first, repo.mended, *options)
    (benchmark,) = json.loads((on_git.root / "report.json").read_text())["benchmarks"]
    assert benchmark["ratio"] > 0
