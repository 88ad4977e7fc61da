"""Changes, Upgrade and Scaling on real results, and all pages on odd histories."""

import json
import math
import re

import pytest
from helpers import STORED, Workspace, git
from playwright.sync_api import expect
from sites import (
    FINDINGS,
    OWN,
    OWN_MACHINE,
    ROLLOUT,
    TAGS,
    TRANSFORMED,
    add_paired_run,
    address_of,
    card,
    download,
    drawn,
    load,
    published,
    settled,
    simulated_site,
)
from upstream import HOSTILE

from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.store.runs import Run, result_files

(STEP,) = (f for f in FINDINGS if f["label"] == "v0.7.0" and f["name"] == TRANSFORMED)


def test_changes_filters_and_sorts(go):
    page = go("changes", setup=OWN)
    rows = [row for row in download(page, "#entries") if row["evidence"] == "confirmed"]
    assert {(r["benchmark"].partition("(")[0], r["label"]): float(r["ratio"]) for r in rows} == (
        pytest.approx({(f["name"], f["label"]): f["ratio"] for f in FINDINGS}, rel=1e-4)
    )
    page.select_option("#evidence", "confirmed")
    page.fill("#search", "TransformedEnv 0.7.0")
    row = page.locator("#entries tbody tr")
    expect(row).to_have_count(1)
    settled(page).locator("summary").click()
    expect(row.locator("li").first).to_contain_text(STEP["calls"]["functions"][0]["function"])
    page.select_option("#show", "faster")
    expect(page.locator("#entries")).to_have_text("None matches the filter.")

    rows = download(go("changes"), "#entries")
    standing = [r for r in rows if r["since"] == "no fix found" and r["unit"] == "× the time"]
    assert rows[0] == max(standing, key=lambda row: float(row["ratio"]))
    page.select_option("#sort", "size")
    largest = {}
    for own in download(page, "#entries"):
        largest.setdefault((own["commit"], own["change"]), abs(math.log(float(own["ratio"]))))
    assert list(largest.values()) == sorted(largest.values(), reverse=True)
    assert next(iter(largest.values())) == max(abs(math.log(float(r["ratio"]))) for r in rows)


def test_an_upgrade_reads_the_same_in_both_directions(go):
    page = go("upgrade", setup=OWN)
    for old, new, verdict in (("v0.6.0", "v0.7.0", "slower"), ("v0.7.0", "v0.6.0", "faster")):
        for control, tag in (("#from", old), ("#to", new)):
            settled(page).select_option(control, TAGS[tag])
        expect(page.locator("#summary")).to_contain_text(
            re.compile(f"{old} to {new}.*covers \\d+ case")
        )
        (row,) = (r for r in download(page, "#comparison") if TRANSFORMED in r["benchmark"])
        ratio = STEP["ratio"] if verdict == "slower" else 1 / STEP["ratio"]
        assert (row["verdict"], float(row["ratio"])) == (verdict, pytest.approx(ratio, rel=1e-4))
        assert float(row["from"]) / float(row["to"]) == pytest.approx(ratio, rel=0.05)
        expect(page.locator("#steps")).to_contain_text("v0.7.0")
    page.select_option("#to", TAGS["v0.7.0"])
    expect(page.locator("#summary")).to_have_text("Pick two different versions.")


def test_scaling_draws_each_worker_count_and_a_gap_for_a_skip(go):
    page = go("scaling", machine=OWN_MACHINE)
    expect(page.locator("#answer")).to_contain_text("Without TorchRL")
    lines, run = (
        drawn(card(page, "CartPole-v1, cpu")),
        Run.read(*result_files(STORED, TAGS["v0.15.0"])),
    )
    for line, name in (("SerialEnv", "envs.Serial"), ("ParallelEnv", "envs.Parallel")):
        times = run.row(f"{name}.time_rollout").result[:10:2]
        expected = [pytest.approx(1 / time, rel=1e-3) if time > 0 else None for time in times]
        assert list(lines[line].values()) == expected
    assert lines["ParallelEnv"]["16"] is None
    assert "raw EnvPool" in lines
    page.select_option("#version", TAGS["v0.6.0"])
    assert {row["version"] for row in download(page, "#points")} == {"v0.6.0"}


