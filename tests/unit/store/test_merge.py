"""Merging loses no number, and refuses what must not share a series."""

import itertools
import json
import random
import shutil

import pytest
from asv.results import Results
from asv.runner import BenchmarkResult
from helpers import STORED, snapshot, wheel

from torchrl_asv.errors import UserError
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import Row
from torchrl_asv.store.levels import Level, Levels, PairedTime
from torchrl_asv.store.merge import Merge, find_results
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import read_records, write_records
from torchrl_asv.store.rows import renew_cases
from torchrl_asv.store.runs import Run, case_name, result_files
from torchrl_asv.store.wheels import Matches, Wheel

COMMIT = "a" * 40
GRID = [["1", "2", "3"], ["'cpu'", "'cuda'"]]


def store(folder, values, version="1", machine="box", cpu="Fast"):
    """Written by asv itself. `values` is by the index of the case."""
    description = {"machine": machine, "cpu": cpu}
    results = Results(description, {}, COMMIT, 0, "3.11", "env", {})
    samples = [[values[i]] * 3 if i in values else None for i in range(6)]
    numbers = [values.get(i, float("nan")) for i in range(6)]
    result = BenchmarkResult(numbers, samples, [1] * 6, 0, "", None)
    results.add_result({"name": "b", "version": version, "params": GRID}, result)
    (folder / machine).mkdir(parents=True)
    results.save(str(folder))
    (folder / machine / "machine.json").write_text(json.dumps(description | {"version": 1}))
    return folder


def every_number(run):
    rows = [run.row("b").dump(), *run.notes.repeats.get("b", [])]
    return {(i, v) for row in rows for i, v in enumerate(row["result"]) if v and v == v}


@pytest.mark.parametrize("seed", range(25))
def test_no_number_is_lost_and_merging_again_changes_nothing(tmp_path, seed):
    rng = random.Random(seed)
    workers = [{i: rng.uniform(1, 2) for i in rng.sample(range(6), 3)} for _ in range(3)]
    versions = rng.choice(["111", "121"])
    target, *sources = (store(tmp_path / str(n), workers[n], versions[n]) for n in range(3))
    for source in sources:
        Merge(source, target, print).apply()
    (path,) = result_files(target)
    assert every_number(Run.read(path)) == {item for worker in workers for item in worker.items()}
    if versions == "111":
        first = workers[2] | workers[1] | workers[0]
        loaded = Results.load(str(path))
        for index, value in first.items():
            assert loaded.get_result_value("b", GRID)[index] == value
            assert loaded.get_result_stats("b", GRID)[index]["q_25"] == pytest.approx(value, 1e-3)
        assert [Merge(source, target, print).apply() for source in sources] == [0, 0]


def test_other_hardware_keeps_its_own_series(tmp_path):
    target = store(tmp_path / "ours", {0: 1.0})
    Merge(store(tmp_path / "theirs", {0: 2.0}, machine="other", cpu="Slow"), target, print).apply()
    assert [path.parent.name for path in result_files(target)] == ["box", "other"]


@pytest.mark.parametrize("cause", ["different hardware", "ran with tensordict", "is damaged"])
def test_what_does_not_fit_is_refused_whole(tmp_path, cause):
    target = store(tmp_path / "ours", {0: 1.0})
    source = store(tmp_path / "theirs", {1: 2.0}, cpu="Slow" if "hardware" in cause else "Fast")
    Matches(target).keep(COMMIT, wheel("tensordict", "1", 0))
    if "tensordict" in cause:
        Matches(source).keep(COMMIT, Wheel("tensordict", "2", "", "1" * 64, 0))
    if "damaged" in cause:
        result_files(source)[0].write_text("{")
    before = snapshot(target)
    with pytest.raises(UserError, match=cause):
        Merge(source, target, print).apply()
    assert snapshot(target) == before


@pytest.mark.parametrize("ours", ["1", "2"])
def test_the_version_that_the_site_shows_keeps_its_place(tmp_path, ours):
    theirs = "2" if ours == "1" else "1"
    target = store(tmp_path / "ours", {0: 1.0}, ours)
    (target / "benchmarks.json").write_text(json.dumps({"b": {"version": "2"}}))
    Merge(store(tmp_path / "theirs", {0: 2.0}, theirs), target, print).apply()
    run = Run.read(*result_files(target))
    assert run.row("b").version == "2"
    assert every_number(run) == {(0, 1.0), (0, 2.0)}


def test_another_source_or_a_fixed_tensordict_is_refused_but_another_clone_is_not(tmp_path):
    for name in ("pypi", "upstream-tensordict-0.6.0", "rl-0123abcd"):
        (store(tmp_path / "results" / name, {0: 1.0}) / "benchmarks.json").touch()
    for name, ours in (("pypi", "upstream"), ("upstream-tensordict-0.6.0", "upstream")):
        with pytest.raises(UserError, match="another source or tensordict"):
            find_results(tmp_path / "results" / name, ours)
    assert find_results(tmp_path / "results/rl-0123abcd", "upstream").name == "rl-0123abcd"


def test_a_line_that_is_there_twice_costs_no_new_finding(tmp_path):
    log = logs.changes(tmp_path)
    write_records(log.path, [{"step": 1}, {"step": 1}])
    log.add([{"step": 2}])
    assert read_records(log.path) == [{"step": 1}, {"step": 2}]


