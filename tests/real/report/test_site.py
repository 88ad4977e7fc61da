"""The added pages in a real Chromium. `visit` fails on any error or outside request."""

import json
import shutil

import pytest
from helpers import STORED, Workspace, git, wait_until
from playwright.sync_api import expect
from sites import (
    CARTPOLE,
    FINDINGS,
    ROLLOUT,
    TAGS,
    add_paired_run,
    card,
    download,
    drawn,
    load,
    published,
    simulated_site,
)
from upstream import HOSTILE

from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.report.site.pages import PAGES
from torchrl_asv.store.records import write_records
from torchrl_asv.store.runs import Run, result_files


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("site"), "pypi")
    shutil.copytree(STORED, workspace.root / "results/pypi")
    workspace.asv("publish", "--no-pull")
    return workspace


@pytest.fixture
def open_page(visit, real):
    page, address = visit(real.root / "html/pypi")
    return lambda name: load(page, f"{address}{name}.html")


def stored(commit, name):
    """The first case's number, straight from asv's file."""
    for path in STORED.glob(f"*/{commit[:8]}-*.json"):
        return json.loads(path.read_text())["results"].get(name, [[None]])[0][0]
    return None


def test_the_overview_draws_what_is_stored_and_leaves_gaps(open_page):
    page = open_page("overview")
    measures = {"speed": "time_rollout", "overhead": "track_rollout_overhead"}
    for measure, method in (measures | {"calls": "track_rollout_calls"}).items():
        page.select_option("#measure", measure)
        (line,) = drawn(card(page, "envs.Single")).values()
        assert None in line.values()
        for tag, value in line.items():
            number = stored(TAGS[tag], f"envs.Single.{method}")
            assert value == pytest.approx(number and (1 / number if measure == "speed" else number))

    (row,) = (r for r in download(page, "#standings") if r["benchmark"] == CARTPOLE)
    times = {tag: time for tag in line if (time := stored(TAGS[tag], ROLLOUT))}
    assert (row["newest version"], row["best version"]) == ("v0.15.0", min(times, key=times.get))
    assert float(row["cost ratio"]) == pytest.approx(times["v0.15.0"] / min(times.values()))
    assert float(row["newest low"]) <= float(row["newest"]) <= float(row["newest high"])
    calls = CARTPOLE.replace("time_rollout", "track_rollout_calls")
    trend = (r for r in download(page, "#trend-table") if r["benchmark"] == calls)
    assert {r["version"]: float(r["value"]) if r["value"] else None for r in trend} == line


def test_a_point_has_a_tooltip_and_leads_to_its_graph(real, open_page):
    page = open_page("overview")
    single = card(page, "envs.Single")
    single.locator("select").select_option(label="rollout, Pendulum-v1, cpu")
    canvas = single.locator("canvas")
    point = canvas.evaluate("c => Chart.getChart(c).getDatasetMeta(0).data.at(-1).getCenterPoint()")
    canvas.hover(position=point)
    tooltip = "c => Chart.getChart(c).tooltip.body?.[0].lines.join()"
    # Not wait_for_function: it polls through eval, which the page's security policy forbids.
    wait_until(lambda: canvas.evaluate(tooltip))
    assert "frames per second,99% interval" in canvas.evaluate(tooltip)
    with page.expect_navigation(url="**/timeline.html*"):
        canvas.click(position=point)
    expect(page.locator("#point h2")).to_have_text("v0.15.0")
    page.go_back()
    card(page, "envs.Single").get_by_role("link", name="asv's graph").click()
    page.wait_for_url("**/graphs.html*")
    page.wait_for_load_state()
    wait_until(lambda: page.evaluate("$('#main-graph').data('plot')?.getData().length"))
    series = page.evaluate("$('#main-graph').data('plot').getData().flatMap(s => s.data)")
    pendulum = real.row(TAGS["v0.15.0"], ROLLOUT)["result"][2]
    assert {value for _, value in series} - {None} == {pendulum}
    page.get_by_role("link", name="Changes").click()
    expect(page.locator("h1")).to_have_text("What changed, and why")


def test_changes_keeps_confirmed_changes_apart_from_suspected_ones(open_page):
    page = open_page("changes")
    listed = download(page, "#entries")
    rows = [row for row in listed if row["evidence"] == "confirmed"]
    assert sorted((r["label"], float(r["ratio"]), r["project"], r["url"]) for r in rows) == sorted(
        (f["label"], f["ratio"], f["project"], f["url"]) for f in FINDINGS
    )
    suspects = [row for row in listed if row["evidence"] == "suspected"]
    steps = {(row["benchmark"], row["commit"]) for row in rows}
    assert suspects
    assert not steps & {(row["benchmark"], row["commit"]) for row in suspects}

    page.select_option("#show", "slower")
    page.select_option("#evidence", "confirmed")
    page.fill("#search", "transformed 0.7.0")
    (step,) = (f for f in FINDINGS if f["label"] == "v0.7.0" and "Transformed" in f["name"])
    # The filters are kept in the address.
    page.reload()
    row = page.locator("#entries tbody tr")
    expect(row).to_have_count(1)
    expect(row).to_contain_text(f"{step['ratio']:.2f}× the time")
    row.locator("summary").click()
    expect(row.locator("li").first).to_contain_text(step["calls"]["functions"][0]["function"])
    page.select_option("#show", "faster")
    expect(page.locator("#entries")).to_have_text("None matches the filter.")


