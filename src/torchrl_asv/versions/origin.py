"""The choice of history that TORCHRL_SOURCE or TENSORDICT_SOURCE makes."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from torchrl_asv.errors import UserError


def source_remedy(package: str) -> str:
    variable = f"{package.upper()}_SOURCE"
    return (
        f"Set {variable} to a git URL or the path of a clone, "
        f"or use {variable}=pypi for the published wheels."
    )


_URL = re.compile(r"[a-z][a-z0-9+.-]*://.+|[\w.-]+(@[\w.-]+)?:.+", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True)
class Origin:
    """Where a project's history comes from: the published wheels, a git URL or a local clone."""

    kind: Literal["pypi", "url", "clone"]
    location: str
    # The folder name under which this history keeps its results and site.
    slug: str

    @classmethod
    def from_environment(cls, upstream: str) -> Self:
        return cls.parse(os.environ.get("TORCHRL_SOURCE", "").strip() or upstream, upstream)

    @classmethod
    def parse(cls, text: str, upstream: str, package: str = "torchrl") -> Self:
        if text.lower() == "pypi":
            return cls("pypi", "pypi", "pypi")
        folder = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)
        if folder.is_dir():
            location = str(folder.resolve())
            return cls("clone", location, _slug(location, upstream))
        if _URL.fullmatch(text):
            return cls("url", text, _slug(text, upstream))
        raise UserError(
            f"The source {text!r} is neither a git URL nor a folder in {Path.cwd()}. "
            + source_remedy(package)
        )

    def __str__(self) -> str:
        return without_credentials(self.location)


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def _canonical(location: str) -> str:
    return without_credentials(location).rstrip("/").removesuffix(".git").rstrip("/")


def _slug(location: str, upstream: str) -> str:
    canonical = _canonical(location)
    if canonical == _canonical(upstream):
        return "upstream"
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", re.split("[/:]", canonical)[-1]).strip("-")
    return f"{name or 'git'}-{hashlib.sha256(canonical.encode()).hexdigest()[:8]}"