def test_a_git_history_links_to_its_commits_and_its_text_stays_text(visit, tmp_path):
    workspace, results, commits = simulated_site(tmp_path, ["Start", "Go on (#12)", HOSTILE], 3)
    told = {
        "subject": HOSTILE,
        "label": HOSTILE,
        "url": "javascript:alert(1)",
        "project": "torchrl",
    }
    add_paired_run(results, commits[1], commits[2], 1.5, "slower", **told)
    page, address = visit(published(workspace, results))
    point = load(page, f"{address}timeline.html?at={commits[1]}").locator("#point")
    expect(point).to_contain_text("Go on (#12)")
    assert [link.get_attribute("href") for link in point.locator("h2 a").all()] == [
        f"https://github.com/pytorch/rl/commit/{commits[1]}",
        "https://github.com/pytorch/rl/pull/12",
    ]
    for name, place in (("changes", "#entries"), ("upgrade", "#steps"), ("timeline", "#points")):
        load(
            page, address + address_of(name, to=commits[2], branch=HOSTILE, **{"from": commits[1]})
        )
        expect(page.locator(place)).to_contain_text(HOSTILE)
        expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
        assert download(page, place)[0]["subject"] == f"'{HOSTILE}"
    expect(load(page, address).locator("#standing")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("measured", [0, 1])
def test_the_pages_make_sense_with_one_result_or_none(visit, tmp_path, measured):
    workspace, results, _ = simulated_site(tmp_path, ["Start", "Go on"], measured)
    page, address = visit(published(workspace, results))
    for name, phrase in {
        "index": "No earlier release",
        "timeline": "1 of 2",
        "changes": "No change has been",
        "upgrade": "nothing to compare",
        "scaling": "none yet",
    }.items():
        text = load(page, f"{address}{name}.html").inner_text("main")
        assert (phrase if measured else "Nothing has been measured yet") in text
        assert not any(word in text for word in ("NaN", "undefined", "null"))


def test_releases_beside_the_branch_are_compared_with_each_other(visit, tmp_path):
    main = simulate_history(tmp_path / "rl", ["Start", "Go on"])
    tree = f"{main[1]}^{{tree}}"
    beside = git(tmp_path / "rl", "commit-tree", "-p", main[1], "-m", "Release", tree)
    git(tmp_path / "rl", "tag", "v1.1.0", beside)
    workspace = Workspace(tmp_path / "folder", tmp_path / "rl")
    benchmark = json.loads((STORED / "benchmarks.json").read_text())[ROLLOUT]
    results = simulate_results(workspace.root, tmp_path / "rl", [main[0], beside], [benchmark])
    run = Run.read(workspace.result_file(beside))
    run.row(ROLLOUT).result[0] *= 3
    run.save()
    page, address = visit(published(workspace, results))
    expect(load(page, f"{address}changes.html").locator("#entries h3")).to_contain_text(
        "v1.0.0..v1.1.0"
    )


def test_a_tip_long_after_the_one_measured_release(visit, tmp_path):
    commits = simulate_history(tmp_path / "rl", ["Go on"] * 80)
    workspace = Workspace(tmp_path / "folder", tmp_path / "rl")
    benchmark = json.loads((STORED / "benchmarks.json").read_text())[ROLLOUT]
    results = simulate_results(workspace.root, tmp_path / "rl", commits[::79], [benchmark])
    run = Run.read(workspace.result_file(commits[-1]))
    run.row(ROLLOUT).result[0] *= 3
    run.row(ROLLOUT).result[1] = None
    run.save()
    add_paired_run(results, commits[9], commits[10], 0.9, "faster")
    tip = commits[-1][:8]
    page, address = visit(published(workspace, results))
    (line,) = drawn(load(page, address).locator("#chart")).values()
    assert {label for label, value in line.items() if value is None} == {"v1.1.0"}
    expect(page.locator("#source")).to_contain_text("1 more case could not be compared")
    summary = load(page, f"{address}upgrade.html").locator("#summary")
    expect(summary).to_contain_text(f"v1.0.0 to {tip}")
    suspects = load(page, f"{address}changes.html").locator("#entries")
    expect(suspects).to_contain_text(f"v1.0.0..{tip}")
