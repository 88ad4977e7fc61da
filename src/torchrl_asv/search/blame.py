"""Names the commits that changed a case, each with its size, its project and its functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from torchrl_asv.build.builds import Build
from torchrl_asv.measure.comparison import describe
from torchrl_asv.measure.culprit import CaseFindings, Cause, Change, Span
from torchrl_asv.measure.outcome import Outcome
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.search.attribution import attribute
from torchrl_asv.search.evidence import Judge, Side
from torchrl_asv.search.line_search import Found, Search
from torchrl_asv.search.probe import CaseProbe, SearchContext
from torchrl_asv.versions.links import Links

# Each change takes several paired runs. At the 3% of `compare`, they would take hours.
LEAST_DEFAULT_THRESHOLD = 0.05


@dataclass
class Blame:
    """Searches a timeline for the changes of one case after another."""

    context: SearchContext
    timeline: Timeline
    links: Links
    # None for each case's own.
    threshold: float | None
    cases: int

    def investigate(
        self, result: CaseFindings, hints: Iterable[int], keep: Callable[[Change], None]
    ) -> None:
        """Searches one case. It fills `result` in as it goes, which keeps it if time runs out."""
        probe = CaseProbe(self.context, result.case)
        if result.case.may_have_workers and probe.has_workers(self._sides[0], self._sides[-1]):
            result.case = result.case.with_workers()
            probe = CaseProbe(self.context, result.case)
        threshold = self.threshold or max(LEAST_DEFAULT_THRESHOLD, result.case.threshold)
        judge = Judge(probe, threshold, self.cases)
        search = Search(judge, self._sides)
        ends = search.usable_ends()
        for side in (self._sides[0], self._sides[-1]):
            if reason := probe.absence(side):
                result.absence = f"No number on {self.context.name(side)}: {reason}"
        if ends:
            overall = search.judge(*ends, patient=True)
            result.overall = self._span(*ends, overall)
            if ends == (0, len(self._sides) - 1):
                result.overall = self._between(
                    self.timeline.commits[0], self.timeline.commits[-1], overall
                )
            for found in search.changes(*ends, hints):
                if found.kind == "step":
                    result.changes.append(self._change(found, probe, judge))
                    keep(result.changes[-1])
                else:
                    calls = probe.call_change(self._sides[found.start], self._sides[found.end])
                    outcome = replace(found.outcome, calls=calls)
                    span = self._with_move(self._span(found.start, found.end, outcome), found)
                    result.unresolved.append((found.kind, span))
        result.checks = [self._span(*ends, o) for ends, o in search.outcomes.items() if o.estimate]
        result.is_finished = True

    @cached_property
    def _sides(self) -> list[Side]:
        return [Side(stretch.commits[0]) for stretch in self.timeline.stretches]

    def _span(self, start: int, end: int, outcome: Outcome) -> Span:
        stretches = self.timeline.stretches
        return self._between(stretches[start].commits[-1], stretches[end].commits[0], outcome)

    def _between(self, before: str, commit: str, outcome: Outcome) -> Span:
        label = self.context.resolver.history.repository.label
        return Span(before, label(before), commit, label(commit), outcome)

    def _with_move(self, span: Span, found: Found) -> Span:
        old, new = (self.context.build(self._sides[index]) for index in (found.start, found.end))
        if _has_one_tensordict(old, new):
            return span
        versions = old.spec.tensordict_version, new.spec.tensordict_version
        is_same = old.spec.torchrl.content == new.spec.torchrl.content
        return replace(span, tensordicts=versions, is_same_torchrl=is_same)

    def _change(self, found: Found, probe: CaseProbe, judge: Judge) -> Change:
        sides = self._sides[found.start], self._sides[found.end]
        old, new = map(self.context.build, sides)
        span = self._span(found.start, found.end, found.outcome)
        candidates = tuple(side.commit for side in self._sides[found.start + 1 : found.end + 1])
        header = self.context.resolver.history.repository.headers([span.commit])[span.commit]
        cause = self._cause(judge, sides, old, new, found.outcome)
        is_named = len(candidates) == 1 and cause.project != "tensordict"
        return Change(
            replace(describe(old), commit=span.before, label=span.before_label),
            describe(new),
            header.subject,
            header.date,
            self.links.changes(span.before, span.commit, len(candidates) == 1),
            self.links.pull_request_of(span.commit) if is_named else None,
            candidates,
            probe.profiled(replace(found.outcome, calls=probe.call_change(*sides)), *sides),
            cause,
        )

    def _cause(
        self, judge: Judge, sides: tuple[Side, Side], old: Build, new: Build, change: Outcome
    ) -> Cause:
        tensordicts = self.context.resolver.tensordicts
        before, after = (tensordicts.identify(build.spec.tensordict) for build in (old, new))
        if _has_one_tensordict(old, new):
            return Cause("torchrl")
        if not (before and after):
            # It lay inside torchrl, or its commit has left tensordict's main, so it can't be held.
            return Cause("both")
        cause = attribute(
            judge,
            replace(sides[0], tensordict=before),
            replace(sides[1], tensordict=after),
            change,
            old.spec.torchrl.content == new.spec.torchrl.content,
            tensordicts.searchable,
        )
        step = cause.tensordict_change
        if tensordicts.git and step and step.before_commit and step.commit:
            about = tensordicts.git.describe(step.before_commit, step.commit, step.is_adjacent)
            return replace(cause, tensordict_change=replace(step, **about))
        return cause


def _has_one_tensordict(*builds: Build) -> bool:
    return len({build.spec.tensordict and build.spec.tensordict.content for build in builds}) == 1
