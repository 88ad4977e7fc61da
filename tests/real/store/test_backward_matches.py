"""tests/stored/backward-match is format 1. Its nightly of 2026.10.8 ran with tensordict 0.14.3."""

import shutil

from helpers import ROOT, SINGLE_CALLS, snapshot
from playwright.sync_api import expect

from experiments.browser import site_data, visit
from torchrl_asv.store import logs
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.store.wheels import Matches

SAMPLE = ROOT / "tests" / "stored" / "backward-match"


def test_a_backward_match_is_corrected_and_its_numbers_are_kept(on_pypi, releases):
    commit = releases.history.repository.resolve("nightly-2026.10.8")
    results = shutil.copytree(SAMPLE, on_pypi.root / "results" / "pypi")
    before, matches = Run.read(*result_files(results, commit)), Matches(results).all()
    assert matches.pop(commit).version == "0.14.3"
    assert len(logs.changes(results).latest()) == 2

    assert "nightly-2026.10.8 was out of order" in on_pypi.asv("publish")
    (kept,) = on_pypi.notes(commit).superseded
    assert (kept.tensordict, repr(kept.results)) == ("0.14.3", repr(before.data.results))
    assert Matches(results).all() == matches
    assert [change.superseded for change in logs.changes(results).read()] == [True, True]
    site = on_pypi.root / "html" / "pypi"
    # A small gain came with the next nightly, and is real.
    (entry,) = site_data(site, "changes")
    (suspect,) = entry["rows"]
    assert (suspect["evidence"], suspect["label"]) == ("suspected", "nightly-2026.10.9")
    assert 0.95 < suspect["ratio"] < 1
    with visit(site) as (page, address):
        page.goto(f"{address}timeline.html?at=nightly-2026.10.8")
        expect(page.locator("#cases")).to_contain_text("measured with tensordict 0.14.3")

    other = shutil.copytree(SAMPLE, on_pypi.root / "other worker")
    untouched = snapshot(other)
    assert "0 result files" in on_pypi.tool("merge", other)
    assert (snapshot(other), Matches(results).all()) == (untouched, matches)
    assert logs.changes(results).latest() == []

    screen = on_pypi.tool("backfill", "nightly-2026.10.7..nightly-2026.10.9", "-b", SINGLE_CALLS)
    assert "nightly-2026.10.8 (" in screen
    assert "..nightly-2026.10.8 differs" not in screen
    assert Matches(results).get(commit).version == "2026.10.8"
    assert len(Run.read(before.path).notes.superseded) == 1
