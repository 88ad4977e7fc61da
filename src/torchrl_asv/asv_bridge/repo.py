"""asv's view of the selected history."""

from collections.abc import Container
from pathlib import Path

from asv import util
from asv.plugins.git import Git
from asv.repo import NoSuchNameError

from torchrl_asv.errors import UserError
from torchrl_asv.history.git import Repository


class _SearchedList(list[str]):
    """A list with a fast `in`, since asv looks in a branch's list for every result."""

    def __init__(self, commits: list[str]) -> None:
        super().__init__(commits)
        self._members = frozenset(commits)

    def __contains__(self, commit: object) -> bool:
        return commit in self._members


class TorchRLRepo(Git):
    """asv's git support, on a repository that is already open and up to date."""

    dvcs = "torchrl"

    def __init__(self, url: str, mirror_path: str) -> None:
        self._git = util.which("git")
        self._path = url
        self._pulled = True
        self._default_branch = "HEAD"
        self._repository = Repository(Path(url))

    def get_hash_from_name(self, name: str | None) -> str:
        try:
            return self._repository.resolve(self.get_branch_name(name))
        except UserError:
            raise NoSuchNameError(name) from None

    def get_hashes_from_range(self, range_spec: str) -> list[str]:
        return self._repository.commits(range_spec)

    def get_branch_commits(self, branch: str | None) -> list[str]:
        return _SearchedList(self._repository.supported(super().get_branch_commits(branch)))

    def get_revisions(self, commits: Container[str]) -> dict[str, int]:
        """Numbers commits branch by branch. By date, nightlies would part the releases."""
        order = self._repository.text("rev-list", "--all", "--topo-order", "--reverse").split()
        return {commit: position for position, commit in enumerate(order) if commit in commits}

    def get_tags(self) -> dict[str, str]:
        # asv starts one git for each tag, and does so again for each result that is off a branch.
        return dict(self._repository.tags)
