"""Adding to the shipped results, and the compact file of counts."""

import shutil
from types import SimpleNamespace

from helpers import ROOT

from experiments.shipping import ship
from torchrl_asv.store import shipped
from torchrl_asv.store.commit_counts import CommitCounts
from torchrl_asv.store.records import read_models, write_records
from torchrl_asv.store.runs import Run, result_files

SAMPLE = ROOT / "tests/stored/format-4"
CALLS, CARTPOLE = "envs.Transformed.track_rollout_calls", ("'CartPole-v1'",)


def readings(folder):
    return {
        (run.commit, name, params): reading
        for run in map(Run.read, result_files(folder))
        for name in run.names
        for params, reading in run.readings(name, run.row(name).version).items()
    }


def test_no_shipped_number_is_replaced_and_new_counts_never_join_the_old(tmp_path):
    machine = shipped.PREFIX + result_files(SAMPLE)[0].parent.name
    (tmp_path / machine).mkdir()
    first, second = (Run.read(path).commit for path in result_files(SAMPLE))
    for path in (shipped.FOLDER / machine).glob(f"{first[:8]}-*"):
        shutil.copy(path, tmp_path / machine)
    before = readings(tmp_path)
    for _ in range(2):
        ship(SAMPLE, SimpleNamespace(label=lambda commit: commit[:8]), tmp_path)
    after = readings(tmp_path)
    assert before.items() <= after.items()
    assert after.keys() == before.keys() | readings(SAMPLE).keys()
    old, new = (after[commit, CALLS, CARTPOLE] for commit in (first, second))
    assert new.value == readings(SAMPLE)[second, CALLS, CARTPOLE].value
    assert old.kind != new.kind


def test_the_counts_are_the_same_after_a_round_through_runs(tmp_path):
    (counts,) = read_models(path := shipped.FOLDER / shipped.COUNTS_FILE, CommitCounts)
    numbers = {own.commit: own.pull_request for own in counts.commits}
    runs = list(counts.runs(tmp_path, "machine"))
    write_records(tmp_path / "again", [CommitCounts.of(runs, counts.columns, numbers)])
    assert read_models(tmp_path / "again", CommitCounts)[0].commits == counts.commits
    assert path.stat().st_size < 120 * len(runs)
