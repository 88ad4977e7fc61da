"""What every source of history provides."""

from abc import ABC, abstractmethod

from torchrl_asv.history.git import Repository
from torchrl_asv.history.revision import Revision


class History(ABC):
    repository: Repository

    @property
    @abstractmethod
    def branches(self) -> list[str]:
        """The branches that the site plots, the main one first."""

    @abstractmethod
    def revision(self, commit: str) -> Revision: ...

    @abstractmethod
    def fork_point(self, commit: str) -> str | None:
        """Where a commit left the main branch. None for a commit that is on it."""

    @abstractmethod
    def pull_request(self, number: int) -> str:
        """The head commit of a pull request."""

    def addresses(self) -> list[str]:
        """The URLs of the repositories that this history is known to come from."""
        return []
