"""The history that comes with the package, and the site that it gives on the first day."""

import json
import re

import pytest
from helpers import Workspace, git, snapshot
from playwright.sync_api import expect
from sites import (
    SHIPPED,
    TAGS,
    card,
    download,
    drawn,
    load,
    shipped_time,
)

from experiments.browser import site_data
from experiments.simulated_results import simulate_history
from torchrl_asv.store import shipped
from torchrl_asv.store.runs import result_files


def test_every_release_is_shipped_with_a_paired_time_in_a_few_megabytes(releases):
    repository = releases.history.repository
    known = repository.release_tags[: repository.release_tags.index("v0.15.0") + 1]
    assert all(shipped_time(tag).reference == "0.15.0" for tag in known)
    assert TAGS.items() <= repository.tags.items()
    assert sum(map(len, snapshot(shipped.FOLDER).values())) < 5e6
    assert not any(b"/.asv/" in data for data in snapshot(shipped.FOLDER).values())


@pytest.mark.parametrize("name", ["training.PPO.time_loop", "replay.Buffer.time_sample"])
def test_the_other_families_are_shipped_from_0_2_0_on(name, releases):
    tags = releases.history.repository.release_tags
    known = tags[tags.index("v0.2.0") : tags.index("v0.15.0") + 1]
    assert all(shipped_time(tag, name).value for tag in known)


def test_the_shipped_results_are_of_todays_benchmarks(benchmarks):
    versions = {b.name: b.version for b in benchmarks}
    listed = json.loads((shipped.FOLDER / "benchmarks.json").read_text())
    del listed["version"]
    assert {name: entry["version"] for name, entry in listed.items()}.items() <= versions.items()


def test_the_front_page_answers_in_words_and_one_chart(go):
    page = go("index")
    expect(page.locator("#answer")).to_contain_text(re.compile(r"faster than v0.14.1 in \d"))
    expect(page.locator("#source")).to_contain_text(re.compile("says nothing of the rest.*shipped"))
    expect(page.locator("main")).to_contain_text("batches/s")
    lines, newest = drawn(page.locator("#chart")), shipped_time("v0.15.0").value
    expected = {tag: shipped_time(tag).value / newest for tag in TAGS if tag.startswith("v")}
    assert lines["envs.Single"] == pytest.approx(expected, rel=1e-3)
    page.select_option("#measure", "calls")
    calls = [shipped_time(tag, "envs.Single.track_rollout_calls") for tag in ("v0.7.0", "v0.15.0")]
    ratio = drawn(page.locator("#chart"))["envs.Single"]["v0.7.0"]
    assert ratio == pytest.approx(calls[0].value / calls[1].value)
    page.locator("#standing a").first.click()
    expect(page.locator(".entry.stands").first).to_be_visible()


def test_upgrade_lists_the_ensembles_slowdown(go):
    rows = download(go("upgrade", to="v0.15.0", **{"from": "v0.14.1"}), "#comparison")
    slower = [r for r in rows if "Ensemble" in r["benchmark"] and "slower" in r["verdict"]]
    assert slower, rows
    assert max(float(row["ratio"]) for row in slower) > 2


def test_scaling_opens_on_curves_beside_gymnasium(go):
    lines = drawn(card(go("scaling"), "CartPole-v1, cpu"))
    for name in ("SerialEnv", "ParallelEnv", "VectorEnv", "EnvPool"):
        curves = [points for line, points in lines.items() if name in line]
        assert curves, lines
        assert all(sum(map(bool, points.values())) > 1 for points in curves), lines


def test_the_timeline_has_upstreams_commits_with_their_pull_requests(go):
    commits, page = shipped.Shipped({}).commits, go("timeline")
    rows = [row for row in download(page, "#points") if row["machine"] == shipped.COUNTS_MACHINE]
    assert len(rows) == len(commits) > 2000
    for row, counted in zip(reversed(rows), commits, strict=True):
        assert row["commit"] == counted.commit
        assert row["pull request"].rpartition("/")[2] == str(counted.pull_request or "")
        cell = counted.cells[0]
        assert (float(row["calls"]) if row["calls"] else tuple(row["absence"].split(": "))) == cell
    last = commits[-1]
    point = go("timeline", at=f"#{last.pull_request}").locator("#point")
    assert [link.get_attribute("href") for link in point.locator("h2 a").all()] == [
        f"https://github.com/pytorch/rl/commit/{last.commit}",
        f"https://github.com/pytorch/rl/pull/{last.pull_request}",
    ]


def test_a_change_in_the_counts_names_tensordict_too_where_that_moves(site):
    tensordicts = {counted.commit: counted.tensordict for counted in shipped.Shipped({}).commits}
    projects = set()
    for entry in site_data(site, "changes", shipped.COUNTS_MACHINE):
        for row in entry["rows"]:
            old, new = tensordicts[row["before"]], tensordicts[row["commit"]]
            assert entry["title"].endswith(f"or tensordict {old} to {new}") == (old != new)
            projects.add((row["project"], old != new))
    assert projects == {("torchrl", False), ("either or both", True)}


def test_a_git_site_has_the_shipped_history_on_its_first_day(visit, tmp_path):
    commits = simulate_history(tmp_path / "rl", ["Go on"] * 9)
    for tag, commit in (("v0.6.0", commits[2]), ("v0.7.0", commits[6])):
        git(tmp_path / "rl", "tag", tag, commit)
    workspace = Workspace(tmp_path / "folder", tmp_path / "rl")
    workspace.asv("publish", **SHIPPED)
    assert result_files(*workspace.root.glob("results/*")) == []
    page, address = visit(*workspace.root.glob("html/*"))
    expect(load(page, address).locator("#answer")).to_contain_text("v0.7.0 is")
    rows = download(load(page, f"{address}timeline.html"), "#points")
    timed = [row for row in rows if row["value"]]
    assert [row["commit"] for row in timed] == [commits[6], commits[2]]
    assert float(timed[0]["value"]) == pytest.approx(1e6 * shipped_time("v0.7.0").value, rel=1e-3)
    assert len(rows) > 2000
    assert "is not a choice" in workspace.asv("publish", status=1, TORCHRL_ASV_SHIPPED="no")
