"""Which history and which tensordict a results folder is of. It is stored in the folder."""

from pathlib import Path

from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.records import Model, read_models, write_records

IDENTITY_FILE = "source.jsonl"
FROM_GIT = "git"


class Identity(Model):
    # "pypi", "url" or "clone".
    kind: str
    # For git, the first commit of the main branch. None if only a shallow clone has been used.
    root: str | None
    # TENSORDICT_VERSION if it was set, else FROM_GIT if TENSORDICT_SOURCE names a repository.
    tensordict: str | None

    def __str__(self) -> str:
        git = f"the git history from {self.root[:8]}" if self.root else "a git history"
        fixed = f" with tensordict {self.tensordict}" if self.tensordict else ""
        return ("pypi" if self.kind == "pypi" else git) + fixed


def read_identity(results: Path) -> Identity | None:
    """Returns a folder's identity. One in format 1 has none."""
    return next(iter(read_models(results / IDENTITY_FILE, Identity)), None)


def keep_identity(results: Path, identity: Identity) -> None:
    """Stores an identity, or the root that a stored one lacks."""
    with folder_lock(results):
        stored = read_identity(results)
        if stored is None or (identity.root and not stored.root):
            write_records(
                results / IDENTITY_FILE, [(stored or identity).replace(**identity.dump())]
            )
