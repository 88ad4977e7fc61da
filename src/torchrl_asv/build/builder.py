"""Revision to build: one folder that holds a torchrl and its paired tensordict."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from torchrl_asv.build.bytecode import compile_build
from torchrl_asv.build.cache import Cache, Entry
from torchrl_asv.build.extension import add_extension, toolchain
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.errors import BuildError
from torchrl_asv.history import pairing
from torchrl_asv.history.base import History
from torchrl_asv.history.index import Index, Wheel
from torchrl_asv.history.revision import Revision, WheelRevision, WorkingTree
from torchrl_asv.processes.host import Host, JobError

# Raise this when a build's contents change, so that cached ones are made again.
LAYOUT = 1
CHECK_TIMEOUT_SECONDS = 120
BYTECODE_DONORS = 4
_NOT_TENSORDICTS_FAULT = ("SyntaxError", "IndentationError")


@dataclass(frozen=True)
class Build:
    revision: Revision
    tensordict: Wheel
    _entry: Entry

    @property
    def path(self) -> Path:
        return self._entry.path


@dataclass
class Builder:
    history: History
    index: Index
    cache: Cache
    stack: Stack
    pairings: pairing.Pairings
    tensordict_override: str | None
    say: Callable[[str], None]

    def prepare(self, revision: Revision, counterpart: Wheel | None = None) -> Build:
        """Lay out the files of a revision with its likeliest tensordict, without trying them."""
        return self.assemble(revision, next(self._tensordicts(revision, counterpart)))

    def build(
        self,
        revision: Revision,
        counterpart: Wheel | None = None,
        host_for: Callable[[Build], Host] | None = None,
    ) -> Build:
        """A build that imports and steps. Its pairing is stored with the results.

        `counterpart` is the tensordict to try first for a tree that has no place in the history.
        `host_for` lends the host for the check, to save an import if the caller needs one anyway.
        """
        failures: dict[Wheel, JobError] = {}
        for tensordict in self._tensordicts(revision, counterpart):
            if tensordict in failures:
                continue
            build = self.assemble(revision, tensordict)
            try:
                self.check(build, host_for)
            except JobError as error:
                failures[tensordict] = error
                # A neighbour that passed after a mere hiccup would be stored for good.
                if error.may_be_the_machine or str(error).startswith(_NOT_TENSORDICTS_FAULT):
                    break
            else:
                if revision.commit:
                    self.pairings.keep(revision.commit, tensordict)
                return build
        raise BuildError(
            f"{revision.label} can't import and step an env: {next(iter(failures.values()))} "
            f"(tried tensordict {', '.join(wheel.version for wheel in failures)})"
        )

    def assemble(self, revision: Revision, tensordict: Wheel) -> Build:
        ingredients = (
            *(LAYOUT, revision.content, revision.version, tensordict.sha256),
            *(self.stack.prefix.name, self.stack.packages["torch"], toolchain()),
        )
        name = f"build-{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:20]}"
        entry = self.cache.get(name, partial(self._fill, revision, tensordict))
        return Build(revision, tensordict, entry)

    def check(self, build: Build, host_for: Callable[[Build], Host] | None = None) -> None:
        """Raise JobError unless the build imports and steps an env. A pass is remembered."""
        passed = build.path / ".checked"
        if not passed.exists():
            with contextlib.ExitStack() as own:
                host = (
                    host_for(build) if host_for else own.enter_context(self.stack.host(build.path))
                )
                host.run(self.stack.job("check"), CHECK_TIMEOUT_SECONDS)
            passed.touch()

    @property
    def _wheels(self) -> Wheels:
        return Wheels(self.index, self.cache)

    def _tensordicts(self, revision: Revision, counterpart: Wheel | None) -> Iterator[Wheel]:
        """The candidates, best first. Lazy, because the later ones cost index requests."""
        if revision.commit and (stored := self.pairings.get(revision.commit)):
            yield stored
        elif self.tensordict_override:
            yield pairing.find_override(self.tensordict_override, self.index)
        elif isinstance(revision, WheelRevision) and not revision.wheel.is_nightly:
            bound = self._wheels.tensordict_bound(revision.wheel)
            yield pairing.pair_release(revision.date, bound, self.index.wheels("tensordict"))
        else:
            if anchor := self._anchor(revision):
                yield from self._inherited(anchor)
            if counterpart:
                yield counterpart
            yield from pairing.pair_by_date(
                revision.date, pairing.published_tensordicts(self.index)
            )

    def _anchor(self, revision: Revision) -> str | None:
        """The commit whose tensordict this revision should share."""
        if isinstance(revision, WorkingTree):
            return revision.head and self.history.repository.find(f"{revision.head}^{{commit}}")
        return self.history.fork_point(revision.commit)

    def _inherited(self, anchor: str) -> Iterator[Wheel]:
        if stored := self.pairings.get(anchor):
            yield stored
        else:
            # A branch may well be the fix for a base that is broken.
            with contextlib.suppress(BuildError):
                yield self.build(self.history.revision(anchor)).tensordict

    def _fill(self, revision: Revision, tensordict: Wheel, build: Path) -> None:
        self.say(f"Building {revision.label} with tensordict {tensordict.version}")
        if isinstance(revision, WheelRevision):
            self._wheels.unpack(revision.wheel, build)
        else:
            revision.export(build / "torchrl")
            _write_metadata(build, revision.version)
        self._wheels.unpack(tensordict, build)
        add_extension(build / "torchrl", self.stack, self.cache, self.say)
        compile_build(build, self.cache.recent("build-")[:BYTECODE_DONORS])


def _write_metadata(build: Path, version: str) -> None:
    """A checkout has no version module: the package asks importlib.metadata for its version."""
    folder = build / "torchrl-0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: torchrl\nVersion: {version}\n")
