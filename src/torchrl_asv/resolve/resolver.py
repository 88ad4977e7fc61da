"""The resolver: gives a torchrl its tensordict, and so makes a build spec."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from torchrl_asv.build.builds import Builds, BuildSpec, HostFor
from torchrl_asv.build.cache import Cache
from torchrl_asv.build.extension import ExtensionError
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.processes.host import JobError
from torchrl_asv.resolve import matching
from torchrl_asv.resolve.matching import Bounds
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.store.wheels import Matches, Tensordict, Wheel, read_wheels
from torchrl_asv.suite import DEFAULT_REFERENCE, Case
from torchrl_asv.versions.base import History
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.sources import FolderSource, Source, WheelSource
from torchrl_asv.versions.tensordict_history import TensordictHistory
from torchrl_asv.versions.wheel_history import EARLY_WHEELS, KNOWN_WHEELS

# Stored times rest on it, so it must not follow the index.
REFERENCE_TENSORDICT = Wheel(
    "tensordict",
    "0.15.3",
    "tensordict-0.15.3-py3-none-any.whl",
    "a437693bfc103d6ce1a76aa16b18c7324289986a9516c4592f15c0c86bd6ecfb",
    1792856675,
)


@dataclass
class Resolver:
    history: History
    index: Index
    cache: Cache
    stack: Stack
    matches: Matches
    tensordict_override: str | None
    say: Callable[[str], None]
    tensordict_git: TensordictHistory | None
    # False leaves TorchRL's C++ extension out of every spec, so that it is not compiled.
    extension: bool = True

    @cached_property
    def tensordicts(self) -> Tensordicts:
        return Tensordicts(self.index, self.tensordict_git)

    @property
    def builds(self) -> Builds:
        return Builds(Wheels(self.index, self.cache), self.cache, self.say)

    def prepare_for(self, cases: Iterable[Case]) -> None:
        """Says what the command will run, so that nothing else is compiled. Call before a build."""
        self.extension = any(case.needs_extension for case in cases)

    def resolve(
        self,
        torchrl: Source,
        counterpart: Source | None = None,
        host_for: HostFor | None = None,
        tensordict: Source | None = None,
    ) -> BuildSpec:
        """Returns the first spec of a source that runs, and stores its match.

        `counterpart` is the tensordict to try first for a folder that has no place in the history.
        `tensordict` is the only one to try, and is not stored.
        """
        failures: dict[BuildSpec, JobError | ExtensionError] = {}
        bounds = self._bounds(torchrl)
        for spec in self._candidates(torchrl, counterpart, tensordict):
            if spec in failures:
                continue
            try:
                self.builds.check(self.builds.make(spec), host_for)
            except (JobError, ExtensionError) as error:
                failures[spec] = error
                # A neighbour that passed after a mere hiccup would be stored for good.
                if error.may_pass:
                    failures = {spec: error}
                    break
                # No other tensordict would fix that.
                if isinstance(error, JobError) and "SyntaxError" in error.types:
                    break
            else:
                match = None if tensordict else self.tensordicts.identify(spec.tensordict)
                if torchrl.commit and match and not self._keep(torchrl, match, bounds):
                    return self.resolve(torchrl, counterpart, host_for)
                return spec
        tried = ", ".join(filter(None, (spec.tensordict_version for spec in failures)))
        first = next(iter(failures.values()))
        # Between two wheels there may be a commit that it runs with.
        may_need_git = len(failures) > 1 and not self.tensordict_git
        raise BuildError(
            f"{torchrl.label} can't import and step an env: {first}"
            + f" (tried tensordict {tried})" * bool(tried)
            + ". To try tensordict's commits, set TENSORDICT_SOURCE to its git." * may_need_git,
            first.may_pass,
        )

    def likeliest(
        self, torchrl: Source, counterpart: Source | None = None, tensordict: Source | None = None
    ) -> BuildSpec:
        """Returns the spec that `resolve` would try first, without trying or storing it."""
        return next(self._candidates(torchrl, counterpart, tensordict))

    def with_tensordict(self, torchrl: Source, tensordict: Tensordict | Source | None) -> BuildSpec:
        if isinstance(tensordict, Tensordict):
            tensordict = self.tensordicts.source(tensordict)
        return BuildSpec(self.stack, torchrl, tensordict, self.extension)

    def resolve_both(
        self,
        base: Source,
        head: Source,
        host_for: HostFor | None = None,
        base_tensordict: Source | None = None,
        head_tensordict: Source | None = None,
    ) -> tuple[BuildSpec, BuildSpec]:
        """Returns the specs of a comparison. A folder may take the other side's tensordict."""

        def resolve_head(counterpart: Source | None) -> BuildSpec:
            try:
                return self.resolve(head, counterpart, host_for, head_tensordict)
            except BuildError as error:
                # It is compared all the same: its failures are the regression.
                self.say(str(error))
                return self.likeliest(head, counterpart, head_tensordict)

        if base.commit is None and head.commit is not None:
            head_spec = resolve_head(None)
            shared = None if head_tensordict else head_spec.tensordict
            return self.resolve(base, shared, host_for, base_tensordict), head_spec
        base_spec = self.resolve(base, None, host_for, base_tensordict)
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

    def _keep(self, torchrl: Source, match: Tensordict, chosen_within: Bounds) -> bool:
        """Stores a match, unless one that another job has just stored puts it out of order."""
        with self.matches.lock():
            bounds = self._bounds(torchrl)
            is_in_order = bounds == chosen_within or matching.is_within(match, bounds)
            if is_in_order and torchrl.commit:
                self.matches.keep(torchrl.commit, match)
        return is_in_order

    def _bounds(self, torchrl: Source) -> Bounds:
        along = matching.bounds_along(self.history.development_line, self.matches.all())
        return along.get(torchrl.commit or "", (None, None))

    def _match_release(self, torchrl: Wheel) -> Wheel:
        if torchrl in read_wheels(EARLY_WHEELS):
            return matching.match_early_release(torchrl.uploaded, self.index.wheels("tensordict"))
        bound = self.builds.wheels.tensordict_bound(torchrl)
        return matching.match_release(torchrl.uploaded, bound, self.index.wheels("tensordict"))

    def _candidates(
        self, torchrl: Source, counterpart: Source | None, given: Source | None
    ) -> Iterator[BuildSpec]:
        if self._holds_tensordict(torchrl):
            if given:
                raise UserError(
                    f"{torchrl.label} has its tensordict inside it, and can't take another. "
                    "Choose v0.0.3 or later."
                )
            yield self.with_tensordict(torchrl, None)
        else:
            for choice in [given] if given else self._choices(torchrl, counterpart):
                yield self.with_tensordict(torchrl, choice)

    def _holds_tensordict(self, torchrl: Source) -> bool:
        if isinstance(torchrl, WheelSource) and torchrl.wheel in read_wheels(EARLY_WHEELS):
            return self.builds.wheels.holds_tensordict(torchrl.wheel)
        return torchrl.holds_tensordict

    def _choices(
        self, torchrl: Source, counterpart: Source | None
    ) -> Iterator[Tensordict | Source]:
        """Yields the tensordicts to try, best first. The later ones cost index requests."""
        stored = self.matches.all()
        if torchrl.commit in stored:
            yield stored[torchrl.commit]
        elif self.tensordict_override:
            yield matching.find_override(self.tensordict_override, self.index)
        elif isinstance(torchrl, WheelSource) and not torchrl.wheel.is_nightly:
            yield self._match_release(torchrl.wheel)
        else:
            if (anchor := self._anchor(torchrl)) and (shared := self._tensordict_of(anchor)):
                yield shared
            if counterpart:
                yield counterpart
            yield from self.tensordicts.by_date(torchrl.date, self._bounds(torchrl))

    def _tensordict_of(self, commit: str) -> Tensordict | Source | None:
        try:
            return self.matches.get(commit) or self.resolve(self.history.source(commit)).tensordict
        except BuildError as error:
            # A branch may well be the fix for a base that is broken, but not for a busy machine.
            if error.may_pass:
                raise
            return None

    def _anchor(self, torchrl: Source) -> str | None:
        """Returns the commit whose tensordict a branch or a folder should share."""
        if isinstance(torchrl, FolderSource):
            return torchrl.head and self.history.repository.find_commit(torchrl.head)
        return torchrl.commit and self.history.fork_point(torchrl.commit)
