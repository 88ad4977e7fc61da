"""What a user may type to name a version: a revision, a pull request or a folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from torchrl_asv.errors import UserError
from torchrl_asv.history.base import History
from torchrl_asv.history.sources import FolderSource, Source

# Seven digits or more are taken for a commit's hash.
_PULL_REQUEST = re.compile(
    r"(?:#|pr[/ #-]?|https?://\S+/(?P<project>\S+/\S+)/pull/)?(?P<number>\d{1,6})"
    r"(?(project)(?:[/?#]\S*)?)",
    re.I,
)


def find_source(text: str, history: History) -> Source:
    """Returns the TorchRL of a folder, or else of the commit that `find_commit` finds."""
    text = text.strip()
    folder = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)
    if text.startswith(("/", ".", "~")):
        return FolderSource.read(folder.resolve())
    try:
        commit = find_commit(text, history)
    except UserError:
        if text and folder.is_dir():
            return FolderSource.read(folder.resolve())
        raise
    return history.source(commit)


def find_commit(
    text: str,
    history: History,
    digits: Literal["pull request", "revision"] = "pull request",
    warn: Callable[[str], None] = print,
) -> str:
    """Returns the commit of a revision or a pull request. `digits` is what wins if it is both."""
    text, repository = text.strip(), history.repository
    number = pull_request_number(text, history.addresses() if "://" in text else [])
    if number is None or _is_ref(text, history):
        commit = repository.resolve(text)
    elif digits == "revision" and (known := repository.find_commit(text)):
        commit = known
    else:
        return repository.require_supported(history.pull_request(number))
    if number and text.isdecimal() and digits == "revision":
        warn(f"{text} is the commit {commit[:8]}. For the pull request, write '#{number}'.")
    return repository.require_supported(commit)


def pull_request_number(text: str, addresses: list[str]) -> int | None:
    """Reads 3021, #3021 or a URL, which must be of a repository at one of the addresses."""
    if (match := _PULL_REQUEST.fullmatch(text)) is None:
        return None
    if match["project"]:
        _require_same_project(match["project"], addresses)
    return int(match["number"])


def _require_same_project(project: str, addresses: list[str]) -> None:
    """Refuses another repository's URL, since ours has a pull request of that number too."""
    ending = re.compile(rf"[/:]{re.escape(project)}(\.git)?/?$", re.I)
    if addresses and not any(map(ending.search, addresses)):
        raise UserError(
            f"That pull request belongs to {project}, but the source is {addresses[0]}. "
            "Set TORCHRL_SOURCE to its repository, or give the number alone."
        )


def _is_ref(text: str, history: History) -> bool:
    """Says whether a name such as pr-7 is a branch or a tag. Digits alone may start any hash."""
    if text.isdecimal():
        return bool(history.repository.find(f"refs/heads/{text}"))
    return bool(history.repository.find_commit(text))
