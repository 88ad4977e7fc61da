"""A site of every release, with one blame and a second machine, in a real Chromium."""

import json
import re
from itertools import pairwise
from urllib.parse import urlencode

import pytest
from helpers import STORED, Workspace, git, snapshot, wait_until
from playwright.sync_api import expect
from sites import (
    FINDINGS,
    ROLLOUT,
    SHIPPED,
    TAGS,
    choose,
    download,
    drawn,
    load,
    settled,
)

from experiments.simulated_results import simulate_history
from torchrl_asv.report.site.pages import NAVIGATION
from torchrl_asv.store import logs, shipped
from torchrl_asv.store.runs import Run, result_files

TRANSFORMED = "envs.Transformed.time_rollout"
OWN_MACHINE = result_files(STORED)[0].parent.name


@pytest.fixture
def go(visit, site):
    page, address = visit(site)
    return lambda path, **query: load(page, address + path + f"?{urlencode(query)}" * bool(query))


def shipped_time(commit, name=ROLLOUT):
    run = Run.read(*result_files(shipped.FOLDER, commit))
    return next(r for r in run.readings(name, run.row(name).version).values() if r.value)


def shipped_finding(label, name):
    listed = logs.changes(shipped.FOLDER).latest()
    return next(f for f in listed if (f.label, f.name) == (label, name))


def open_graph(page):
    wait_until(lambda: page.url.partition("#")[0].endswith("graphs.html"))
    page.wait_for_load_state()
    wait_until(lambda: page.evaluate("$('#main-graph').data('plot')?.getData().length"))
    return page


def test_every_release_is_shipped_with_a_paired_time_in_a_few_megabytes(releases):
    repository = releases.history.repository
    known = repository.release_tags[: repository.release_tags.index("v0.15.0") + 1]
    assert all(shipped_time(repository.tags[tag]).reference == "0.15.0" for tag in known)
    assert TAGS.items() <= repository.tags.items()
    assert sum(map(len, snapshot(shipped.FOLDER).values())) < 5e6


def test_the_shipped_results_are_of_todays_benchmarks(benchmarks):
    versions = {b.name: b.version for b in benchmarks}
    listed = json.loads((shipped.FOLDER / "benchmarks.json").read_text())
    del listed["version"]
    assert {name: entry["version"] for name, entry in listed.items()}.items() <= versions.items()


def test_the_front_page_answers_in_words_and_one_chart(go):
    page = go("")
    expect(page.locator("#answer")).to_contain_text(
        re.compile(r"v0.15.0 is faster than v0.14.1 in \d")
    )
    expect(page.locator("#source")).to_contain_text("Shipped with torchrl-asv")
    expect(page.locator("canvas")).to_have_count(1)
    lines, newest = drawn(page.locator("#chart")), shipped_time(TAGS["v0.15.0"]).value
    releases = [tag for tag in TAGS if tag.startswith("v")]
    expected = {tag: shipped_time(TAGS[tag]).value / newest for tag in releases}
    assert lines["envs.Single"] == pytest.approx(expected, abs=1e-4)
    assert any(lines[f"envs.Single on {OWN_MACHINE}"].values())
    row = page.locator(".families").first.locator("tr", has_text="envs.Single")
    expect(row).to_contain_text(re.compile(r"faster,\s+0\.\d\d× the time of v0.14.1"))
    expect(page.locator(".summary").last).to_contain_text(f"Measured by this site on {OWN_MACHINE}")
    page.locator("#standing a").first.click()
    expect(page.locator(".entry.stands")).to_have_count(1)


def test_shipped_results_are_named_as_such_on_every_page(go):
    for name, control in (
        ("timeline", "#setup"),
        ("overview", "#setup"),
        ("upgrade", "#setup"),
        ("coverage", "#run"),
    ):
        page = go(f"{name}.html")
        choose(page, control, r"\(shipped\)$")
        expect(page.locator("main")).to_contain_text("were not measured by this site")
        choose(page, control, f"{OWN_MACHINE}$")
        expect(page.locator("main")).not_to_contain_text("were not measured by this site")


