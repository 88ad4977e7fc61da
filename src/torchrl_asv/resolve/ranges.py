"""From the ends that a user names to a line of commits, oldest first, with both ends in it."""

from collections.abc import Callable

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.versions.base import History
from torchrl_asv.versions.git import Repository


def parse_range(text: str, history: History, say: Callable[[str], None]) -> list[str]:
    """Returns the commits of OLDER..NEWER, OLDER.. (up to HEAD), COMMIT^! or a whole branch."""
    text, repository = text.strip(), history.repository
    older, dots, newer = text.partition("..")
    if not older or newer.startswith(".") or ".." in newer:
        raise UserError(f"{text!r} is not a range. Write it as OLDER..NEWER, with two dots.")
    if dots:
        start = repository.resolve(older.strip())
        return line_between(start, find_commit(newer or "HEAD", history), repository, say)
    if text.endswith("^!"):
        return [find_commit(text.removesuffix("^!"), history)]
    tip = find_commit(history.branches[0] if text == "ALL" else text, history)
    commits = repository.commits(tip)
    if warning := repository.cut_off(commits):
        say(warning)
    return commits[::-1]


def line_between(
    older: str, newer: str, repository: Repository, say: Callable[[str], None]
) -> list[str]:
    start, end = repository.label(older), repository.label(newer)
    if older == newer:
        raise UserError(f"The range is empty: both ends are {start}. Name an older commit first.")
    common = repository.merge_base(older, newer)
    if common is None:
        raise UserError(
            f"{start} and {end} are on unrelated branches, with no commit in common. "
            f"Name two commits of one branch.{repository.shallow_remedy}"
        )
    releases = repository.release_tags
    are_releases = start in releases and end in releases
    is_later_release = are_releases and releases.index(start) > releases.index(end)
    if common == newer or (common != older and is_later_release):
        raise UserError(f"The range is reversed: {end} comes before {start}. Name the older first.")

    line = repository.commits(f"{older}..{newer}")[::-1]
    fork = repository.find(f"{line[0]}^") or common
    if fork != older:
        # Upstream tags most releases on a branch of their own.
        if start not in releases:
            raise UserError(
                f"{start} and {end} are on different branches, which part at "
                f"{repository.label(fork)}. Start there, or use `torchrl-asv compare`."
            )
        say(
            f"{start} is not on the way to {end}. Starting where it parts: {repository.label(fork)}"
        )
    return [fork, *line]


def with_releases_between(text: str, repository: Repository) -> list[str]:
    """Returns the commits of a range in git's sense, newest first, for `asv run`.

    Between two releases that is also each release between them, wherever it is tagged.
    """
    commits, releases = repository.commits(text), repository.release_commits
    older, _, newer = (part.strip() for part in text.partition(".."))
    ends = [repository.find_commit(name) or "" for name in (older, newer) if name]
    places = [releases.index(end) for end in ends if end in releases]
    if len(places) < 2 or not commits:
        return commits
    if places[0] > places[1] and repository.merge_base(*ends) != ends[0]:
        raise UserError(
            f"The range is reversed: {newer} comes before {older}. Name the older first."
        )
    return list(dict.fromkeys([*commits, *releases[places[1] : places[0] : -1]]))


def by_hashes(line: list[str]) -> str:
    """Returns a range that means the same to every worker, even if its branch moves."""
    return f"{line[0]}^!" if len(line) == 1 else f"{line[0]}..{line[-1]}"
