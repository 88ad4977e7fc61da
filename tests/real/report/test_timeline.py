"""The timeline: its lines, its marks, its search, and what it says was measured."""

import re

import pytest
from helpers import STORED
from playwright.sync_api import expect
from sites import (
    OWN,
    OWN_MACHINE,
    ROLLOUT,
    SHIPPED_MACHINE,
    TAGS,
    TRANSFORMED,
    choose,
    datasets,
    download,
    settled,
    shipped_time,
    spot,
)

from experiments.browser import site_data
from torchrl_asv.store import logs, shipped
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.runs import result_files

CASE = f"{TRANSFORMED}('CartPole-v1')"


def test_it_shows_times_counts_and_a_changes_profile(go):
    page = go("timeline", case=CASE, beside="none")
    rows = {row["version"]: row for row in download(page, "#points")}
    own = rows["v0.7.0"]
    figures = [float(own[key]) / 1e6 for key in ("value", "low", "high")]
    assert figures == pytest.approx(shipped_time("v0.7.0", TRANSFORMED)[:3], rel=5e-3)
    assert (own["unit"], own["calls unit"]) == ("µs per frame", "calls per frame")
    assert "WorkNotDoneError" in rows["v0.0.4"]["absence"]

    canvas, order = page.locator("#charts canvas").first, list(reversed(rows))
    canvas.click(position=spot(canvas, 0, order.index("v0.7.1")))
    settled(page).locator("#charts").press("ArrowLeft")
    point = page.locator("#point")
    expect(point.locator("h2 a")).to_have_attribute("href", re.compile(r"v0.6.0\.\.\.v0.7.0$"))
    expect(point).to_contain_text("tensordict moves from 0.6.0 to 0.7.0")
    expect(page.locator("#here")).to_contain_text("× the time")

    box = settled(page).locator("#charts canvas").first.bounding_box()
    start, end = (box["x"] + spot(canvas, 0, order.index(t))["x"] for t in ("v0.5.0", "v0.7.1"))
    page.mouse.move(start, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(end, box["y"] + 100)
    page.mouse.up()
    expect(page.locator("#points tbody tr")).to_have_count(4)
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator("#points tbody tr")).to_have_count(8)

    change = next(
        f for f in logs.changes(shipped.FOLDER).latest() if f.profile and f.profile.functions
    )
    first = go("timeline", case=change.case, at=change.label).locator("#here .profile li").first
    expect(first).to_be_visible()
    expect(first).to_contain_text(change.profile.functions[0].function)


def test_each_of_two_machines_has_its_own_marks_and_whole_intervals(go, site):
    page = go("timeline", case=CASE, beside=OWN)
    calls = CASE.replace("time_rollout", "track_rollout_calls")
    for chart, case in enumerate((CASE, calls)):
        marks = list(datasets(page, chart, "marks").values())
        for machine, own in zip((SHIPPED_MACHINE, OWN_MACHINE), marks, strict=True):
            rows = (row for entry in site_data(site, "changes", machine) for row in entry["rows"])
            listed = {r["commit"] for r in rows if (r["benchmark"], r["branch"]) == (case, "main")}
            assert {mark["commit"] for mark in own} == listed != set()
        assert len(marks[0]) != len(marks[1])
    go("timeline", case="envs.Parallel.time_rollout('CartPole-v1', 2, 'cpu')", beside=OWN)
    highs = [p["high"] for own in datasets(page, 0, "points").values() for p in own if p]
    top = page.locator("#charts canvas").first.evaluate("c => Chart.getChart(c).scales.y.max")
    assert max(highs) <= top


def test_search_knows_the_names_of_users_and_of_the_pages(go):
    page = go("timeline", beside="none")
    for typed, name in {
        "ParallelEnv": "envs.Parallel.time_rollout",
        "serialenv": "envs.Serial.time_rollout",
        "SyncDataCollector": "collectors.Single.time_collect",
        "MultiaSyncDataCollector": "collectors.MultiAsync.time_collect",
        "envs.Single: rollout, Pendulum-v1, cpu": f"{ROLLOUT}('Pendulum-v1', 'cpu')",
        CASE: CASE,
    }.items():
        page.fill("#search", typed)
        assert settled(page).input_value("#case").startswith(name), typed
    page.fill("#search", "NoSuchEnv")
    expect(page.locator("#unknown")).to_contain_text('No case matches "NoSuchEnv"')


def test_it_says_why_a_case_has_no_number(go):
    page = go("timeline", setup=OWN, at="v0.15.0", state="skipped", beside="none")
    notes = Notes.beside(*result_files(STORED, TAGS["v0.15.0"]))
    expect(page.locator("#about-run")).to_contain_text(f"tensordict {notes.tensordict}")
    expect(page.locator("#about-machine")).to_contain_text(
        re.compile(r"5 of 37 commits.*no number: v0")
    )
    assert {row["benchmark"]: row["reason"] for row in download(page, "#cases")} == notes.skipped
    page.fill("#find", "ParallelEnv time_rollout CartPole 16 cpu")
    expect(page.locator("#cases tbody tr")).to_have_text([re.compile("skipped.*cores")])
    choose(page, "#setup", r"gb \(shipped\)$")
    expect(page.locator("#cases tbody tr")).to_have_text([re.compile("not run.*no run of v0.15.0")])
