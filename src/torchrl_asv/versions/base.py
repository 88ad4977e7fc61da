"""What every history provides, whether it is made of wheels or comes from git."""

from abc import ABC, abstractmethod
from functools import cached_property

from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.sources import Source


class History(ABC):
    repository: Repository
    package = "torchrl"

    @property
    @abstractmethod
    def branches(self) -> list[str]:
        """The branches that the site plots, the main one first."""

    @cached_property
    def development_line(self) -> list[str]:
        """The commits whose dates choose their tensordict, oldest first."""
        return self.repository.commits(self.branches[0])[::-1]

    @abstractmethod
    def source(self, commit: str) -> Source:
        """Returns the files of the package at a commit."""

    @abstractmethod
    def fork_point(self, commit: str) -> str | None:
        """Returns where a commit left the main branch, or None if it is on it."""

    @abstractmethod
    def pull_request(self, number: int) -> str:
        """Returns the head commit of a pull request."""

    def addresses(self) -> list[str]:
        """Returns the URLs of the repositories that this history is known to come from."""
        return []
