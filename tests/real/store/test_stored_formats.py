"""Real results in each format that has been released. A sample is never edited or removed.

In format-1, the files of v0.14.1 were written by the first release, and the others by the second.
"""

import json
import shutil
from functools import partial

import pytest
from helpers import ROOT, Workspace, snapshot

from experiments.browser import site_data
from torchrl_asv.store.records import FORMAT, read_records
from torchrl_asv.store.runs import result_files

SAMPLES = sorted(ROOT.glob("tests/stored/format-*"))


def numbers_in(path):
    rows = json.loads(path.read_text())["results"].values()
    return sorted(value for row in rows for value in row[0] if value is not None and value == value)


def test_there_is_a_sample_of_every_format():
    assert [sample.name for sample in SAMPLES] == [f"format-{n + 1}" for n in range(FORMAT)]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_sample_opens_whole(tmp_path, sample):
    workspace = Workspace(tmp_path / "folder", "pypi")
    before = snapshot(copy := shutil.copytree(sample, tmp_path / "copy"))
    workspace.tool("merge", copy)
    assert "damaged" not in workspace.asv("publish", "--no-pull")
    assert snapshot(copy) == before

    site, runs, rows = workspace.root / "html/pypi", {}, []
    for setup in json.loads((site / "observatory/data/suite.json").read_text())["setups"]:
        shown = partial(site_data, site, machine=setup["machine"])
        lines = [shown(f"timelines/{number}") for number in setup["tried"]]
        rows += (row for entry in shown("changes") for row in entry["rows"])
        for run, *points in zip(shown("versions"), *lines, strict=True):
            values = sorted(point[0] for point in points if isinstance(point, list))
            (path,) = sample.glob(f"{setup['machine']}/{run['commit'][:8]}-*.json")
            assert values == pytest.approx(numbers_in(path), rel=1e-3)
            assert run["release"] or run["label"].startswith("nightly")
            assert run["tensordict"]
            runs[run["commit"][:8]] = run
    assert len(runs) == len(result_files(sample))
    confirmed = {(r["name"], r["commit"]) for r in rows if r["evidence"] == "confirmed"}
    stored = (f for f in read_records(sample / "findings.jsonl") if not f.get("superseded"))
    assert confirmed == {(finding["name"], finding["commit"]) for finding in stored}
    (commit,) = (commit for commit, run in runs.items() if run["label"] == "v0.6.0")
    machine = f"--machine={result_files(sample, commit)[0].parent.name}"
    assert "envs.Transformed.time_rollout" in workspace.asv("compare", "v0.6.0", "v0.7.0", machine)