def test_a_git_site_has_the_shipped_releases_on_its_first_day(visit, tmp_path):
    commits = simulate_history(tmp_path / "rl", ["Go on"] * 9)
    for tag, commit in (("v0.6.0", commits[2]), ("v0.7.0", commits[6])):
        git(tmp_path / "rl", "tag", tag, commit)
    workspace = Workspace(tmp_path / "folder", tmp_path / "rl")
    for _ in range(2):
        workspace.asv("publish", **SHIPPED)
    assert result_files(*workspace.root.glob("results/*")) == []
    page, address = visit(*workspace.root.glob("html/*"))
    expect(load(page, address).locator("#answer")).to_contain_text("v0.7.0 is")
    rows = download(load(page, f"{address}timeline.html"), "#points")
    assert [row["commit"] for row in rows] == [commits[6], commits[2]]
    assert float(rows[0]["value"]) == pytest.approx(1e6 * shipped_time(TAGS["v0.7.0"]).value)
    assert "is not a choice" in workspace.asv("publish", status=1, TORCHRL_ASV_SHIPPED="no")


def test_the_addresses_of_asvs_views_still_lead_to_them(go):
    page = go("")
    home = page.url
    page.goto(f"{home}index.html#{ROLLOUT}?p-env=%27Pendulum-v1%27")
    assert open_graph(page).url.endswith(f"#{ROLLOUT}?p-env=%27Pendulum-v1%27")
    for address, view in (
        ("#/regressions", "#regressions-body td"),
        ("index.html#/summarylist", "#summarylist-body td"),
        ("index.html#/", ".benchmark-plot canvas"),
    ):
        page.goto(home)
        page.goto(home + address, wait_until="commit")
        expect(page.locator(view).first).to_be_visible()


def test_a_timeline_shows_times_counts_and_a_changes_profile(go):
    page = go("timeline.html")
    page.fill("#search", "transformed time cartpole")
    expect(page.locator("#case")).to_have_value(re.compile(TRANSFORMED))
    expect(page.locator("#charts canvas")).to_have_count(2)
    rows = {row["version"]: row for row in download(page, "#points")}
    time, change = shipped_time(TAGS["v0.7.0"], TRANSFORMED), shipped_finding("v0.7.0", TRANSFORMED)
    assert [float(rows["v0.7.0"][key]) / 1e6 for key in ("value", "low", "high")] == pytest.approx(
        time[:3]
    )
    assert (rows["v0.7.0"]["unit"], rows["v0.7.0"]["calls unit"]) == (
        "µs per frame",
        "calls per frame",
    )
    assert "WorkNotDoneError" in rows["v0.0.4"]["absence"]

    canvas = page.locator("#charts canvas").first
    xs = canvas.evaluate("c => Chart.getChart(c).getDatasetMeta(0).data.map(p => p.x)")
    x_of = dict(zip(reversed(rows), xs, strict=True))
    canvas.click(position={"x": x_of["v0.7.1"], "y": 100})
    page.locator("#charts").press("ArrowLeft")
    point = page.locator("#point")
    expect(point.locator("h2 a")).to_have_attribute("href", re.compile(r"v0.6.0\.\.\.v0.7.0$"))
    expect(point).to_contain_text("tensordict moves from 0.6.0 to 0.7.0")
    expect(point.locator("details")).to_contain_text(f"{change.ratio:.2f}×")

    box = canvas.bounding_box()
    page.mouse.move(box["x"] + x_of["v0.5.0"], box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + x_of["v0.7.1"], box["y"] + 100)
    page.mouse.up()
    expect(page.locator("#points tbody tr")).to_have_count(4)
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator("#points tbody tr")).to_have_count(8)

    change = next(
        f
        for f in logs.changes(shipped.FOLDER).latest()
        if f.profile and f.profile.functions and f.label not in {own["label"] for own in FINDINGS}
    )
    page = go(
        "timeline.html",
        case=change.case,
        at=change.commit,
    )
    first = page.locator("#point .profile li").first
    expect(first).to_be_visible()
    expect(first).to_contain_text(change.profile.functions[0].function)


def test_every_page_has_one_navigation_and_fits_a_phone_in_dark_mode(visit, site):
    page, address = visit(site, viewport={"width": 360, "height": 740}, color_scheme="dark")
    for name in NAVIGATION:
        load(page, f"{address}{name}.html")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 24)")
        expect(page.locator("header a")).to_have_text(list(NAVIGATION.values()))
        expect(page.locator("[aria-current]")).to_have_text(NAVIGATION[name])
        page.keyboard.press("Tab")
        expect(page.locator("header a").first).to_be_focused()


def test_asvs_regression_list_names_shipped_results_as_such(go):
    expect(go("graphs.html#/regressions").locator("#regressions-body")).to_contain_text(
        f"{TRANSFORMED}('CartPole-v1') (shipped)"
    )


