"""The resolver: gives a torchrl its tensordict, and so makes a build spec."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torchrl_asv.build.builds import Builds, BuildSpec, HostFor
from torchrl_asv.build.cache import Cache
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.errors import BuildError, is_machines_fault
from torchrl_asv.history.base import History
from torchrl_asv.history.index import Index
from torchrl_asv.history.sources import FolderSource, Source, WheelSource
from torchrl_asv.history.wheel_history import KNOWN_WHEELS
from torchrl_asv.processes.host import JobError
from torchrl_asv.resolve import matching
from torchrl_asv.resolve.names import find_source
from torchrl_asv.store.wheels import Matches, Wheel, read_wheels
from torchrl_asv.suite import DEFAULT_REFERENCE

# Stored times rest on it, so it must not follow the index.
REFERENCE_TENSORDICT = Wheel(
    "tensordict",
    "0.15.3",
    "tensordict-0.15.3-py3-none-any.whl",
    "a437693bfc103d6ce1a76aa16b18c7324289986a9516c4592f15c0c86bd6ecfb",
    1792856675,
)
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
                if error.may_be_the_machine:
                    failures = {spec: error}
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

    def resolve_both(
        self, base: Source, head: Source, host_for: HostFor | None = None
    ) -> tuple[BuildSpec, BuildSpec]:
        """Returns the specs of a comparison. A folder may take the other side's tensordict."""

        def resolve_head(counterpart: Source | None) -> BuildSpec:
            try:
                return self.resolve(head, counterpart, host_for)
            except BuildError as error:
                # It is compared all the same: its failures are the regression.
                self.say(str(error))
                return self.likeliest(head, counterpart)

        if base.commit is None and head.commit is not None:
            head_spec = resolve_head(None)
            return self.resolve(base, head_spec.tensordict, host_for), head_spec
        base_spec = self.resolve(base, host_for=host_for)
        return base_spec, resolve_head(None if head.commit else base_spec.tensordict)

    def reference(self, version: str) -> BuildSpec:
        """Returns the spec of a reference: a released wheel, whatever the history is."""
        wheels = read_wheels(KNOWN_WHEELS)
        if version == DEFAULT_REFERENCE:
            torchrl = next(wheel for wheel in wheels if wheel.version == version)
            return self.with_tensordict(WheelSource.of(torchrl), REFERENCE_TENSORDICT)
        for torchrl in (*wheels, *self.index.wheels("torchrl")):
            if torchrl.version == version and not torchrl.is_nightly:
                return self.with_tensordict(WheelSource.of(torchrl), self._match_release(torchrl))
        raise BuildError(f"the reference {version} is not a published release")

    def _match_release(self, torchrl: Wheel) -> Wheel:
        bound = self.builds.wheels.tensordict_bound(torchrl)
        return matching.match_release(torchrl.uploaded, bound, self.index.wheels("tensordict"))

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
            yield self._match_release(torchrl.wheel)
        else:
            if (anchor := self._anchor(torchrl)) and (shared := self._tensordict_of(anchor)):
                yield shared
            if counterpart:
                yield counterpart
            published = matching.published_tensordicts(self.index)
            yield from matching.match_by_date(torchrl.date, published)

    def _tensordict_of(self, commit: str) -> Wheel | Source | None:
        try:
            return self.matches.get(commit) or self.resolve(self.history.source(commit)).tensordict
        except BuildError as error:
            # A branch may well be the fix for a base that is broken, but not for a busy machine.
            if is_machines_fault(str(error)):
                raise
            return None

    def _anchor(self, torchrl: Source) -> str | None:
        """Returns the commit whose tensordict a branch or a folder should share."""
        if isinstance(torchrl, FolderSource):
            return torchrl.head and self.history.repository.find_commit(torchrl.head)
        return torchrl.commit and self.history.fork_point(torchrl.commit)
