"""What holds for every page: addresses, Back, the keyboard, a phone, and data that fails."""

import re

import pytest
from playwright.sync_api import expect
from sites import (
    OWN,
    OWN_MACHINE,
    TAGS,
    download,
    load,
    settled,
    spot,
)

from torchrl_asv.report.site.pages import NAVIGATION


def test_every_page_fits_a_phone_in_dark_mode_where_a_tap_leads_to_a_commit(visit, site):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
    page, address = visit(site, color_scheme="dark", **phone)
    for name in reversed(NAVIGATION):
        load(page, f"{address}{name}.html?beside=none")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 24)")
        expect(page.locator("header a")).to_have_text(list(NAVIGATION.values()))
        expect(page.locator("[aria-current]")).to_have_text(NAVIGATION[name])
        page.keyboard.press("Tab")
        expect(page.locator("header a").first).to_be_focused()
    canvas = page.locator("#chart canvas")
    with page.expect_navigation(url="**/timeline.html*"):
        canvas.tap(position=spot(canvas, 0, -1))
    expect(page.locator("#point h2")).to_have_text("v0.15.0")
    canvas = settled(page).locator("#charts canvas").first
    canvas.tap(position=spot(canvas, 0, 15))
    expect(page.locator("#point h2")).to_have_text("v0.4.0")
    expect(page.locator("#point h2 a")).to_be_in_viewport()


def test_the_keyboard_opens_a_charts_point(go):
    page = go("index")
    for key in ("ArrowRight", "ArrowRight"):
        page.locator("#chart canvas").press(key)
    with page.expect_navigation(url="**/timeline.html*"):
        page.keyboard.press("Enter")
    expect(page.locator("#point h2")).to_have_text(re.compile(r"^v0\.0\.1"))


def test_the_machine_goes_along_to_every_page(go):
    page = go("index")
    page.select_option("#setup", OWN)
    expect(page.locator("#source")).to_contain_text(f"Measured by this site on {OWN_MACHINE}")
    for name in ("timeline", "changes", "upgrade"):
        with page.expect_navigation(url=f"**/{name}.html*"):
            page.locator("header").get_by_text(NAVIGATION[name]).click()
        expect(page.locator("#setup")).to_have_value(OWN)
        expect(page.locator("main")).to_contain_text("Measured by this site")


def test_an_address_may_have_a_tag_or_a_short_hash_and_is_never_misread_in_silence(go):
    page = go("upgrade", to=TAGS["v0.7.0"][:7], **{"from": "0.6.0"})
    expect(page.locator("#summary")).to_contain_text("v0.6.0 to v0.7.0")
    expect(page.locator("#unknown")).to_be_hidden()
    expect(go("changes", commit="v0.7.0").locator("#entries")).to_contain_text("1.67× the time")
    expect(go("changes", commit="v9").locator("#entries")).to_contain_text('"v9" is no version')
    for name, query in (
        ("upgrade", {"from": "v0.9.0", "setup": OWN}),
        ("timeline", {"case": "envs.Gone.time_it", "at": "abcdef12", "setup": "elsewhere"}),
        ("scaling", {"version": "v9.9"}),
    ):
        notice = go(name, **query).locator("#unknown").inner_text()
        assert all(f'"{value}"' in notice for value in query.values() if value != OWN), notice


@pytest.mark.parametrize("name", ["timeline", "upgrade"])
def test_after_a_failed_load_no_old_number_is_left(browser, visit, site, name):
    page, address = visit(site)
    load(page, f"{address}{name}.html?beside=none")
    control = page.locator("#setup")
    first = control.evaluate("s => s.selectedIndex")
    page.route("**/*.json.gz", lambda route: route.fulfill(status=503))
    control.select_option(index=int(not first))
    message = r"data/.+json.gz did not load \(status 503\)\. Reload"
    expect(page.get_by_role("alert")).to_contain_text(re.compile(message))
    expect(page.locator("main :is(canvas, table, button, .lead):visible")).to_have_count(0)
    page.unroute("**/*.json.gz")
    control.select_option(index=first)
    expect(page.locator("main table").first).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert all("503" in problem for problem in browser.close_pages())


@pytest.mark.parametrize("name", ["index", "timeline", "changes", "upgrade", "scaling"])
def test_every_control_is_kept_in_the_address(go, name):
    def view():
        settled(page)
        controls = page.locator("main :is(select, input)").evaluate_all(
            "all => all.map(c => c.value)"
        )
        return controls, page.inner_text("main")

    page = go(name, beside="none")
    first, steps = view(), 0
    for button in page.get_by_role("button", name=re.compile(r"Show all \d")).all()[:1]:
        button.click()
        steps += 1
    for index in range(min(3, page.locator("main select").count())):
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


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("index", "#cases"),
        ("timeline", "#points"),
        ("upgrade", "#comparison"),
        ("scaling", "#points"),
    ],
)
def test_a_csv_holds_the_numbers_of_its_table(go, name, place):
    page = go(name, beside="none")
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
        assert not text.strip() or row["unit"]