def test_a_point_in_asvs_graph_opens_its_releases_changes(go):
    page = open_graph(go(f"graphs.html#{TRANSFORMED}?branch=main"))
    spot = page.evaluate("""() => {
        const plot = $('#main-graph').data('plot'), x = $.asv.main_json.tags['v0.7.0'];
        const [, y] = plot.getData().flatMap(s => s.data).find(p => p[0] == x && p[1]);
        const {left, top} = plot.pointOffset({x, y});
        return {x: left, y: top};
    }""")
    with page.expect_popup() as opened:
        box = page.locator("#main-graph").bounding_box()
        page.mouse.click(box["x"] + spot["x"], box["y"] + spot["y"])
    code = opened.value.get_by_role("link", name="the code that it changed")
    expect(code).to_have_attribute("href", "https://github.com/pytorch/rl/compare/v0.6.0...v0.7.0")
    expect(opened.value.locator(".entry h3")).to_have_text("v0.7.0")


@pytest.mark.parametrize(
    ("benchmark", "label"),
    [(ROLLOUT, "microseconds per frame"), ("envs.Single.track_rollout_calls", "calls per frame")],
)
def test_asvs_graph_says_what_it_shows_under_a_bar_of_one_line(go, benchmark, label):
    page = go("")
    page.set_viewport_size({"width": 800, "height": 700})
    open_graph(go(f"graphs.html#{benchmark}"))
    expect(page.locator(".axis-label")).to_have_text(label)
    ticks = page.locator("#main-graph .flot-y-axis .flot-tick-label").all_inner_texts()
    assert len(ticks) > 2
    assert all(re.fullmatch(r"[\d,.]+", tick) for tick in ticks)
    names = page.locator("#main-graph > div:visible", has_text=re.compile(r"^v0"))
    boxes = sorted((box["x"], box["width"]) for box in (n.bounding_box() for n in names.all()))
    assert len(boxes) > 2
    assert all(x + width <= next_x + 0.5 for (x, width), (next_x, _) in pairwise(boxes))
    bar, graph = (page.locator(place).bounding_box() for place in ("#nav", "#graph"))
    assert bar["y"] + bar["height"] <= graph["y"]
    assert len({item.bounding_box()["y"] for item in page.locator("#nav a:visible").all()}) == 1


def test_a_thumbnail_is_one_case_on_one_machine(site, go):
    line = json.loads((site / f"graphs/summary/{ROLLOUT}.json").read_text())
    times = [shipped_time(commit).value for tag, commit in TAGS.items() if tag.startswith("v")]
    assert sorted(value for _, value in line) == pytest.approx(sorted(times))
    thumbnail = go("graphs.html").locator(f'a[href="#{ROLLOUT}"].benchmark-container')
    expect(thumbnail).to_contain_text("CartPole-v1, cpu on shipped-")


def test_changes_has_one_entry_for_a_commit_and_the_worst_that_stands_first(go):
    page = go("changes.html", **{"all-changes": 1})
    rows = download(page, "#entries")
    works = [
        (
            row["commit"],
            re.sub(r"\.(time|track)_(\w+?)(_calls|_overhead)?\(", r".\2(", row["benchmark"]),
        )
        for row in rows
    ]
    assert len(set(works)) == len(works)
    expect(page.locator(".entry")).to_have_count(len({row["commit"] for row in rows}))
    # Both machines have confirmed this one.
    (row,) = (r for r in rows if r["label"] == "v0.7.0" and TRANSFORMED in r["benchmark"])
    assert (row["machine"], row["evidence"]) == (OWN_MACHINE, "confirmed")
    standing = [r for r in rows if r["since"] == "no fix found" and r["unit"] == "× the time"]
    assert rows[0] == max(standing, key=lambda row: float(row["ratio"]))


def test_a_blames_verdict_stays_though_its_ratio_passes_the_sites_threshold(go):
    listed = logs.checks(shipped.FOLDER).latest()
    small = next(c for c in listed if c.verdict == "same" and c.low > 1 and c.ratio > 1.05)
    page = go("upgrade.html", to=small.commit, **{"from": small.before})
    choose(page, "#setup", "shipped")
    expect(page.locator("#summary")).to_contain_text("shipped")
    (row,) = (r for r in download(page, "#comparison") if r["benchmark"] == small.case)
    assert (row["verdict"], float(row["paired ratio"])) == ("same", small.ratio)


