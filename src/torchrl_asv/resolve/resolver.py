"""The resolver: gives a torchrl its tensordict, and so makes a build spec."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torchrl_asv.build.builds import Builds, BuildSpec, HostFor
from torchrl_asv.build.cache import Cache
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.errors import BuildError
from torchrl_asv.history.base import History
from torchrl_asv.history.index import Index
from torchrl_asv.history.sources import FolderSource, Source, WheelSource
from torchrl_asv.processes.host import JobError
from torchrl_asv.resolve import matching
from torchrl_asv.resolve.names import find_source
from torchrl_asv.store.wheels import Matches, Wheel

_NOT_TENSORDICTS_FAULT = ("SyntaxError", "IndentationError")


@dataclass
class Resolver:
    history: History
    index: Index
    cache: Cache
    stack: Stack
    matches: Matches
    tensordict_override: str | None
    say: Callable[[str], None]

    @property
    def builds(self) -> Builds:
        return Builds(Wheels(self.index, self.cache), self.cache, self.say)

    def resolve(
        self,
        torchrl: Source | str,
        counterpart: Source | None = None,
        host_for: HostFor | None = None,
    ) -> BuildSpec:
        """Returns the first spec of a source or a name that runs, and stores its match.

        `counterpart` is the tensordict to try first for a folder that has no place in the history.
        """
        if isinstance(torchrl, str):
            torchrl = find_source(torchrl, self.history)
        failures: dict[BuildSpec, JobError] = {}
        for spec in self._candidates(torchrl, counterpart):
            if spec in failures:
                continue
            try:
                self.builds.check(self.builds.make(spec), host_for)
            except JobError as error:
                failures[spec] = error
                # A neighbour that passed after a mere hiccup would be stored for good.
                if error.may_be_the_machine or str(error).startswith(_NOT_TENSORDICTS_FAULT):
                    break
            else:
                if torchrl.commit and isinstance(spec.tensordict, WheelSource):
                    self.matches.keep(torchrl.commit, spec.tensordict.wheel)
                return spec
        raise BuildError(
            f"{torchrl.label} can't import and step an env: {next(iter(failures.values()))} "
            f"(tried tensordict {', '.join(spec.tensordict.version for spec in failures)})"
        )

    def likeliest(self, torchrl: Source, counterpart: Source | None = None) -> BuildSpec:
        """Returns the spec that `resolve` would try first, without trying or storing it."""
        return next(self._candidates(torchrl, counterpart))

    def with_tensordict(self, torchrl: Source, tensordict: Wheel) -> BuildSpec:
        return BuildSpec(self.stack, torchrl, WheelSource.of(tensordict))

    def resolve_both(self, base: Source, head: Source) -> tuple[BuildSpec, BuildSpec]:
        """Returns the specs of a comparison. A folder may take the other side's tensordict."""
        if base.commit is None and head.commit is not None:
            head_spec = self._resolve_head(head, None)
            return self.resolve(base, head_spec.tensordict), head_spec
        base_spec = self.resolve(base)
        return base_spec, self._resolve_head(head, None if head.commit else base_spec.tensordict)

    def _resolve_head(self, head: Source, counterpart: Source | None) -> BuildSpec:
        """Returns a spec even for a head that doesn't import: its failures are the regression."""
        try:
            return self.resolve(head, counterpart)
        except BuildError as error:
            self.say(str(error))
            return self.likeliest(head, counterpart)

    def _candidates(self, torchrl: Source, counterpart: Source | None) -> Iterator[BuildSpec]:
        for choice in self._tensordicts(torchrl, counterpart):
            source = WheelSource.of(choice) if isinstance(choice, Wheel) else choice
            yield BuildSpec(self.stack, torchrl, source)

    def _tensordicts(self, torchrl: Source, counterpart: Source | None) -> Iterator[Wheel | Source]:
        """Yields the tensordicts to try, best first. The later ones cost index requests."""
        if torchrl.commit and (stored := self.matches.get(torchrl.commit)):
            yield stored
        elif self.tensordict_override:
            yield matching.find_override(self.tensordict_override, self.index)
        elif isinstance(torchrl, WheelSource) and not torchrl.wheel.is_nightly:
            bound = self.builds.wheels.tensordict_bound(torchrl.wheel)
            yield matching.match_release(torchrl.date, bound, self.index.wheels("tensordict"))
        else:
            if anchor := self._anchor(torchrl):
                # A branch may well be the fix for a base that is broken.
                with contextlib.suppress(BuildError):
                    yield (
                        self.matches.get(anchor)
                        or self.resolve(self.history.source(anchor)).tensordict
                    )
            if counterpart:
                yield counterpart
            published = matching.published_tensordicts(self.index)
            yield from matching.match_by_date(torchrl.date, published)

    def _anchor(self, torchrl: Source) -> str | None:
        """Returns the commit whose tensordict a branch or a folder should share."""
        if isinstance(torchrl, FolderSource):
            return torchrl.head and self.history.repository.find_commit(torchrl.head)
        return torchrl.commit and self.history.fork_point(torchrl.commit)
