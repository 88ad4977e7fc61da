"""asv's commands and ours count alike, and asv's table shows the judge's findings."""

import json

import pytest
from helpers import SINGLE

COUNTS = r"envs.Single.track_rollout_(calls|operators)\('CartPole-v1', 'cpu'\)"


def test_asv_run_and_compare_give_the_same_counts(on_pypi, releases):
    tags = "v0.13.2", "v0.14.1"
    commits = list(map(releases.history.repository.resolve, tags))
    (on_pypi.root / "commits").write_text("\n".join(commits))
    on_pypi.asv("run", "HASHFILE:commits", "-b", COUNTS)
    on_pypi.compare(*tags, "-b", SINGLE, "--counts-only", "--json=r.json")

    (found,) = json.loads((on_pypi.root / "r.json").read_text())["benchmarks"]
    compared = {"calls": found["calls"], "operators": found["measures"]["operators"]}
    for measure, sides in compared.items():
        name = f"envs.Single.track_rollout_{measure}"
        stored = [on_pypi.row(commit, name)["result"][0] for commit in commits]
        assert [sides["base"], sides["head"]] == stored
        assert min(stored) > 10
    # Else a command that swapped the sides would pass.
    assert found["calls"]["base"] != found["calls"]["head"]
    assert compared["operators"]["verdict"] == "same"


def test_asv_compare_splits_by_verdict_and_sorts_by_ratio(on_pypi):
    on_pypi.add_stored_sample()
    process = on_pypi.start("asv", "compare", "v0.6.0", "v0.7.0", "--split", "--sort", "ratio")
    screen = process.communicate(timeout=120)[0]
    assert process.returncode == 0, screen

    tables = {}
    for part in screen.split("Benchmarks that ")[1:]:
        title, _, table = part.partition(":")
        lines = [line for line in table.splitlines() if line.startswith("|")][2:]
        tables[title] = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    worse, same = tables["have got worse"], tables["have stayed the same"]
    assert {row[0] for row in worse} == {"+"}
    assert {row[0] for row in same} == {""}
    for rows in (worse, same):
        ratios = [float(row[3].lstrip("~")) for row in rows if row[3] != "n/a"]
        assert ratios == sorted(ratios, reverse=True)
        assert ratios[0] > ratios[-1]
    (calls,) = (row for row in worse if "Transformed.track_rollout_calls" in row[4])
    assert list(map(float, calls[1:4])) == pytest.approx([1141.6, 2448.32, 2.14], rel=0.005)
    assert any("Single.track_rollout_operators" in row[4] for row in same)
