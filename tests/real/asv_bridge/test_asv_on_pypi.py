"""Stock asv commands, end to end, on the published wheels."""

import json
import math
import re

import pytest
from helpers import RAW, SINGLE, SINGLE_CALLS, Workspace, snapshot

from experiments.browser import visit
from torchrl_asv.store.levels import Levels
from torchrl_asv.store.runs import result_files

TIMING = "envs.Single.time_rollout"


@pytest.fixture(scope="module")
def measured(tmp_path_factory, stack):
    workspace = Workspace(tmp_path_factory.mktemp("pypi"), "pypi")
    workspace.asv("run", "0.6.0..0.7.1", "-b", SINGLE, "-b", SINGLE_CALLS)
    workspace.head_log = workspace.asv("run", "HEAD^!", "-b", r"Single.time_rollout\('CartPole")
    return workspace


@pytest.fixture(scope="module")
def resolve(releases):
    return releases.history.repository.resolve


def test_a_stored_time_is_its_ratio_to_the_reference_times_one_level(measured, resolve):
    (level,) = Levels(measured.root / "results/pypi").read()
    assert (level.reference, level.case) == ("0.15.0", f"{TIMING}('CartPole-v1', 'cpu')")
    ratios = {}
    for tag in ("v0.7.0", "v0.7.1", "HEAD"):
        row, paired = measured.row(resolve(tag), TIMING), measured.notes(resolve(tag)).paired
        time = paired[level.case]
        assert row["result"][0] == level.seconds * time.ratio
        interval = row["stats_ci_99_a"][0], row["stats_ci_99_b"][0]
        assert interval == pytest.approx(
            (level.seconds * time.low, level.seconds * time.high), 1e-3
        )
        assert row["stats_repeat"][0] == sum(len(pair["head"]) for pair in time.pairs)
        ratios[tag] = time.ratio
    assert ratios["v0.7.1"] > ratios["HEAD"]


def test_a_case_may_name_its_reference_and_a_machine_its_kind(on_pypi, resolve):
    on_pypi.asv("run", "v0.4.0^!", "-b", "OwnReference.time", TORCHRL_ASV_MACHINE_KIND="My pool")
    (time,) = on_pypi.notes(resolve("v0.4.0")).paired.values()
    assert time.reference == "0.4.0"
    assert re.fullmatch(r"my-pool-\d+cpu.*", on_pypi.result_file(resolve("v0.4.0")).parent.name)


def test_a_skip_is_shown_and_stored_with_its_reason(measured, resolve):
    notes = measured.notes(resolve("HEAD"))
    if f"{TIMING}('CartPole-v1', 'cuda')" in notes.paired:
        pytest.skip("this machine has a GPU")
    assert math.isnan(measured.row(resolve("HEAD"), TIMING)["result"][1])
    assert notes.skipped == {f"{TIMING}('CartPole-v1', 'cuda')": "torch finds no GPU"}
    assert "1 skipped: torch finds no GPU ('CartPole-v1', 'cuda')" in measured.head_log
    # The cases that were not selected are left out.
    assert not any(word in measured.head_log for word in ("n/a", "Pendulum", "failed"))


def test_the_match_and_the_stack_are_stored(measured, resolve):
    notes = measured.notes(resolve("v0.7.1"))
    assert notes.tensordict == "0.7.1"
    assert notes.packages["gymnasium"] == "0.29.1"
    assert resolve("v0.7.1") in (measured.root / "results/pypi/pairings.jsonl").read_text()
    assert (measured.root / "results/pypi/wheels.jsonl").exists()


def test_compare_shows_times_and_counts(measured):
    table = measured.asv("compare", "v0.7.0", "0.7.1")
    assert f"{TIMING}('CartPole-v1', 'cpu')" in table
    assert "track_rollout_calls('CartPole-v1', 'cpu')" in table


