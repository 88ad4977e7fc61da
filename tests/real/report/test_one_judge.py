"""Every page, every CSV and asv's regression list show the same findings."""

import json
import re
from collections import defaultdict

import pytest
from playwright.sync_api import expect
from sites import (
    CARTPOLE,
    OWN,
    ROLLOUT,
    THEIRS,
    add_paired_run,
    address_of,
    download,
    load,
    pair_all,
    simulated_site,
    slowdowns_in_asvs_list,
)
from upstream import HOSTILE

from experiments.browser import site_data
from torchrl_asv.report import alert
from torchrl_asv.store.runs import Run

ROWS = """all => all.map(row => [...row.cells].map(cell => {
    const own = cell.cloneNode(true);
    own.querySelectorAll("small").forEach(small => small.remove());
    return own.textContent;
}).concat(row.querySelector("a").hash))"""


def story(row):
    """Returns what a row of the CSV of changes says."""
    return (
        row["benchmark"],
        row["commit"],
        row["ratio"],
        row["project"],
        row["since"],
        row["change"],
    )


@pytest.mark.parametrize("setup", [OWN, THEIRS])
def test_every_finding_has_one_ratio_commit_project_and_state_wherever_it_is(go, site, setup):
    machine = setup.partition(" ")[0]
    page = go("changes", setup=setup, **{"all-changes": 1})
    changes = download(page, "#entries")
    published = [
        r for e in site_data(site, "changes", machine) for r in e["rows"] if not r["is_detail"]
    ]
    assert [
        (r["benchmark"], r["commit"], r["ratio"], r["project"], r["since"]) for r in published
    ] == [(*story(c)[:2], float(c["ratio"]), *story(c)[3:5]) for c in changes]
    assert {c["evidence"] for c in changes} == {"confirmed", "suspected"}
    shown = page.locator("#entries tbody tr").evaluate_all(ROWS)
    for change, (_, cost, _, project, since, *_) in zip(changes, shown, strict=True):
        assert float(cost.partition("×")[0]) == pytest.approx(float(change["ratio"]), abs=0.0051)
        assert (project, since) == (change["project"], change["since"])

    in_asvs_list(go, setup, [c for c in changes if float(c["ratio"]) > 1])
    on_the_front_page(go, setup)
    on_the_timeline(go, setup, changes)
    in_upgrade(go, setup, changes)


def in_asvs_list(go, setup, slower):
    page = go(address_of("graphs", setup=setup) + "#/regressions")
    expect(page.locator("#regressions-body th").get_by_text("Since").first).to_be_attached()
    listed = {
        (name, link.rpartition("commits=")[2].split("&")[0][-8:], project, since): float(
            factor[:-1]
        )
        for name, _, _, factor, _, _, project, since, _, link in page.locator(
            "#regressions-body tbody tr:not([hidden])"
        ).evaluate_all(ROWS)
    }
    expected = {
        (c["benchmark"], c["commit"][:8], c["project"], c["since"]): float(c["ratio"])
        for c in slower
    }
    assert listed == pytest.approx(expected, abs=0.0051)
    expect(page.locator("#regressions-body")).not_to_contain_text(re.compile("Best after|Group"))


def on_the_front_page(go, setup):
    worst = {}
    for change in download(go("changes", setup=setup, show="standing", branch="main"), "#entries"):
        worst.setdefault((change["commit"], change["change"]), change)
    page = go("index", setup=setup)
    items = page.locator("#standing li:has(.slower)")
    assert 0 < items.count() == min(5, len(worst))
    for item, change in zip(items.all(), worst.values(), strict=False):
        assert item.locator("a").get_attribute("href").endswith(change["commit"])
        assert item.inner_text().startswith(change["change"])
        assert item.inner_text().endswith(f"{change['project']}; {change['since']}")
        assert (
            item.locator(".slower").inner_text() == f"{float(change['ratio']):.2f}{change['unit']}"
        )
    told = defaultdict(dict)
    for row in download(page, "#cases"):
        for key in (key for key in ("last", "best") if row[f"{key} commit"]):
            told[row[f"{key} commit"]][row["benchmark"]] = (
                row[f"{key} verdict"],
                row[f"{key} ratio"],
            )
    assert told
    for commit, own in told.items():
        rows = download(go("upgrade", setup=setup, to="v0.15.0", **{"from": commit}), "#comparison")
        assert own.items() <= {r["benchmark"]: (r["verdict"], r["ratio"]) for r in rows}.items()


def on_the_timeline(go, setup, changes):
    by_line = defaultdict(set)
    for change in (c for c in changes if c["branch"] == "main"):
        by_line[re.sub(r"track_(\w+)_calls", r"time_\1", change["benchmark"])].add(story(change))
    page = go("timeline", setup=setup, beside="none")
    for case, own in by_line.items():
        page.select_option("#case", case)
        assert own <= set(map(story, download(page, "#changes")))


