"""Answers a search's questions by resolving, building and measuring."""

import contextlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from torchrl_asv.build.builds import Build
from torchrl_asv.errors import BuildError
from torchrl_asv.measure.comparison import to_profile, with_profile
from torchrl_asv.measure.counts import count
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.sampler import Sample, reads_end, seconds_of
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.turns import Taken
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.search.evidence import Side
from torchrl_asv.search.journal import Journal
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case


class _Tryout(NamedTuple):
    """Why a case gives no number on a build, or else its calls if they can be counted."""

    absence: str | None = None
    may_pass: bool = False
    calls: float | None = None


@dataclass
class SearchContext:
    """The builds and the journal that the cases of one search share."""

    resolver: Resolver
    hosts: Hosts
    journal: Journal
    timeout: float
    show: Callable[[str], None]
    _builds: dict[Side, Build | BuildError] = field(default_factory=dict)

    def pair(self, base: Side, head: Side, number: int = 0) -> Pair:
        builds = self.build(base), self.build(head)
        return Pair(self.hosts, {"base": builds[0], "head": builds[1]}, self.timeout, number)

    def build(self, side: Side) -> Build:
        if side not in self._builds:
            try:
                self._builds[side] = self._make(side)
            except BuildError as error:
                self._builds[side] = error
        if isinstance(build := self._builds[side], BuildError):
            raise build
        return build

    def name(self, side: Side) -> str:
        label = self.resolver.history.repository.label(side.commit)
        return f"{label} with tensordict {side.tensordict.version}" if side.tensordict else label

    def _make(self, side: Side) -> Build:
        resolver, torchrl = self.resolver, self.resolver.history.source(side.commit)
        if side.tensordict is None:
            return resolver.builds.make(resolver.resolve(torchrl, host_for=self.hosts.get))
        # Not checked: the case itself will show whether the two work together.
        return resolver.builds.make(resolver.with_tensordict(torchrl, side.tensordict))


@dataclass
class CaseProbe:
    """The Probe that measures real builds, and remembers each answer in the journal."""

    context: SearchContext
    case: Case
    # The timing whose pairs it reads, which is the case itself unless that is another measure's.
    timing: Case
    _tryouts: dict[Side, _Tryout] = field(default_factory=dict)

    def absence(self, side: Side) -> str | None:
        return self._try(side).absence

    def calls(self, side: Side) -> float | None:
        return None if self.case.series else self._try(side).calls

    def has_workers(self, *sides: Side) -> bool:
        """Says whether the case runs on one of the sides and can't be counted there."""
        return any(not any(self._try(side)) for side in sides)

    def sample(self, base: Side, head: Side, number: int) -> Sample:
        context, timing = self.context, self.timing
        takes_end = self.case.measure.how == "end" or reads_end(number)

        def measure() -> object:
            sides = f"{context.name(base)} and {context.name(head)}"
            context.show(f"{self.case}: pair {number + 1}, {sides}")
            pair = context.pair(base, head, number)
            return asdict(pair.sample(timing, seconds_of(timing, number), takes_end=takes_end))

        builds = [context.build(side).path.name for side in (base, head)]
        key = str(timing), timing.version, list(Taken.__annotations__), builds, number, takes_end
        return Sample.of(self.case, Taken(**context.journal.recall(key, measure)))

    def with_counts(self, finding: Finding, base: Side, head: Side) -> Finding:
        pair = self.context.pair(base, head)
        with contextlib.suppress(NotMeasuredError):
            if not self.case.series:
                counted = count(pair, self.case)
                others = finding.measures | counted.measures
                return finding.replace(calls=counted.calls, measures=others)
        return finding

    def with_profile(self, change: Finding, base: Side, head: Side) -> Finding:
        for case in to_profile(self.case, change):
            self.context.show(f"{self.case}: profiling {self.context.name(head)}")
            change = with_profile(change, case, self.context.pair(base, head))
        return change

    def _try(self, side: Side) -> _Tryout:
        if side not in self._tryouts:
            try:
                build = self.context.build(side)
            except BuildError as error:
                return _Tryout(str(error))
            key = str(self.timing), self.timing.version, _Tryout._fields, build.path.name
            recalled = self.context.journal.recall(
                key, lambda: self._run(side), lambda tryout: not tryout.may_pass
            )
            self._tryouts[side] = _Tryout(*recalled)
        return self._tryouts[side]

    def _run(self, side: Side) -> _Tryout:
        context, case = self.context, self.timing
        context.show(f"{case}: trying {context.name(side)}")
        alone = Pair(context.hosts, {"base": context.build(side)}, context.timeout)
        try:
            replies = alone.ask(case, {"do": "calls"} if case.unit == "seconds" else None)
        except NotMeasuredError as error:
            (absence,) = error.absences
            verb = "is skipped, because" if absence.kind == "skipped" else "fails with"
            return _Tryout(f"it {verb} {absence.reason}", absence.may_pass)
        return _Tryout(calls=replies.get("base", {}).get("value"))
