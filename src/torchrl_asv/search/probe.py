"""Answers a search's questions by resolving, building and measuring."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from torchrl_asv.build.builds import Build
from torchrl_asv.errors import BuildError, is_machines_fault
from torchrl_asv.measure.calls import compare_calls
from torchrl_asv.measure.comparison import record, with_profile
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.outcome import CallChange, Outcome
from torchrl_asv.measure.pair import NotMeasuredError, Pair
from torchrl_asv.measure.sampler import TURNS_SECONDS_A_CASE, Sample
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.search.evidence import Side
from torchrl_asv.search.journal import Journal
from torchrl_asv.store.records import Record
from torchrl_asv.suite import Case

# Why a case gives no number on a build, or else its calls by function if they can be counted.
_Tryout = tuple[str | None, list[Record] | None]


@dataclass
class SearchContext:
    """The builds and the journal that the cases of one search share."""

    resolver: Resolver
    journal: Journal
    timeout: float
    show: Callable[[str], None]
    _builds: dict[Side, Build | BuildError] = field(default_factory=dict)

    @cached_property
    def _hosts(self) -> Hosts:
        return Hosts(self.resolver.stack)

    def pair(self, base: Side, head: Side | None, number: int) -> Pair:
        builds = self.build(base), self.build(head) if head else None
        return Pair(self.resolver.stack, *builds, number, self.timeout, self._hosts)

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
            return resolver.builds.make(resolver.resolve(torchrl, host_for=self._hosts.get))
        # Not checked: the case itself will show whether the two work together.
        return resolver.builds.make(resolver.with_tensordict(torchrl, side.tensordict))


@dataclass
class CaseProbe:
    """The Probe that measures real builds, and remembers each answer in the journal."""

    context: SearchContext
    case: Case
    _tryouts: dict[tuple[Case, Side], _Tryout] = field(default_factory=dict)

    def absence(self, side: Side) -> str | None:
        return self._try(self.case, side)[0]

    def calls(self, side: Side) -> float | None:
        functions = self._functions(side)
        return sum(function["calls"] for function in functions) if functions else None

    def has_workers(self, *sides: Side) -> bool:
        """Says whether the case runs on one of the sides and can't be counted there."""
        return any(not any(self._try(self.case, side)) for side in sides)

    def call_change(self, base: Side, head: Side) -> CallChange | None:
        counted, before, after = self.case.counted, self._functions(base), self._functions(head)
        return compare_calls(counted, before, after) if counted and before and after else None

    def profiled(self, change: Outcome, base: Side, head: Side) -> Outcome:
        if self.case.unit != "seconds":
            return change
        self.context.show(f"{self.case}: profiling {self.context.name(head)}")
        with self.context.pair(base, head, 0) as pair:
            return with_profile(change, record(pair, self.case))

    def sample(self, base: Side, head: Side, number: int) -> Sample:
        context, case = self.context, self.case
        builds = context.build(base), context.build(head)

        def measure() -> Sample:
            context.show(
                f"{case}: pair {number + 1}, {context.name(base)} and {context.name(head)}"
            )
            with context.pair(base, head, number) as pair:
                return Sample.of(case, pair.sample(case, TURNS_SECONDS_A_CASE))

        key = (
            str(case),
            case.version,
            Sample._fields,
            *(build.path.name for build in builds),
            number,
        )
        return Sample(*context.journal.recall(key, measure))

    def _functions(self, side: Side) -> list[Record] | None:
        return self._try(self.case.counted, side)[1] if self.case.counted else None

    def _try(self, case: Case, side: Side) -> _Tryout:
        if (case, side) not in self._tryouts:
            try:
                key = (str(case), case.version, self.context.build(side).path.name)
            except BuildError as error:
                return str(error), None
            self._tryouts[case, side] = self.context.journal.recall(
                key, lambda: self._run(case, side), lambda t: not is_machines_fault(t[0] or "")
            )
        return self._tryouts[case, side]

    def _run(self, case: Case, side: Side) -> _Tryout:
        context = self.context
        context.show(f"{case}: trying {context.name(side)}")
        with context.pair(side, None, 0) as alone:
            try:
                if case == self.case.counted:
                    return None, alone.count(case)["base"]
                alone.set_up(case)
            except NotMeasuredError as error:
                (absence,) = error.absences
                verb = "is skipped, because" if absence.kind == "skipped" else "fails with"
                return f"it {verb} {absence.reason}", None
        return None, None