def store_paired(folder, level, ratio, index):
    store(folder, {index: level * ratio})
    case = f"b({GRID[0][index // 2]}, {GRID[1][index % 2]})"
    time = PairedTime(reference="r", level=level, ratio=ratio, low=1, high=9, error=0.1, pairs=[])
    Notes(paired={case: time}).save_beside(*result_files(folder))
    Levels(folder).add([Level.of(("box", "env", case, "1", "r"), level)])
    return folder


def test_another_workers_paired_time_joins_our_level_and_replaces_an_unpaired_one(tmp_path):
    target = store(tmp_path / "ours", {0: 7.0})
    Levels(target).add([Level.of(("box", "env", "b(1, 'cpu')", "1", "r"), 2.0)])
    source = store_paired(tmp_path / "theirs", 3.0, 1.5, 0)
    assert [Merge(source, target, print).apply() for _ in range(2)] == [1, 0]
    run = Run.read(*result_files(target))
    reading = run.readings("b", "1")["1", "'cpu'"]
    assert (reading.value, reading.reference) == (pytest.approx(3.0), "r")
    assert run.row("b").stats_q_25[0] == pytest.approx(3.0)
    assert (0, 7.0) in every_number(run)


def test_a_note_that_a_crash_left_beside_an_older_number_pairs_nothing(tmp_path):
    run = Run.read(*result_files(store_paired(tmp_path, 3.0, 1.5, 0)))
    assert run.readings("b", "1")["1", "'cpu'"].reference == "r"
    run.row("b").result[0] = 7.0
    assert run.readings("b", "1")["1", "'cpu'"].reference is None


def lines_of(path):
    records = map(json.loads, path.read_text().splitlines())
    return [{key: value for key, value in record.items() if key != "format"} for record in records]


@pytest.mark.parametrize("sample", ["format-1", "format-2", "format-3", "backward-match"])
@pytest.mark.parametrize("log", ["findings.jsonl", "checks.jsonl"])
def test_every_stored_finding_keeps_all_its_fields_through_a_merge(tmp_path, sample, log):
    source, target = (
        shutil.copytree(STORED.with_name(sample), tmp_path / "theirs"),
        tmp_path / "ours",
    )
    theirs = lines_of(source / log)
    ours = theirs[0] | {"measured": 1, "later": {"field": [1]}}
    write_records(target / log, [ours])
    for _ in range(2):
        Merge(source, target, print).apply()
        assert lines_of(target / log) == [ours, *theirs]
    logs.Log(target / log).supersede({ours["commit"]})
    marked = lines_of(target / log)
    assert marked[0] == ours | {"superseded": True}
    for line, old in zip(marked[1:], theirs, strict=True):
        assert line in (old, old | {"superseded": True})


def random_run(rng, folder):
    """Returns a run in which each case has a time alone, a paired time, a failure or nothing."""
    grid = [rng.sample("1234", rng.randint(2, 4)), ["'cpu'", "'cuda'"]]
    run = Run.read(*result_files(store(folder, {}, rng.choice("1112"))))
    values = []
    for params in itertools.product(*grid):
        kind, value = rng.choice(["alone", "paired", "failed", "not run"]), rng.uniform(1, 2)
        values.append({"failed": None, "not run": float("nan")}.get(kind, value))
        if kind == "failed":
            run.notes.failed[case_name("b", params)] = "broken"
        if kind == "paired":
            run.notes.paired[case_name("b", params)] = PairedTime(
                reference="r", level=1, ratio=value, low=1, high=2, error=0.1, pairs=[]
            )
    run.put_row("b", Row(result=values, params=grid, version=run.row("b").version))
    return run


@pytest.mark.parametrize("seed", range(60))
def test_renewing_cases_drops_a_number_only_for_a_newer_one_of_its_kind(tmp_path, seed):
    rng = random.Random(seed)
    target, source = (random_run(rng, tmp_path / name) for name in ("ours", "theirs"))
    old_version, version = target.row("b").version, source.row("b").version
    grid = list(itertools.product(*source.row("b").params))
    only = rng.sample(grid, rng.randint(1, len(grid)))
    old = {p: r for p, r in target.readings("b", old_version).items() if r.value}
    new = {p: r for p, r in source.readings("b", version).items() if p in only}

    kept = renew_cases(target, source, "b", only)
    target.save()
    run = Run.read(target.path)
    now = run.readings("b", version)
    noted = {
        (row["version"], params, value)
        for row in run.notes.repeats.get("b", [])
        for params, value in zip(itertools.product(*row["params"]), row["result"], strict=True)
    }
    comparable = old if old_version == version else {}
    assert set(kept) == {p for p, reading in new.items() if reading.failed and p in comparable}
    expected = {p: r for p, r in comparable.items() if p in grid}
    expected |= {p: r for p, r in new.items() if p not in kept}
    assert {p: r for p, r in now.items() if r.value or p in new} == expected
    lost = [
        params
        for params, reading in old.items()
        if (old_version, params, reading.value) not in noted
        and not (
            params in comparable and params in now and now[params].reference == reading.reference
        )
    ]
    assert lost == []
