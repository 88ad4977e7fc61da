"""`torchrl_asv.history`, on the results of each stored format."""

import itertools
import json
import math
import shutil
from collections import Counter
from datetime import datetime

import pytest
from helpers import STORED, snapshot

import torchrl_asv

FORMATS = ["format-1", "format-2", "format-3"]


def numbers_in(folder):
    """Reads asv's files with none of our code."""
    for path in folder.glob("*/*-*.json"):
        data = json.loads(path.read_text())
        for name, values in data["results"].items():
            row = dict(zip(data["result_columns"], values, strict=False))
            cells = zip(itertools.product(*row["params"]), row["result"] or (), strict=False)
            for params, value in cells:
                if value is not None and math.isfinite(value):
                    case = f"{name}({', '.join(params)})" if params else name
                    yield path.parent.name, data["env_name"], data["commit_hash"], case, value


@pytest.mark.parametrize("sample", FORMATS)
def test_every_stored_number_appears_once_in_a_flat_row(sample):
    before = snapshot(folder := STORED.with_name(sample))
    rows = torchrl_asv.history(folder)
    keys = [
        tuple(map(row.get, ("machine", "environment", "commit", "case", "value"))) for row in rows
    ]
    stored = Counter(numbers_in(folder))
    assert len(stored) > 1
    assert Counter(key for key in keys if key[-1] is not None) == stored
    assert len({key[:-1] for key in keys}) == len(rows)
    for row in rows:
        assert row.keys() == rows[0].keys()
        assert all(isinstance(v, str | int | float | datetime | None) for v in row.values())
        assert (row["value"] is None) == bool(row["failed"] or row["skipped"])
        assert row["source"] == sample
    assert [row["date"] for row in rows] == sorted(row["date"] for row in rows)
    assert any(row["reference"] for row in rows) == (sample != "format-1")
    assert snapshot(folder) == before


def test_a_folder_above_gives_every_source(tmp_path):
    for sample in FORMATS:
        shutil.copytree(STORED.with_name(sample), tmp_path / "results" / sample)
    sizes = {sample: len(torchrl_asv.history(STORED.with_name(sample))) for sample in FORMATS}
    for folder in (tmp_path, str(tmp_path / "results")):
        assert Counter(row["source"] for row in torchrl_asv.history(folder)) == sizes


def test_a_folder_with_no_results_is_refused(tmp_path):
    with pytest.raises(torchrl_asv.UserError, match="holds no results"):
        torchrl_asv.history(tmp_path)
