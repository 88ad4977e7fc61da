"""The page of `compare --html` in Chromium, from a file and offline."""

import pytest
from helpers import wait_until
from playwright.sync_api import expect
from reviews import HOSTILE_NAME, reviewed

from experiments.browser import browse
from torchrl_asv.report.page import comparison_page
from torchrl_asv.versions.links import CodeLinks


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "review.html"
    path.write_text(comparison_page(reviewed(HOSTILE_NAME), CodeLinks("https://github.com/o/rl")))
    with browse(path.as_uri(), offline=True) as page:
        page.goto(path.as_uri())
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        yield page


def bar(page, name):
    return page.locator("g.frame", has=page.locator(".d3-flame-graph-label", has_text=name))


def expect_share(page, name, share):
    def is_drawn():
        boxes = (
            place.bounding_box()
            for place in (bar(page, name).locator("rect"), page.locator(".graph"))
        )
        return next(boxes)["width"] / next(boxes)["width"] == pytest.approx(share, abs=0.01)

    wait_until(is_drawn, 20)


def test_the_graph_is_drawn_searched_and_zoomed_and_a_hostile_name_stays_text(page):
    culprit, reset = (bar(page, name).locator("rect") for name in ("onerror", "Env.reset"))
    expect(culprit).to_have_attribute("fill", "rgb(255, 110, 95)")
    expect(reset).to_have_attribute("fill", "rgb(222, 225, 229)")
    expect_share(page, "onerror", 0.6)
    bar(page, "onerror").hover()
    expect(page.locator("output")).to_contain_text("<img src=x")
    expect(page.locator("output")).to_contain_text("20 to 120 µs per frame")
    assert page.locator(".functions a").text_content() == HOSTILE_NAME
    assert page.locator(".functions a").get_attribute("href").endswith("torchrl/env.py#L12")
    assert page.locator("img").count() == 0

    page.get_by_label("Search").fill("everyone (")
    expect(page.locator("output")).to_have_text("Under the matches: 20 to 120 µs per frame")
    expect(culprit).to_have_attribute("fill", "rgb(230, 130, 255)")
    expect(reset).to_have_attribute("fill", "rgb(222, 225, 229)")

    bar(page, "Env.reset").click()
    expect_share(page, "Env.reset", 1)
    page.get_by_role("button", name="Zoom out").click()
    expect_share(page, "Env.reset", 0.4)

    page.get_by_label("Widths of").select_option("the base")
    expect_share(page, "onerror", 0.2)
    page.get_by_label("Time in").select_option("workers")
    expect_share(page, "Env.reset", 1)
