"""A made-up history in upstream's shape: trailers, gaps in version.txt, and tags off main."""

import pytest

from experiments.replay import HOMES, misplaced_tags, missing_links, replay
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.errors import UserError
from torchrl_asv.resolve.ranges import with_releases_between
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.tensordict_history import TensordictHistory

PLACES = ("", "subject", "Pull Request resolved", "Pull-Request", "Pull-Request-resolved")
COMMITS = [
    {
        "commit": str(n),
        # Two land in each second, and the third of every four leaves the package alone.
        "committed": str(1000 + n // 2 * 100),
        "package_tree": f"t{n - (n % 4 == 2)}",
        "version_txt": "" if n in (0, 1, 12) else f"0.{n // 5}.0",
        "pull_request": str(100 + n) if n % 5 else "",
        "pull_request_in": PLACES[n % 5],
    }
    for n in range(20)
]
FIELDS = ("tag", "forks_from", "commits_off_main", "also_a_branch")
TAGS = [
    dict(zip(FIELDS, row.split(), strict=True), committed="5000", version_txt="")
    for row in (
        *("v0.0.1b 1 0 0", "0.0.3 3 1 0", "v0.1.0 5 1 1", "v0.1.1 5 4 0", "v0.2.0 10 2 0"),
        *("v0.3.0 15 0 0", "v0.3.1 15 3 0", "a-demo 17 2 0", "v0.4.0 19 1 0"),
    )
]


def origin(folder, package):
    return Origin.parse(str(replay(folder / package, package, COMMITS, TAGS)), HOMES[package])


@pytest.fixture
def history(tmp_path):
    return GitHistory(origin(tmp_path, "torchrl"), tmp_path, ["main"], False, print)


def test_every_pull_request_has_its_link_and_every_tag_its_place(history, monkeypatch):
    monkeypatch.setattr(TorchRLRepo, "branches", ["main"])
    assert missing_links(history, COMMITS) == 0
    assert misplaced_tags(history, COMMITS, TAGS) == []
    assert history.repository.release_tags[:3] == ["v0.0.1b", "0.0.3", "v0.1.0"]
    plotted = TorchRLRepo(str(history.repository.path), "").get_branch_commits("main")
    backport = history.repository.resolve("v0.1.1^")
    assert backport in plotted
    assert backport not in list(plotted)


def test_a_commit_with_no_version_file_has_the_last_one(history):
    versions = [history.source(history.development_line[n]).version for n in (0, 2, 12)]
    assert versions == ["0.0.0", "0.0.0", "0.2.0"]


def test_a_range_between_releases_holds_the_releases_between_them(history):
    repository = history.repository
    commits = with_releases_between("v0.1.1..v0.3.1", repository)
    assert {repository.label(c) for c in commits} & {*repository.tags} == {
        "v0.2.0",
        "v0.3.0",
        "v0.3.1",
    }
    assert [c for c in history.development_line if c in commits] == history.development_line[6:16]
    with pytest.raises(UserError, match="reversed"):
        with_releases_between("v0.3.1..v0.1.1", repository)


def test_a_date_gets_the_last_commit_that_changed_tensordict(tmp_path):
    git = TensordictHistory(origin(tmp_path, "tensordict"), tmp_path, False, print)
    dates = 0, 1050, 1150, 1350, 9999
    chosen = (Tensordicts(None, git).by_date(date, (None, None))[0] for date in dates)
    assert [git.development_line.index(match.commit) for match in chosen] == [0, 1, 3, 7, 19]
    assert git.commits[-1].version == f"0.3.0+g{git.development_line[-1][:8]}"
