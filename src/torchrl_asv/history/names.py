"""What a user may type to name a version: a revision, a pull request or a folder."""

import os
import re
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.history.base import History
from torchrl_asv.history.revision import Revision, WorkingTree

# Seven digits or more are taken for a commit's hash.
_PULL_REQUEST = re.compile(r"(?:#|pr[/ #-]?|https?://\S+/pull/)?(\d{1,6})(?:[/?#]\S*)?", re.I)


def find_revision(text: str, history: History) -> Revision:
    text = text.strip()
    folder = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)
    if text.startswith(("/", ".", "~")):
        return WorkingTree.read(folder.resolve())
    repository = history.repository
    if (match := _PULL_REQUEST.fullmatch(text)) and not repository.find(f"refs/heads/{text}"):
        commit = history.pull_request(int(match[1]))
    else:
        try:
            commit = repository.resolve(text)
        except UserError:
            if text and folder.is_dir():
                return WorkingTree.read(folder.resolve())
            raise
    return history.revision(repository.require_supported(commit))
