"""asv's own graphs, under our navigation."""

import gzip
import json
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from sites import (
    ROLLOUT,
    TAGS,
    TRANSFORMED,
    load,
    open_graph,
    shipped_time,
)


def test_the_addresses_of_asvs_views_and_of_folded_pages_still_lead_somewhere(visit, site):
    page, home = visit(site)
    page.goto(f"{home}index.html#{ROLLOUT}?p-env=%27Pendulum-v1%27", wait_until="commit")
    assert open_graph(page).url.endswith(f"#{ROLLOUT}?p-env=%27Pendulum-v1%27")
    for address, view in (
        ("#/regressions", "#regressions-body td:visible"),
        ("overview.html", "#standing li"),
        ("index.html#/summarylist", "#summarylist-body td"),
        ("coverage.html", "#about-run"),
        ("index.html#/", ".benchmark-plot canvas"),
    ):
        page.goto(home + address, wait_until="commit")
        expect(page.locator(view).first).to_be_visible()
    thumbnail = page.locator(f'a[href="#{ROLLOUT}"].benchmark-container')
    expect(thumbnail).to_contain_text("CartPole-v1, cpu on shipped-")
    line = json.loads(gzip.decompress((site / f"graphs/summary/{ROLLOUT}.json.gz").read_bytes()))
    assert max(value for _, value in line) == pytest.approx(shipped_time("v0.1.1").value, rel=1e-3)


def test_a_nightly_stands_between_the_releases_of_its_day(site):
    at = {
        c: int(x)
        for x, c in json.loads((site / "index.json").read_text())["revision_to_hash"].items()
    }
    order = ("v0.13.2", "nightly-2026.6.28", "v0.14.0", "nightly-2026.10.7", "v0.14.1", "v0.15.0")
    assert sorted(order, key=lambda tag: at[TAGS[tag]]) == list(order)
    releases = sorted(at[commit] for tag, commit in TAGS.items() if tag.startswith("v"))
    assert len({after - before for before, after in pairwise(releases)}) == 1


def test_a_point_in_asvs_graph_opens_its_releases_changes(go):
    page = open_graph(go(f"graphs.html#{TRANSFORMED}?branch=main"))
    where = page.evaluate("""() => {
        const plot = $('#main-graph').data('plot'), x = $.asv.main_json.tags['v0.7.0'];
        const [, y] = plot.getData().flatMap(s => s.data).find(p => p[0] == x && p[1]);
        const {left, top} = plot.pointOffset({x, y});
        return {x: left, y: top};
    }""")
    with page.expect_popup() as opened:
        box = page.locator("#main-graph").bounding_box()
        page.mouse.click(box["x"] + where["x"], box["y"] + where["y"])
    code = opened.value.get_by_role("link", name="the code that it changed")
    expect(code).to_have_attribute("href", "https://github.com/pytorch/rl/compare/v0.6.0...v0.7.0")
    expect(opened.value.locator(".entry h3").first).to_contain_text("v0.7.0")


@pytest.mark.parametrize(
    ("benchmark", "label"),
    [(ROLLOUT, "microseconds per frame"), ("envs.Single.track_rollout_calls", "calls per frame")],
)
def test_asvs_graph_says_what_it_shows_under_a_bar_of_one_line(visit, site, benchmark, label):
    page, address = visit(site, viewport={"width": 800, "height": 700})
    open_graph(load(page, f"{address}graphs.html#{benchmark}"))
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
    button = page.get_by_role("button", name="even commit spacing")
    button.press("Enter")
    expect(button).to_have_class(re.compile("active"))
