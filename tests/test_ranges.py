import pytest
from torchrl_asv.history.ranges import parse_range
from torchrl_asv.history.timeline import BuildKeys

from torchrl_asv import options
from torchrl_asv.errors import UserError
from torchrl_asv.history.links import Links


@pytest.fixture(scope="module")
def builder(open_builder, repo):
    return open_builder(repo.path)


def test_a_range_holds_both_ends_and_no_commit_that_is_too_old(builder, repo):
    def line(text):
        return parse_range(text, builder.history, print)

    assert line(f" {repo.merge}..{repo.mended} ") == [repo.merge, repo.broken, repo.mended]
    assert line(f"{repo.slow}..") == [repo.slow, repo.new_extension]
    assert line("main") == line("ALL") == line(f"{repo.too_old}..main")
    assert line("main")[0] == repo.first
    assert line(f"0.15.1..{repo.docs_only}") == [repo.first, repo.docs_only]
    with pytest.raises(UserError, match=f"different branches, which part at {repo.docs_only[:8]}"):
        line(f"{repo.merged_in}..main")


def test_builds_are_equal_where_the_tree_and_the_pairing_are(builder, repo):
    keys = BuildKeys(builder.history, builder.index, builder.pairings, False)
    line = [repo.first, repo.merge, repo.mended, repo.slow]
    assert len(set(keys.of(line).values())) == 2
    builder.pairings.keep(repo.first, builder.index.wheels("tensordict")[-1])
    builder.pairings.keep(repo.merge, builder.index.wheels("tensordict")[-2])
    assert keys.of(line)[repo.first] != keys.of(line)[repo.merge]


def test_links(builder, releases, repo):
    links = Links.of(builder.history, "https://example.invalid/rl/")
    assert links.changes("a", "b", True) == "https://example.invalid/rl/commit/b"
    assert links.pull_request("[Fix] Undo #12 (#34)") == "https://example.invalid/rl/pull/34"
    assert links.pull_request("See (#12) for more") is None
    ends = map(releases.history.repository.resolve, ("v0.6.0", "v0.7.0"))
    assert Links(releases.history, "").changes(*ends, True) == "/compare/v0.6.0...v0.7.0"


@pytest.mark.parametrize("text", ["2/8", " 2 / 8 ", "2 of 8", "02/08"])
def test_shards_as_people_type_them(text):
    assert options.parse_shard(text) == (2, 8)


@pytest.mark.parametrize("text", ["", "2", "9/8", "0/8", "1/0", "-1/8", "1.5/8", "1/99999"])
def test_shards_that_are_not(text):
    with pytest.raises(UserError, match="is not a shard"):
        options.parse_shard(text)
