"""What every history provides, whether it is made of wheels or comes from git."""

from abc import ABC, abstractmethod

from torchrl_asv.history.git import Repository
from torchrl_asv.history.sources import Source


class History(ABC):
    repository: Repository

    @property
    @abstractmethod
    def branches(self) -> list[str]:
        """The branches that the site plots, the main one first."""

    @abstractmethod
    def source(self, commit: str) -> Source:
        """Returns the files of TorchRL at a commit."""

    @abstractmethod
    def fork_point(self, commit: str) -> str | None:
        """Returns where a commit left the main branch, or None if it is on it."""

    @abstractmethod
    def pull_request(self, number: int) -> str:
        """Returns the head commit of a pull request."""

    def addresses(self) -> list[str]:
        """Returns the URLs of the repositories that this history is known to come from."""
        return []
