"""Tells whether a results folder belongs to a history, by what is in it and not by its name.

A repository is known by its first commit. Format 1 stores no identity, so there only the folder's
name shows that tensordict was fixed, and such a folder must not be renamed.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from torchrl_asv.errors import UserError
from torchrl_asv.store.identity import FROM_GIT, Identity, read_identity
from torchrl_asv.store.runs import result_files
from torchrl_asv.store.wheels import WHEEL_LIST, Matches
from torchrl_asv.versions.git import Repository

_FIXED = "-tensordict-"
_NAMED_FOR_A_PLACE = re.compile(r".+-[0-9a-f]{8}")


def folder_name(slug: str, tensordict: str | None) -> str:
    return f"{slug}{_FIXED}{tensordict}" if tensordict else slug


@dataclass(frozen=True)
class Ownership:
    identity: Identity
    repository: Repository

    def folder_of_a_clone(self, results_root: Path, slug: str) -> str:
        """Returns the name of a clone's results, wherever the clone was when they were stored."""
        own = results_root / folder_name(slug, self.identity.tensordict)
        is_taken = self.is_foreign(own)
        if result_files(own) and not is_taken:
            return own.name
        earlier = filter(self._is_of_a_clone, sorted(results_root.glob("*/")))
        if found := [folder for folder in earlier if self.is_ours(folder)]:
            return max(found, key=self._commits_held).name
        if is_taken:
            # Another repository once had this path.
            return folder_name(
                f"{slug}-{(self.identity.root or '0' * 8)[:8]}", self.identity.tensordict
            )
        return own.name

    def is_ours(self, results: Path) -> bool:
        """Says whether something shows that a folder is of this history and tensordict."""
        theirs = self._identity_of(results)
        if _selection(theirs) != _selection(self.identity):
            return False
        is_same_root = theirs.root is not None and theirs.root == self.identity.root
        return theirs.kind == "pypi" or is_same_root or self._commits_held(results) > 0

    def is_foreign(self, results: Path) -> bool:
        """Says whether a folder's stored identity shows that it is not."""
        theirs = read_identity(results)
        if theirs is None or self.is_ours(results):
            return False
        return _selection(theirs) != _selection(self.identity) or bool(
            theirs.root and self.identity.root
        )

    def require_mergeable(self, results: Path) -> None:
        if self.is_foreign(results) or not (read_identity(results) or self._fits(results)):
            raise UserError(
                f"{results} is of another source or tensordict ({self._identity_of(results)}) "
                f"than these results ({self.identity}). Set TORCHRL_SOURCE, TENSORDICT_SOURCE and "
                "TENSORDICT_VERSION as that worker had them, and fetch the commits it measured."
            )

    def _fits(self, results: Path) -> bool:
        """Says whether a folder with no stored identity may be ours, whatever it is called now."""
        theirs, fixed = self._identity_of(results), self.identity.tensordict
        # The format that has no identity knew only wheels.
        if fixed == FROM_GIT:
            return False
        versions = {Version(wheel.version) for wheel in Matches(results).all().values()}
        is_same_tensordict = versions <= {Version(fixed)} if fixed else not theirs.tensordict
        if (theirs.kind == "pypi") != (self.identity.kind == "pypi") or not is_same_tensordict:
            return False
        return theirs.kind == "pypi" or not result_files(results) or self._commits_held(results) > 0

    def _identity_of(self, results: Path) -> Identity:
        """Returns the stored identity, or else what a folder's files and name suggest."""
        kind = "pypi" if (results / WHEEL_LIST).exists() else "clone"
        fixed = results.resolve().name.partition(_FIXED)[2]
        return read_identity(results) or Identity(kind=kind, root=None, tensordict=fixed or None)

    def _is_of_a_clone(self, results: Path) -> bool:
        if identity := read_identity(results):
            return identity.kind == "clone"
        return bool(_NAMED_FOR_A_PLACE.fullmatch(results.name.partition(_FIXED)[0]))

    def _commits_held(self, results: Path) -> int:
        commits = {path.name.partition("-")[0] for path in result_files(results)}
        return len(self.repository.objects(list(commits), "^{commit}"))


def _selection(identity: Identity) -> tuple[bool, str | None]:
    return identity.kind == "pypi", identity.tensordict