def in_upgrade(go, setup, changes):
    """The CSV would take a download for each of some hundred ranges, so this reads the table."""
    page = go("upgrade", setup=setup, **{"all-changes": 1, "all-upgrade": 1})
    times = [change for change in changes if ".time_" in change["benchmark"]]
    shown = page.evaluate(
        """async (ranges) => {
            const isBusy = () => document.querySelector("[aria-busy=true]");
            const rowsOf = (place) => [...document.querySelectorAll(`${place} tbody tr`)].map(row =>
                [new URL(row.querySelector("a").href).searchParams.get("case"), row.textContent]);
            const found = [];
            for (const [before, commit] of ranges) {
                document.getElementById("from").value = before;
                document.getElementById("to").value = commit;
                document.getElementById("to").onchange();
                while (isBusy()) await new Promise((resolve) => setTimeout(resolve));
                found.push([Object.fromEntries(rowsOf("#comparison")), rowsOf("#steps")]);
            }
            return found;
        }""",
        ranges := sorted({(change["before"], change["commit"]) for change in times}),
    )
    for change in times:
        verdicts, steps = shown[ranges.index((change["before"], change["commit"]))]
        ratio = float(re.search(r"(\d+\.\d\d)× \(", verdicts[change["benchmark"]])[1])
        assert ratio == pytest.approx(float(change["ratio"]), abs=0.0051), change
        assert any(case == change["benchmark"] and change["since"] in text for case, text in steps)
    # And the reverse: no verdict without a change of that case between the two.
    for ends, (verdicts, steps) in zip(ranges, shown, strict=True):
        changed = {case for case, text in verdicts.items() if re.search("slower|faster", text)}
        assert changed <= {case for case, _ in steps}, ends


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A site of paired times, its results and its commits."""
    workspace, results, commits = simulated_site(tmp_path_factory.mktemp("git"), ["Go on"] * 90, 90)
    levels = [1] * 20 + [1.1] * 15 + [1] * 10 + [1.3] * 15 + [1.6] * 15 + [2] * 8 + [2.6] * 7
    pair_all(results, lambda commit: levels[commits.index(commit)])
    for at, ratio, verdict in ((20, 1.1, "slower"), (60, 1.25, "slower"), (83, 1.0, "same")):
        add_paired_run(results, commits[at - 1], commits[at], ratio, verdict)
    # An old time, taken alone on a bad day.
    alone = Run.read(workspace.result_file(commits[10]))
    alone.row(ROLLOUT).result[0] *= 3
    alone.save()
    (results / "accepted.toml").write_text(
        f'[[slowdown]]\ncommit = "{commits[60][:8]}"\nreason = {json.dumps(HOSTILE)}\n'
        '[[slowdown]]\ncommit = "v7"\nreason = "A slip"\n'
    )
    assert "accepts nothing: none is known at v7" in workspace.asv("publish")
    return workspace.root / "html" / results.name, results, commits


def test_planted_slowdowns_are_listed_and_neither_a_refuted_one_nor_a_time_taken_alone(
    visit, history
):
    site, _, commits = history
    assert slowdowns_in_asvs_list(site).keys() == {(CARTPOLE, commits[i]) for i in (20, 45, 60, 75)}
    page, address = visit(site)
    load(page, f"{address}changes.html?commit={commits[83]}")
    expect(page.locator("#entries")).to_contain_text("No change has been found at this version")
    for before, commit, phrase in (
        (82, 83, "the same within"),
        (10, 50, "in different ways"),
        (0, 50, "likely slower"),
    ):
        load(page, f"{address}upgrade.html?from={commits[before]}&to={commits[commit]}")
        expect(page.locator("#comparison tr", has_text="CartPole-v1, cpu")).to_contain_text(phrase)


def test_a_slowdown_that_is_fixed_or_accepted_leaves_the_front_page(visit, history):
    site, results, commits = history
    page, address = visit(site)
    rows = download(load(page, f"{address}changes.html?evidence=confirmed"), "#entries")
    assert {row["commit"]: row["since"] for row in rows} == {
        commits[20]: f"seems fixed in {commits[35][:8]}",
        commits[60]: f"accepted: {HOSTILE}",
    }
    links = load(page, address).locator("#standing a").evaluate_all("all => all.map(a => a.href)")
    assert {link[-40:] for link in links} == {commits[45], commits[75]}
    assert [found.commit for found in alert.regressions(results)] == [commits[20]]
    page.goto(f"{address}graphs.html#/regressions")
    expect(page.locator("#regressions-body")).to_contain_text(f"accepted: {HOSTILE}")
    expect(page.locator("#regressions-body img")).to_have_count(0)
