"""A command replaces only what it renews."""

import json

import pytest
from helpers import RAW, append, git, snapshot

PARALLEL = "envs.Parallel.time_rollout"


def test_a_skip_leaves_the_stored_number(on_git, repo):
    command = ("run", f"{repo.mended}^!", "-b", rf"{PARALLEL}\('CartPole-v1', 1, 'cpu'")
    on_git.asv(*command, **RAW)
    number = on_git.row(repo.mended, PARALLEL)["result"][0]
    log = on_git.asv(*command, TORCHRL_ASV_WORKERS_PER_CORE="0.001", **RAW)
    assert on_git.row(repo.mended, PARALLEL)["result"][0] == number > 0
    assert on_git.notes(repo.mended).skipped == {}
    assert "1 of these had a number already" in log
    # Backfill would pair that time, and has to go on without.
    on_git.tool("backfill", *command[1:], TORCHRL_ASV_WORKERS_PER_CORE="0.001")
    assert on_git.row(repo.mended, PARALLEL)["result"][0] == number
    (reason,) = on_git.notes(repo.mended).unpaired.values()
    assert "a paired run gave no number" in reason


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["Tracked.version = '2'", "Tracked.params = [[0, 5]]"])
def test_numbers_of_an_edited_benchmark_move_to_the_notes(on_git, repo, edit):
    name = "faults.Tracked.track_size"
    on_git.asv("run", f"{repo.mended}^!", "-b", name)
    append(on_git.root / "benchmarks/faults.py", f"{edit}\n")
    on_git.asv("run", f"{repo.mended}^!", "-b", name)
    assert [row["result"] for row in on_git.notes(repo.mended).repeats[name]] == [[0, 1000]]


@pytest.mark.parametrize("folder", ["docs", "results", "results/pypi", ".", "asv.conf.json"])
def test_publish_refuses_what_it_did_not_make(on_pypi, folder):
    on_pypi.add_stored_sample()
    (on_pypi.root / "docs").mkdir()
    (on_pypi.root / "docs/index.html").write_text("A manual")
    before = snapshot(on_pypi.root)
    screen = on_pypi.asv("publish", "--no-pull", "-o", folder, status=1)
    assert "Name a new or empty folder" in screen
    assert snapshot(on_pypi.root) == before


def test_publish_fills_an_empty_folder_and_keeps_what_is_added_to_it(on_pypi):
    on_pypi.add_stored_sample()
    (site := on_pypi.root / "public").mkdir()
    on_pypi.asv("publish", "--no-pull", "-o", site)
    (site / "CNAME").write_text("example.invalid")
    (site / "graphs/stale.json").write_text("[]")
    on_pypi.asv("publish", "--no-pull", "-o", site)
    assert (site / "CNAME").read_text() == "example.invalid"
    assert not (site / "graphs/stale.json").exists()


def test_reports_are_written_though_nobody_reads_the_screen(on_git, repo):
    options = ("-b", "Tracked.*1000", "--budget=1s", "--json=r.json", "--markdown=r.md")
    process = on_git.start("torchrl-asv", "compare", repo.first, repo.mended, *options)
    process.stdout.close()
    assert process.wait(300) == 0
    assert json.loads((on_git.root / "r.json").read_text())["benchmarks"][0]["head_value"] == 1000
    assert "track_size" in (on_git.root / "r.md").read_text()


def test_gh_pages_gives_a_branch_with_the_whole_site(on_pypi, tmp_path):
    assert "Run `git init` in it" in on_pypi.asv("gh-pages", "--no-push", status=1)
    git(tmp_path, "init", "--bare", remote := tmp_path / "remote.git")
    git(on_pypi.root, "init")
    git(on_pypi.root, "remote", "add", "origin", remote)
    git(on_pypi.root, "config", "user.name", "torchrl-asv tests")
    git(on_pypi.root, "config", "user.email", "tests@example.invalid")

    assert "gh-pages is left as it is" in on_pypi.asv("gh-pages", "--rewrite", status=1)
    on_pypi.add_stored_sample()

    def files(repository):
        return set(git(repository, "ls-tree", "-rz", "--name-only", "gh-pages").split("\0"))

    on_pypi.asv("gh-pages", "--no-push")
    site = on_pypi.root / "html/pypi"
    published = {str(path.relative_to(site)) for path in snapshot(site)}
    assert files(on_pypi.root) >= published >= {"index.html", "overview.html"}
    assert git(remote, "branch") == ""
    on_pypi.asv("gh-pages")
    assert files(remote) >= published
    assert git(remote, "rev-list", "--count", "gh-pages") == "2"
