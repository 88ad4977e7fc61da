"""What a user may type to name a version: a revision, a pull request or a folder."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from packaging.version import InvalidVersion

from torchrl_asv.errors import UserError
from torchrl_asv.resolve.matching import find_published
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.versions.base import History
from torchrl_asv.versions.sources import FolderSource, Source, WheelSource

_PATH_STARTS = ("/", ".", "~")
# Seven digits or more are taken for a commit's hash.
_PULL_REQUEST = re.compile(
    r"(?:#|pr[/ #-]?|https?://\S+/(?P<project>\S+/\S+)/pull/)?(?P<number>\d{1,6})"
    r"(?(project)(?:[/?#]\S*)?)",
    re.I,
)


def find_source(text: str, history: History) -> Source:
    """Returns the package in a folder, or else of the commit that `find_commit` finds."""
    text = text.strip()
    folder = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)
    if text.startswith(_PATH_STARTS):
        return FolderSource.read(folder.resolve(), history.package)
    try:
        commit = find_commit(text, history)
    except UserError:
        if text and folder.is_dir():
            return FolderSource.read(folder.resolve(), history.package)
        raise
    return history.source(commit)


def find_tensordict(text: str, tensordicts: Tensordicts) -> Source:
    """Returns the tensordict of a published version, or else of a commit or a folder."""
    text = text.strip()
    with contextlib.suppress(InvalidVersion):
        if wheel := find_published(text, tensordicts.index):
            return WheelSource.of(wheel)
    if tensordicts.git:
        return find_source(text, tensordicts.git)
    folder = Path(os.path.expanduser(text))  # noqa: PTH111
    if text.startswith(_PATH_STARTS) or (text and folder.is_dir()):
        return FolderSource.read(folder.resolve(), "tensordict")
    raise UserError(
        f"{text!r} is neither a published version of tensordict nor a folder. "
        "To name a commit or a branch, set TENSORDICT_SOURCE to tensordict's repository."
    )


def find_commit(
    text: str,
    history: History,
    digits: Literal["pull request", "revision"] = "pull request",
    warn: Callable[[str], None] = print,
) -> str:
    """Returns the commit of a revision or a pull request. `digits` is what wins if it is both."""
    text, repository = re.sub(r"^torchrl *== *", "", text.strip()), history.repository
    if text == "latest" and repository.release_tags and not repository.find_commit(text):
        text = repository.release_tags[-1]
    number = pull_request_number(text, history.addresses() if "://" in text else [])
    if number is None or _is_ref(text, history):
        commit = repository.resolve(text)
    elif digits == "revision" and (known := repository.find_commit(text)):
        commit = known
    else:
        return history.pull_request(number)
    if number and text.isdecimal() and digits == "revision":
        warn(f"{text} is the commit {commit[:8]}. For the pull request, write '#{number}'.")
    return commit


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
