"""Every page and asv's regression list show the same findings."""

import re
from collections import defaultdict

import pytest
from playwright.sync_api import expect
from sites import (
    CARTPOLE,
    ROLLOUT,
    add_paired_run,
    choose,
    download,
    load,
    pair_all,
    published,
    simulated_site,
    slowdowns_in_asvs_list,
)

from torchrl_asv.store.runs import Run

TIMES = ("× the time", "× the unpaired time")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A site of paired times and its commits. The last slowdown comes with a release."""
    workspace, results, commits = simulated_site(tmp_path_factory.mktemp("git"), ["Go on"] * 90, 90)
    levels = [1] * 20 + [1.1] * 15 + [1] * 10 + [1.3] * 15 + [1.6] * 15 + [2] * 15
    pair_all(results, lambda commit: levels[commits.index(commit)])
    add_paired_run(results, commits[59], commits[60], 1.25, "slower")
    # An old time, taken alone on a bad day.
    alone = Run.read(workspace.result_file(commits[10]))
    alone.row(ROLLOUT).result[0] *= 3
    alone.save()
    return published(workspace, results), commits


@pytest.fixture(params=["releases", "commits"])
def any_site(request):
    if request.param == "releases":
        return request.getfixturevalue("site")
    return request.getfixturevalue("history")[0]


def in_upgrade(page, changes):
    """Yields each change with the rows of the upgrade between its two versions, on its machine."""
    by_step = defaultdict(list)
    for change in changes:
        by_step[change["machine"], change["before"], change["commit"]].append(change)
    for (machine, before, commit), own in by_step.items():
        choose(page, "#setup", f"^{machine}$|^{machine.removeprefix('shipped-')} .shipped.$")
        page.select_option("#from", before)
        page.select_option("#to", commit)
        rows = {row["benchmark"]: row for row in download(page, "#comparison")}
        yield from ((change, rows) for change in own)


def test_every_change_has_one_ratio_wherever_it_is_shown(visit, any_site):
    page, address = visit(any_site)
    changes = download(load(page, f"{address}changes.html"), "#entries")
    assert {c["evidence"] for c in changes if c["unit"] in TIMES} == {"confirmed", "suspected"}

    # The upgrade page has each timing, with its calls beside it, and no other series.
    shown = [change for change in changes if change["unit"] in (*TIMES, "× the calls")]
    ratios, expected = {}, {}
    for change, rows in in_upgrade(load(page, f"{address}upgrade.html"), shown):
        key = change["benchmark"], change["label"]
        timing = rows[re.sub(r"\.track_(\w+)_calls", r".time_\1", change["benchmark"])]
        ratios[key] = float(timing["ratio" if change["unit"] in TIMES else "calls ratio"])
        expected[key] = float(change["ratio"])
    assert ratios == pytest.approx(expected, rel=1e-5)

    slower = download(load(page, f"{address}changes.html?show=slower"), "#entries")
    listed = slowdowns_in_asvs_list(any_site)
    assert listed.keys() == {(change["benchmark"], change["commit"]) for change in slower}
    for change in slower:
        assert (
            pytest.approx(float(change["ratio"])) in listed[change["benchmark"], change["commit"]]
        )

    # The front page names the worst case of the first five commits whose paired slowdowns stand.
    worst = {}
    for change in download(load(page, f"{address}changes.html?show=standing"), "#entries"):
        if change["evidence"] == "confirmed" or change["unit"] == "× the time":
            worst.setdefault(change["commit"], change)
    assert len(worst) > 2
    items = load(page, address).locator("#standing li:has(.slower)")
    expect(items).to_have_count(min(5, len(worst)))
    for item, change in zip(items.all(), worst.values(), strict=False):
        assert item.locator("a").get_attribute("href").endswith(change["commit"])
        assert item.locator(".slower").inner_text() == f"{float(change['ratio']):.2f}×"
        assert ("Not confirmed" in item.inner_text()) == (change["evidence"] == "suspected")


def test_the_planted_slowdowns_are_listed_and_a_time_taken_alone_is_none(visit, history):
    site, commits = history
    planted = {(CARTPOLE, commits[index]) for index in (20, 45, 60, 75)}
    assert slowdowns_in_asvs_list(site).keys() == planted
    page, address = visit(site)
    page.goto(f"{address}index.html#/regressions", wait_until="commit")
    expect(page.locator("#regressions-body")).to_contain_text(commits[45][:8])
    load(page, f"{address}upgrade.html?from={commits[10]}&to={commits[50]}")
    expect(page.locator("#comparison")).to_contain_text("taken in different ways")
    expect(page.locator("#comparison")).to_contain_text("unpaired")
    load(page, f"{address}upgrade.html?from={commits[0]}&to={commits[50]}")
    expect(page.locator("#summary")).to_contain_text("1 slower, 0 faster")


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """Two slowdowns in stored times: blame has confirmed one, which is gone, and refuted one."""
    workspace, results, commits = simulated_site(tmp_path_factory.mktemp("git"), ["Go on"] * 30, 30)
    pair_all(results, lambda commit: 1.3 if commit in commits[5:10] + commits[20:] else 1)
    add_paired_run(results, commits[4], commits[5], 1.3, "slower")
    add_paired_run(results, commits[19], commits[20], 1.0, "same")
    return published(workspace, results), commits


def test_a_suspicion_that_a_paired_run_refutes_is_listed_nowhere(visit, checked):
    site, commits = checked
    assert slowdowns_in_asvs_list(site).keys() == {(CARTPOLE, commits[5])}
    page, address = visit(site)
    load(page, f"{address}changes.html?commit={commits[20]}")
    expect(page.locator("#entries")).to_have_text("No change has been found at this version.")
    load(page, f"{address}upgrade.html?from={commits[19]}&to={commits[20]}")
    (row,) = (r for r in download(page, "#comparison") if r["benchmark"] == CARTPOLE)
    assert row["verdict"] == "same"
    assert float(row["cost ratio"]) > 1.2


def test_a_fix_that_only_the_stored_times_show_is_told(visit, checked):
    site, commits = checked
    page, address = visit(site)
    (row,) = download(load(page, f"{address}changes.html?evidence=confirmed"), "#entries")
    assert row["since"] == f"seems mended in {commits[10][:8]}"
    expect(load(page, address).locator("#standing")).to_have_text("None is known.")
