import pytest
from helpers import commit, git

from torchrl_asv.errors import UserError
from torchrl_asv.versions.git import Repository


@pytest.fixture
def tagged(tmp_path):
    git(tmp_path, "init", "--initial-branch=main")
    commits = {}
    for version in ("0.1.1", "0.9.0", "0.10.0", "0.10.1"):
        (tmp_path / "version.txt").write_text(version)
        commits[version] = commit(tmp_path, version)
        git(tmp_path, "tag", f"v{version}")
    return Repository(tmp_path), commits


def test_a_version_needs_no_v(tagged):
    repository, commits = tagged
    assert repository.resolve("0.10.0") == commits["0.10.0"]
    assert repository.commits("0.10.0^!") == [commits["0.10.0"]]
    assert repository.commits("0.9.0..0.10.1") == [commits["0.10.1"], commits["0.10.0"]]


def test_releases_are_the_tags_in_version_order(tagged):
    assert tagged[0].release_tags == ["v0.1.1", "v0.9.0", "v0.10.0", "v0.10.1"]


@pytest.mark.parametrize("name", ["nope", "--all", "", "v12.34.56"])
def test_unknown_names_are_refused(tagged, name):
    with pytest.raises(UserError, match=r"Unknown revision.*v0\.10\.1"):
        tagged[0].resolve(name)
