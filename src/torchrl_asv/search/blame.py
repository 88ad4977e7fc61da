"""Names the commits that changed a case, each with its size, its project and its functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from torchrl_asv.measure.reports import CaseSearch
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.search.attribution import Attribution
from torchrl_asv.search.evidence import Confirmer, Side
from torchrl_asv.search.line_search import Found, Search
from torchrl_asv.search.probe import CaseProbe, SearchContext
from torchrl_asv.store.finding import Finding, Versions
from torchrl_asv.store.records import Record
from torchrl_asv.versions.links import Links
from torchrl_asv.versions.tensordict_history import TensordictHistory

# Each change takes several paired runs. At the 2% of `compare`, they would take hours.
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
        self, result: CaseSearch, hints: Iterable[int], keep: Callable[[Finding], None]
    ) -> None:
        """Searches one case. It fills `result` in as it goes, which keeps it if time runs out."""
        probe = CaseProbe(self.context, result.case, result.timing or result.case)
        if result.case.may_have_workers and probe.has_workers(self._sides[0], self._sides[-1]):
            result.case = result.case.with_workers()
            probe = CaseProbe(self.context, result.case, result.case)
        threshold = max(LEAST_DEFAULT_THRESHOLD, result.case.threshold)
        threshold = threshold if result.timing else self.threshold or threshold
        confirm = Confirmer(probe, threshold, self.cases)
        search = Search(confirm, self._sides)
        ends = search.usable_ends()
        for side in (self._sides[0], self._sides[-1]):
            if reason := probe.absence(side):
                result.absence = f"No number on {self.context.name(side)}: {reason}"
        if ends:
            overall = search.confirm(*ends, patient=True)
            result.overall = self._placed(probe, overall, *ends)
            if ends == (0, len(self._sides) - 1):
                commits = self.timeline.commits
                result.overall = self._between(result.overall, commits[0], commits[-1])
            for found in search.changes(*ends, hints):
                if found.kind == "step":
                    result.changes.append(self._change(found, probe, confirm))
                    keep(result.changes[-1])
                else:
                    result.unresolved.append(self._described(found, probe).replace(kind=found.kind))
        measured = ((ends, found) for ends, found in search.findings.items() if found.ratio)
        result.checks = [self._placed(probe, found, *ends) for ends, found in measured]
        result.is_finished = True

    @cached_property
    def _sides(self) -> list[Side]:
        return [Side(stretch.commits[0]) for stretch in self.timeline.stretches]

    def _placed(self, probe: CaseProbe, finding: Finding, start: int, end: int) -> Finding:
        """Returns a finding with the last commit of one build and the first of another."""
        stretches, own = self.timeline.stretches, finding.replace(version=probe.case.version)
        return self._between(own, stretches[start].commits[-1], stretches[end].commits[0])

    def _between(self, finding: Finding, before: str, commit: str) -> Finding:
        label = self.context.resolver.history.repository.label
        labels = {"before_label": label(before), "label": label(commit)}
        return finding.replace(before=before, commit=commit, **labels)

    def _described(self, found: Found, probe: CaseProbe) -> Finding:
        """Returns a finding with its counts, and its project as far as the builds show it."""
        sides = self._sides[found.start], self._sides[found.end]
        old, new = (self.context.build(side).spec for side in sides)
        project = "tensordict" if old.torchrl.content == new.torchrl.content else "both"
        if len({spec.tensordict and spec.tensordict.content for spec in (old, new)}) == 1:
            project = "torchrl"
        versions = Versions(before=old.tensordict_version, after=new.tensordict_version)
        finding = self._placed(probe, found.finding, found.start, found.end)
        is_shown = found.kind == "step" or project != "torchrl"
        finding = finding.replace(project=project, tensordict=versions if is_shown else None)
        return probe.with_counts(finding, *sides)

    def _change(self, found: Found, probe: CaseProbe, confirm: Confirmer) -> Finding:
        sides = self._sides[found.start], self._sides[found.end]
        candidates = [side.commit for side in self._sides[found.start + 1 : found.end + 1]]
        change = self._described(found, probe).replace(
            candidates=candidates, exact=len(candidates) == 1, swaps=[], bridge=None
        )
        change = self._attributed(change, confirm, *sides)
        return linked(
            probe.with_profile(change, *sides), self.links, self.context.resolver.tensordicts.git
        )

    def _attributed(self, change: Finding, confirm: Confirmer, old: Side, new: Side) -> Finding:
        tensordicts = self.context.resolver.tensordicts
        before, after = (
            tensordicts.identify(self.context.build(side).spec.tensordict) for side in (old, new)
        )
        # One that lay inside torchrl, or whose commit has left tensordict's main, can't be held.
        if change.project == "torchrl" or not (before and after):
            return change
        held = replace(old, tensordict=before), replace(new, tensordict=after)
        attribution = Attribution(confirm, change, tensordicts.searchable)
        return attribution.of(*held, is_same_torchrl=change.project == "tensordict")


def further_searches(result: CaseSearch) -> list[CaseSearch]:
    """Returns a search for each other measure that differs between the ends of a timing's range."""
    measures = result.overall.measures if result.overall else {}
    changed = (name for name, own in measures.items() if own.verdict in ("slower", "faster"))
    # A first use holds bursts, and so moves with their time.
    own = (name for name in changed if not (name == "first_use" and result.changes))
    return [CaseSearch(result.case.of_measure(name), result.case) for name in own]


def linked(change: Finding, links: Links, tensordict: TensordictHistory | None) -> Finding:
    """Returns a change with what git knows of its commits: subjects, dates and links."""
    header = links.history.repository.headers([change.commit])[change.commit]
    is_named = change.exact and change.project != "tensordict"
    if step := change.tensordict_step:
        about: Record = dict.fromkeys(("subject", "url", "pull_request"))
        if tensordict and step.before_commit and step.commit:
            about = tensordict.describe(step.before_commit, step.commit, step.adjacent)
        step = step.replace(**about)
    return change.replace(
        **header._asdict(),
        url=links.changes(change.before, change.commit, change.exact),
        pull_request=links.pull_request_of(change.commit) if is_named else None,
        tensordict_step=step,
    )
