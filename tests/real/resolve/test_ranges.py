import pytest

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.ranges import parse_range
from torchrl_asv.resolve.timeline import BuildKeys
from torchrl_asv.versions.links import Links


@pytest.fixture(scope="module")
def resolver(open_resolver, repo):
    return open_resolver(repo.path)


def test_a_range_holds_both_ends(resolver, repo):
    def line(text):
        return parse_range(text, resolver.history, print)

    assert line(f" {repo.merge}..{repo.mended} ") == [repo.merge, repo.broken, repo.mended]
    assert line(f"{repo.slow}..") == [repo.slow, repo.new_extension]
    assert line("main") == line("ALL") == line(f"{repo.unversioned}..main")
    assert line("main")[0] == repo.unversioned
    assert line(f"0.15.1..{repo.docs_only}") == [repo.first, repo.docs_only]
    with pytest.raises(UserError, match=f"different branches, which part at {repo.docs_only[:8]}"):
        line(f"{repo.merged_in}..main")


def test_builds_are_equal_where_the_tree_and_the_match_are(resolver, repo):
    keys = BuildKeys(resolver.history, resolver.tensordicts, resolver.matches, False)
    line = [repo.first, repo.merge, repo.mended, repo.slow]
    assert len(set(keys.of(line).values())) == 2
    resolver.matches.keep(repo.first, resolver.index.wheels("tensordict")[-1])
    resolver.matches.keep(repo.merge, resolver.index.wheels("tensordict")[-2])
    assert keys.of(line)[repo.first] != keys.of(line)[repo.merge]


def test_links(resolver, releases, repo):
    links = Links.of(resolver.history, "https://example.invalid/rl/")
    assert links.changes("a", "b", True) == "https://example.invalid/rl/commit/b"
    assert links.named_in("[Fix] Undo #12 (#34)") == "https://example.invalid/rl/pull/34"
    assert links.named_in("See (#12) for more") is None
    ends = map(releases.history.repository.resolve, ("v0.6.0", "v0.7.0"))
    assert Links(releases.history, "", "").changes(*ends, True) == "/compare/v0.6.0...v0.7.0"