def test_upgrade_keeps_its_versions_and_uses_the_paired_verdict(go):
    page = go("upgrade.html")
    choose(page, "#setup", "shipped")
    page.select_option("#from", TAGS["v0.6.0"])
    page.select_option("#to", TAGS["v0.9.0"])
    row = page.locator("#comparison tr", has_text="envs.Transformed").first
    expect(row).to_contain_text(re.compile(r"confirmed between them: 1\.\d\d× in v0.7.0"))
    choose(page, "#setup", f"{OWN_MACHINE}$")
    expect(page.locator("#summary")).to_contain_text(
        re.compile("v0.6.0 to v0.9.0.*v0.9.0 has no number")
    )
    choose(page, "#setup", "shipped")
    page.select_option("#to", TAGS["v0.7.0"])
    expect(row).to_contain_text(f"paired: {shipped_finding('v0.7.0', TRANSFORMED).ratio:.2f}×")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("index", "front"),
        ("timeline", "timelines/*"),
        ("overview", "suite"),
        ("changes", "entries"),
        ("upgrade", "runs/*"),
        ("scaling", "scaling"),
        ("coverage", "runs"),
    ],
)
def test_a_data_file_that_fails_is_named_on_the_page(browser, visit, site, name, file):
    page, address = visit(site)
    page.route(f"**/data/{file}.json", lambda route: route.fulfill(status=503))
    page.goto(f"{address}{name}.html")
    message = rf"data/{file.replace('*', '.+')}.json did not load \(status 503\)\. Reload"
    expect(page.get_by_role("alert")).to_contain_text(re.compile(message))
    assert all("503" in problem for problem in browser.close_pages())


@pytest.mark.parametrize(
    "name", ["timeline", "overview", "changes", "upgrade", "scaling", "coverage"]
)
def test_every_control_is_kept_in_the_address(go, name):
    def view():
        settled(page)
        controls = page.locator("main :is(select, input)").evaluate_all(
            "all => all.map(c => c.value)"
        )
        return controls, page.inner_text("main")

    page = go(f"{name}.html")
    first, steps = view(), 0
    for button in page.get_by_role("button", name=re.compile(r"Show all \d")).all()[:1]:
        button.click()
        steps += 1
    for index in range(min(4, page.locator("main select").count())):
        if (select := page.locator("main select").nth(index)).count() and select.locator(
            "option"
        ).count() > 1:
            select.select_option(index=1 - min(1, select.evaluate("s => s.selectedIndex")))
            settled(page)
            steps += 1
    for box in page.locator("main input").all():
        box.fill("e")
    # Playwright's own `url` learns of a replaced address only some time later.
    copied, changed = page.evaluate("location.href"), view()
    with page.expect_event("load"):
        page.evaluate(f"history.go(-{steps})")
    assert view() == first
    load(page, copied)
    assert view() == changed
    assert changed[0] != first[0]


def test_coverage_looks_one_case_up(go):
    page = go("coverage.html")
    page.fill("#find", "Parallel.time_rollout CartPole 16 cpu")
    choose(page, "#run", f"v0.15.0 on {OWN_MACHINE}$")
    expect(page.locator("#cases tbody tr")).to_have_text([re.compile("skipped.*cores")])
    choose(page, "#run", r"v0.15.0 on .*shipped")
    expect(page.locator("#cases tbody tr")).to_have_text([re.compile("not run.*no run of v0.15.0")])


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("timeline", "#points"),
        ("overview", "#standings"),
        ("changes", "#entries"),
        ("upgrade", "#comparison"),
        ("scaling", "#points"),
        ("coverage", "#cases"),
        ("coverage", "#runs"),
    ],
)
def test_a_csv_holds_the_numbers_of_its_table(go, name, place):
    page = go(f"{name}.html")
    for button in page.locator(place).get_by_role("button", name="Show all").all():
        button.click()
    rows = download(page, place)
    shown = page.locator(f"{place} tbody tr").evaluate_all(
        "all => all.map(r => [...r.querySelectorAll('.number')].map(c => c.innerText).join(' '))"
    )
    assert len(rows) == len(shown) > 0
    assert re.search(r"\d", "".join(shown))
    for row, text in zip(rows, shown, strict=True):
        plain = [
            float(cell) for cell in row.values() if re.fullmatch(r"\d+(\.\d+)?(e[+-]\d+)?", cell)
        ]
        for figure in re.findall(r"\d[\d,]*(?:\.\d+)?", text):
            assert pytest.approx(float(figure.replace(",", "")), rel=0.006, abs=0.006) in plain, (
                text,
                row,
            )
        assert place == "#runs" or not text.strip() or row["unit"]