def test_the_site_draws_the_results_with_no_cdn(measured, resolve):
    measured.asv("publish")
    with visit(measured.root / "html/pypi") as (page, address):
        page.goto(f"{address}graphs.html")
        page.wait_for_function("$('#summarygrid-display canvas.flot-base').length == 2")
        page.goto(f"{address}graphs.html#{TIMING}")
        page.wait_for_function("$('#main-graph').data('plot')?.getData().length > 0")
        series = page.evaluate("$('#main-graph').data('plot').getData().map(s => s.data)")
        drawn = {point[1] for points in series for point in points}
        for name in ("v0.7.0", "v0.7.1", "HEAD"):
            value = measured.row(resolve(name), TIMING)["result"][0]
            assert pytest.approx(value, rel=1e-3) in [*filter(None, drawn)]
        page.goto(f"{address}graphs.html#/summarylist")
        page.wait_for_selector("#summarylist-body td")


def test_another_tensordict_never_mixes_into_the_history(measured):
    history = snapshot(measured.root / "results/pypi")
    measured.asv("run", "v0.7.1^!", "-b", SINGLE_CALLS, TENSORDICT_VERSION="v0.7.2")
    assert snapshot(measured.root / "results/pypi") == history
    (notes,) = measured.root.glob("results/pypi-tensordict-0.7.2/*/*.notes.jsonl")
    assert json.loads(notes.read_text())["tensordict"] == "0.7.2"


def test_a_nightly_runs_and_a_dry_run_stores_nothing(on_pypi):
    log = on_pypi.asv("run", "nightly^!", "-b", SINGLE_CALLS, "-b", "Quick.time", "--dry-run")
    assert re.search(r"'CartPole-v1', 'cpu' \d{3}", log)
    assert re.search(r"Quick.time_nothing \d\S*s", log)
    assert "timed alone" not in log
    assert Levels(on_pypi.root / "results/pypi").read() == []
    assert result_files(on_pypi.root / "results/pypi") == []


@pytest.mark.slow
def test_spawned_workers_get_the_shims(on_pypi, resolve):
    parallel = r"Parallel.time_rollout\('CartPole-v1', 1, 'cpu'"
    on_pypi.asv("run", "v0.4.0^!", "--launch-method=spawn", "--quick", "-b", parallel, **RAW)
    assert on_pypi.row(resolve("v0.4.0"), "envs.Parallel.time_rollout")["result"][0] > 0


def test_check(on_pypi):
    assert "No problems found" in on_pypi.asv("check")


def test_setup_succeeds(on_pypi):
    assert "Creating environments" in on_pypi.asv("setup")


def test_asv_run_takes_the_core_unless_it_is_told_otherwise(on_pypi, resolve):
    for module in set(on_pypi.root.glob("benchmarks/[a-z]*.py")):
        if module.stem != "specs":
            module.unlink()

    def measured(*options):
        on_pypi.asv("run", "HEAD^!", *options, TORCHRL_ASV_REFERENCE="None")
        row = on_pypi.row(resolve("HEAD"), "specs.StepMdp.track_call_calls")
        return [bool(value and value > 0) for value in row["result"]]

    assert measured() == [False, True]
    # A raw time is ten samples.
    row = on_pypi.row(resolve("HEAD"), "specs.StepMdp.time_call")
    assert (row["stats_repeat"][1], row["version"]) == (10, "1")
    assert 0 < row["stats_q_25"][1] <= row["stats_q_75"][1]
    assert measured("-b", "@all") == [True, True]
    assert "no selection @everything" in on_pypi.asv("run", "HEAD^!", "-b@everything", status=1)


def test_a_core_that_names_no_parameter_is_refused(on_pypi):
    module = on_pypi.root / "benchmarks/specs.py"
    module.write_text(module.read_text().replace('{"method": ["rand"]}', '{"method": ["rnd"]}'))
    assert "specs.Composite.core must be" in on_pypi.asv("check", status=1)