def test_an_upgrade_reads_the_same_in_both_directions(real, open_page):
    page = open_page("upgrade")
    (step,) = (f for f in FINDINGS if f["label"] == "v0.7.0" and "Transformed" in f["name"])
    for old, new, verdict in (("v0.6.0", "v0.7.0", "slower"), ("v0.7.0", "v0.6.0", "faster")):
        page.select_option("#from", TAGS[old])
        page.select_option("#to", TAGS[new])
        expect(page.locator("#summary")).to_contain_text(f"{old} to {new}")
        (row,) = (r for r in download(page, "#comparison") if step["name"] in r["benchmark"])
        before, after = (real.row(TAGS[tag], step["name"])["result"][0] for tag in (old, new))
        assert float(row["cost ratio"]) == pytest.approx(after / before)
        assert row["verdict"] == verdict
        paired = step["ratio"] if verdict == "slower" else 1 / step["ratio"]
        assert float(row["paired ratio"]) == pytest.approx(paired)
        expect(page.locator("#steps")).to_contain_text("v0.7.0")
    page.select_option("#to", TAGS["v0.7.0"])
    expect(page.locator("#summary")).to_have_text("Pick two different versions.")


def test_scaling_draws_each_worker_count_and_a_gap_for_a_skip(real, open_page):
    page = open_page("scaling")
    lines = drawn(card(page, "CartPole-v1, cpu"))
    for line, name in (("SerialEnv", "envs.Serial"), ("ParallelEnv", "envs.Parallel")):
        times = real.row(TAGS["v0.15.0"], f"{name}.time_rollout")["result"][:10:2]
        expected = [1 / time if time > 0 else None for time in times]
        assert list(lines[line].values()) == pytest.approx(expected)
    assert lines["ParallelEnv"]["16"] is None
    assert "raw EnvPool" in lines
    page.select_option("#version", TAGS["v0.6.0"])
    expect(page.locator(".card").first).to_contain_text("v0.6.0")
    assert {row["version"] for row in download(page, "#points")} == {"v0.6.0"}


def test_coverage_says_why_a_case_has_no_number(real, open_page):
    page = open_page("coverage")
    assert len(download(page, "#runs")) == len(result_files(STORED))
    page.fill("#search", "v0.15.0")
    page.locator("#runs a").first.click()
    page.select_option("#state", "skipped")
    notes = real.notes(TAGS["v0.15.0"])
    expect(page.locator("#about-run")).to_contain_text(f"tensordict {notes.tensordict}")
    assert {row["benchmark"]: row["reason"] for row in download(page, "#cases")} == notes.skipped
    page.locator("#cases").get_by_text("Show all").click()
    expect(page.locator("#cases tbody tr")).to_have_count(len(notes.skipped))


@pytest.fixture(scope="module")
def git_site(tmp_path_factory):
    """A site and its commits. The last has a hostile subject, and a confirmed slowdown."""
    subjects = ["Start", "Go on (#12)", HOSTILE]
    workspace, results, commits = simulated_site(tmp_path_factory.mktemp("git"), subjects, 3)
    step = {"before": commits[1], "commit": commits[2], "subject": HOSTILE, "label": HOSTILE}
    step |= {"url": "javascript:alert(1)", "project": "torchrl", "ratio": 1.5}
    write_records(results / "findings.jsonl", [FINDINGS[0] | step | {"verdict": "slower"}])
    return published(workspace, results), commits


def test_a_point_of_a_git_history_links_to_its_commit_and_pull_request(visit, git_site):
    site, commits = git_site
    page, address = visit(site)
    point = load(page, f"{address}timeline.html?at={commits[1]}").locator("#point")
    expect(point).to_contain_text("Go on (#12)")
    assert [link.get_attribute("href") for link in point.locator("h2 a").all()] == [
        f"https://github.com/pytorch/rl/commit/{commits[1]}",
        "https://github.com/pytorch/rl/pull/12",
    ]


def test_a_hostile_subject_stays_text(visit, git_site):
    site, commits = git_site
    page, address = visit(site)
    for name, place in (
        ("changes", "#entries"),
        ("upgrade", "#steps"),
        ("coverage", "#runs"),
        ("timeline", "#points"),
    ):
        load(page, f"{address}{name}.html?from={commits[1]}&to={commits[2]}")
        expect(page.locator(place)).to_contain_text(HOSTILE)
        expect(page.locator("img, a[href^=javascript]")).to_have_count(0)
        assert download(page, place)[0]["subject"] == f"'{HOSTILE}"
    expect(load(page, address).locator("#standing")).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("measured", [0, 1])
def test_the_pages_make_sense_with_one_result_or_none(visit, tmp_path, measured):
    workspace, results, _ = simulated_site(tmp_path, ["Start", "Go on"], measured)
    phrases = [
        "the only version",
        "No change has been",
        "nothing to compare",
        "none yet",
        "1 of 2",
    ]
    page, address = visit(published(workspace, results))
    for name, phrase in zip(PAGES, phrases, strict=True):
        text = load(page, f"{address}{name}.html").inner_text("main")
        assert (phrase if measured else "Nothing has been measured yet") in text
        assert not any(word in text for word in ("NaN", "undefined", "null"))
    for name in ("index", "timeline"):
        text = load(page, f"{address}{name}.html").inner_text("main")
        assert ("v1.0.0" if measured else "Nothing has been measured yet") in text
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
    (line,) = drawn(card(load(page, f"{address}overview.html"), "envs.Single")).values()
    assert {label for label, value in line.items() if value is None} == {"v1.1.0"}
    expect(page.locator("#standings").get_by_text(f"no number for {tip}")).to_have_count(1)
    summary = load(page, f"{address}upgrade.html").locator("#summary")
    expect(summary).to_contain_text(f"v1.0.0 to {tip}")
    suspects = load(page, f"{address}changes.html").locator("#entries")
    expect(suspects).to_contain_text(f"v1.0.0..{tip}")
