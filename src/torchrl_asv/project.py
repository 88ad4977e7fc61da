"""One benchmark folder with one history. It reads the settings, and wires the layers together."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torchrl_asv.build.cache import DEFAULT_LIMIT, Cache, parse_limit
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import UserError, unsupported
from torchrl_asv.resolve.correction import Correction
from torchrl_asv.resolve.matching import find_override, parse_override
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.resolve.timeline import BuildKeys, Timeline
from torchrl_asv.store.identity import FROM_GIT, Identity, keep_identity, read_identity
from torchrl_asv.store.wheels import Matches
from torchrl_asv.suite import DEFAULT_REFERENCE
from torchrl_asv.versions.base import History
from torchrl_asv.versions.git_history import GitHistory
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.ownership import Ownership, folder_name
from torchrl_asv.versions.tensordict_history import TensordictHistory
from torchrl_asv.versions.wheel_history import WheelHistory

SUPPORTED_PYTHON = "3.11"


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def template() -> Path:
    """Returns the package's own benchmark folder. An editable install's is the checkout."""
    packaged = Path(__file__).with_name("template")
    return packaged if packaged.is_dir() else Path(__file__).parents[2]


def require_supported_machine(pythons: list[str]) -> None:
    if problem := unsupported():
        raise UserError(problem)
    for python in pythons:
        if python != SUPPORTED_PYTHON:
            raise UserError(
                f"Python {python} is not supported: the stack and TorchRL's wheels are pinned to "
                f"{SUPPORTED_PYTHON}. Write that under pythons in asv.conf.json. "
                "`compare --python` takes another."
            )
    per_core = setting("TORCHRL_ASV_WORKERS_PER_CORE")
    if per_core and not per_core.replace(".", "", 1).isdecimal():
        raise UserError(f"TORCHRL_ASV_WORKERS_PER_CORE={per_core!r} must be a number, such as 4.")


@dataclass
class Project:
    root: Path
    source: Origin
    branches: list[str]
    results_root: Path
    html_root: Path
    # Whether to ask the source for new commits.
    pull: bool
    say: Callable[[str], None]

    @property
    def results(self) -> Path:
        return self.results_root / self._series

    @property
    def html(self) -> Path:
        return self.html_root / self._series

    @cached_property
    def index(self) -> Index:
        return Index()

    @cached_property
    def cache(self) -> Cache:
        limit = parse_limit(setting("TORCHRL_ASV_CACHE_SIZE") or DEFAULT_LIMIT)
        return Cache(self._cache_root, limit)

    @cached_property
    def history(self) -> History:
        mirrors = self._cache_root / "history"
        if self.source.kind == "pypi":
            return WheelHistory(self.index, self.results, mirrors, self.pull)
        return GitHistory(self.source, mirrors, self.branches, self.pull, self.say)

    @cached_property
    def tensordict_git(self) -> TensordictHistory | None:
        origin, mirrors = self.tensordict_origin, self._cache_root / "history"
        return TensordictHistory(origin, mirrors, self.pull, self.say) if origin else None

    @cached_property
    def tensordicts(self) -> Tensordicts:
        return Tensordicts(self.index, self.tensordict_git)

    @property
    def matches(self) -> Matches:
        return Matches(self.results)

    @property
    def tensordict_override(self) -> str | None:
        text = setting("TENSORDICT_VERSION")
        return parse_override(text) if text else None

    @property
    def is_paired(self) -> bool:
        """Whether times that are stored take turns with the reference."""
        text = setting("TORCHRL_ASV_REFERENCE")
        if text.lower().removeprefix("v") not in ("", "none", DEFAULT_REFERENCE):
            raise UserError(
                f"TORCHRL_ASV_REFERENCE={text!r} is not a choice. Set it to none for raw times, "
                f"or unset it for times that are paired with {DEFAULT_REFERENCE}."
            )
        return text.lower() != "none"

    @property
    def shows_shipped(self) -> bool:
        """Whether the site shows the results that come with the package."""
        text = setting("TORCHRL_ASV_SHIPPED")
        if text.lower() not in ("", "none"):
            raise UserError(
                f"TORCHRL_ASV_SHIPPED={text!r} is not a choice. Set it to none for a site of your "
                "own results alone, or unset it."
            )
        # They were measured with each version's own tensordict.
        return not (text or self.tensordict_override)

    def check_settings(self) -> None:
        """Refuse a bad setting now, and not after minutes of installing."""
        _ = self.shows_shipped, self.cache, self.pull and self.tensordict_git
        if not self.is_paired and setting("TORCHRL_ASV_MACHINE_KIND"):
            raise UserError(
                "Raw times from several machines can't share a series. "
                "Unset TORCHRL_ASV_MACHINE_KIND or TORCHRL_ASV_REFERENCE."
            )
        if self.tensordict_override and self.pull:
            find_override(self.tensordict_override, self.index)

    @cached_property
    def ownership(self) -> Ownership:
        kind, repository = self.source.kind, self.history.repository
        root = None if kind == "pypi" else repository.root(self.history.branches[0])
        identity = Identity(kind=kind, root=root, tensordict=self._tensordict_series)
        return Ownership(identity, repository)

    def check_results(self) -> None:
        if self.ownership.is_foreign(self.results):
            raise UserError(
                f"{self.results} holds the results of {read_identity(self.results)}, not of "
                f"{self.ownership.identity}. Move that folder away."
            )

    def correct_matches(self, results: Path | None = None) -> None:
        """Migrates the results, or another worker's, where a stored match goes backwards."""
        if not self.tensordict_override:
            Correction(self.history, self.index, self.say).apply(results or self.results)

    def keep_history(self) -> None:
        """Stores which history the results are of. Call before storing under a commit's hash."""
        keep_identity(self.results, self.ownership.identity)
        if isinstance(self.history, WheelHistory):
            self.history.keep_list()

    @cached_property
    def build_keys(self) -> BuildKeys:
        is_fixed = bool(self.tensordict_override)
        return BuildKeys(self.history, self.tensordicts, self.matches, is_fixed)

    def timeline(self, commits: list[str]) -> Timeline:
        return Timeline(commits, self.build_keys.of(commits))

    @property
    def journals(self) -> Path:
        """Where an unfinished search keeps what it has measured."""
        return self._cache_root / "journals"

    @property
    def reach_map(self) -> Path:
        """Where this machine keeps the traces that it adds to the shipped ones."""
        return self._cache_root / "reach.json.gz"

    def resolver(self, stack: Stack) -> Resolver:
        # What passes on a user's interpreter says nothing of the pinned stack.
        apart = (
            self._cache_root / "matches" / stack.key / self._series if stack.own_python else None
        )
        return Resolver(
            self.history,
            self.index,
            self.cache,
            stack,
            Matches(apart) if apart else self.matches,
            self.tensordict_override,
            self.say,
            self.tensordict_git,
        )

    @cached_property
    def tensordict_origin(self) -> Origin | None:
        origin = Origin.parse(setting("TENSORDICT_SOURCE") or "pypi", "", "tensordict")
        return None if origin.kind == "pypi" else origin

    @property
    def _tensordict_series(self) -> str | None:
        """What keeps results apart. Wheels and commits in one series would show as changes."""
        return self.tensordict_override or (FROM_GIT if self.tensordict_origin else None)

    @cached_property
    def _series(self) -> str:
        if self.source.kind == "clone":
            return self.ownership.folder_of_a_clone(self.results_root, self.source.slug)
        return folder_name(self.source.slug, self._tensordict_series)

    @property
    def _cache_root(self) -> Path:
        return self.root / Path(setting("TORCHRL_ASV_CACHE") or ".asv/cache").expanduser()
