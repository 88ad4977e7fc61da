"""Faults of a benchmark or its reference, and signals while they run."""

import os

import pytest
from fault_scene import BACKFILL, FINISHED, NEXT, QUICK, RUN, SIGNALS, UNWELL, only_quick, slow
from helpers import wait_until

REASONS = {
    "hangs": "timed out",
    "crashes": "Segmentation",
    "allocates too much": "MemoryError",
    "is killed for memory": "lack of memory",
}


@slow
@pytest.mark.parametrize("command", [RUN, BACKFILL], ids=["run", "backfill"])
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_during_a_benchmark(scene, command, action):
    (scene.root / "ailment").write_text("hangs")
    process = scene.workspace.start(*command)
    wait_until((scene.root / "started").exists)
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    assert scene.has_measured(QUICK)
    (scene.root / "ailment").unlink()
    scene.assert_recovers(command)


@slow
@pytest.mark.parametrize("ailment", REASONS)
def test_a_benchmark_that_goes_wrong(scene, ailment):
    (scene.root / "ailment").write_text(ailment)
    screen = scene.workspace.run(*RUN, "-a", "timeout=10", status=2)
    assert REASONS[ailment] in screen.partition("1 failed:")[2]
    assert scene.has_measured(QUICK)
    (scene.root / "ailment").unlink()
    scene.assert_recovers(RUN)


@slow
@pytest.mark.parametrize("command", ["asv continuous", "torchrl-asv compare", "torchrl-asv blame"])
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_while_two_builds_take_turns(scene, command, action):
    (scene.root / "ailment").write_text("hangs")
    process = scene.workspace.start(*command.split(), NEXT, FINISHED, "-b", "Unwell.time")
    wait_until((scene.root / "started").exists)
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    scene.assert_nothing_lost()


@slow
@pytest.mark.parametrize("ailment", REASONS)
def test_a_reference_that_goes_wrong(scene, ailment):
    (scene.root / "ailment-0.15.0").write_text(ailment)
    screen = scene.workspace.run(*RUN, "-a", "timeout=10")
    assert REASONS[ailment] in screen.partition("1 timed alone:")[2]
    assert scene.reading(UNWELL).reference is None
    (scene.root / "ailment-0.15.0").unlink()
    scene.assert_recovers(RUN if ailment == "crashes" else BACKFILL)
    assert scene.reading(UNWELL).reference == "0.15.0"


@slow
@pytest.mark.parametrize("ailment", ["crashes", "is killed for memory"])
def test_a_failure_replaces_no_paired_time(scene, ailment):
    scene.workspace.run(*RUN)
    before = scene.reading(UNWELL)
    (scene.root / "ailment").write_text(ailment)
    assert REASONS[ailment] in scene.workspace.run(*RUN, status=2)
    assert scene.reading(UNWELL) == before
    scene.assert_nothing_lost()


@pytest.mark.parametrize("ailment", only_quick(["is killed for memory"], *REASONS))
def test_backfill_tries_again_what_may_be_the_machines_fault(scene, ailment):
    if ailment == "hangs":
        scene.workspace.configure(default_benchmark_timeout=8)
    (scene.root / "ailment").write_text(ailment)
    screen = scene.workspace.run(*BACKFILL)
    (scene.root / "ailment").unlink()
    if ailment == "crashes":
        assert "Measured 0 builds" in scene.workspace.run(*BACKFILL)
        scene.assert_recovers(RUN)
    else:
        scene.assert_recovers(BACKFILL)
        assert "the next run tries again" in screen


@slow
def test_backfill_gives_up_on_a_trouble_that_stays(scene):
    (scene.root / "ailment").write_text("is killed for memory")
    screens = [scene.workspace.run(*BACKFILL) for _ in range(4)]
    assert ["Measured 1 build" in screen for screen in screens] == [True, True, True, False]
    scene.assert_nothing_lost()
