"""From a diff to the cases to time: by the map, then by tracing the head, then by counts."""

import contextlib
import itertools
import math
import statistics
from collections.abc import Container, Sequence
from dataclasses import dataclass

from torchrl_asv.build import gpu
from torchrl_asv.build.builds import Build
from torchrl_asv.measure import comparison
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.review import Choice, Review, Screened
from torchrl_asv.measure.settings import Settings
from torchrl_asv.processes.host import JobError
from torchrl_asv.review.choice import MOST_CHOSEN, Chooser
from torchrl_asv.review.diff import Diff
from torchrl_asv.review.reach import ReachMap, Tracer, mappable
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case
from torchrl_asv.versions.modules import MODULE

# What the screened cases took together when the map was made, or their share of a given budget.
SCREEN_SECONDS, SCREEN_SHARE = 5, 0.05
MOST_PROMOTED = 2
# Calls that move by less than this are no reason to time a case.
LEAST_MOVE = 0.005
# Timing an import takes minutes, so it must first be this much slower in each of a few tries.
SLOWER_IMPORT, IMPORT_TRIES = 1.1, 4


@dataclass
class Planner:
    diff: Diff
    cases: Sequence[Case]
    reach: ReachMap
    # The user's own choice, which leaves only the unmeasured code to find.
    given: Sequence[Case] = ()

    def __post_init__(self) -> None:
        self._on_gpu = [case for case in self.cases if case.is_on_gpu and gpu.model()]
        self.cases = mappable(self.cases)
        self.chooser = self._new_chooser()

    def needs_extension(self) -> bool:
        """Says whether a case that may be timed or traced uses TorchRL's C++ extension."""
        cases = [*(self.given or self.chooser.chosen()), *self.chooser.guessed(), *self._unmapped()]
        # Most classes say that they may. The map shows which do.
        traces = (self.reach.get(case) for case in cases if case.needs_extension)
        return any(
            not (trace and trace.weights) or "Prioritized" in "".join(trace.weights)
            for trace in traces
        )

    def plan(
        self, base: Build, head: Build, tracer: Tracer, budget: float | None
    ) -> tuple[list[Case], Review]:
        """Returns the cases to time, and the account of that choice."""
        if unmapped := self._unmapped():
            self.reach.add(tracer.trace_all(unmapped, base))
            self.chooser = self._new_chooser()
        chooser = self.chooser
        try:
            tracer.hosts.get(head).wait_until_ready()
        except JobError:
            if self.given:
                return list(self.given), Review()
            # Every case will fail there, so any one shows it.
            case = next(iter(chooser.chosen()), None) or self._quickest()
            return [case], Review(chosen=(Choice(str(case), "absent"),))
        given = mappable(self.given)[:MOST_CHOSEN] if self.given else None
        chooser.check(lambda cases: tracer.trace_all(cases, head), given)
        if self.given:
            return list(self.given), Review()
        has_top_level = any(edit.function == MODULE for edit in self.diff.edits)
        chosen = chooser.chosen(has_top_level and _is_import_slower(tracer.hosts, base, head))
        others = [case for case in self._to_screen(budget) if case not in chosen]
        counted = [case for case in chosen if case.in_process] + others
        counts = _count(counted, (base, head), tracer) if others else {}
        chosen |= promoted(chosen, counts)
        chosen |= self._gpu_cases(chosen)
        screened = {
            case: Screened(str(case), found.calls.base, found.calls.head)
            for case, found in sorted(counts.items(), key=lambda entry: -_move(entry[1]))
            if found.calls and case not in chosen
        }
        return list(chosen), Review(
            chosen=tuple(chosen.values()),
            screened=tuple(screened.values()),
            left_out=len(chooser.reached() - chosen.keys() - screened.keys()),
        )

    def _to_screen(self, budget: float | None) -> list[Case]:
        cases = self.chooser.to_screen()
        totals = itertools.accumulate(t.seconds if (t := self.reach.get(c)) else 0 for c in cases)
        limit = max(SCREEN_SECONDS, SCREEN_SHARE * (budget or 0))
        return [case for case, total in zip(cases, totals, strict=True) if total <= limit]

    def _gpu_cases(self, chosen: dict[Case, Choice]) -> dict[Case, Choice]:
        """Returns the chosen cases as they run on a GPU, which the map does not trace."""
        on_cpu = {str(case): choice for case, choice in chosen.items()}
        both = ((case, on_cpu.get(str(case).replace("'cuda'", "'cpu'"))) for case in self._on_gpu)
        return {case: Choice(str(case), "gpu", own.code) for case, own in both if own}

    def _unmapped(self) -> list[Case]:
        cases = mappable(self.given) if self.given else self.cases
        return [case for case in cases if not self.reach.get(case)]

    def _quickest(self) -> Case:
        runs = {c: t.seconds for c in self.cases if (t := self.reach.get(c)) and t.weights}
        return min(runs, key=runs.__getitem__)

    def _new_chooser(self) -> Chooser:
        traces = {case: trace for case in self.cases if (trace := self.reach.get(case))}
        return Chooser(self.diff.edits, self.diff.files, traces)


def _is_import_slower(hosts: Hosts, base: Build, head: Build) -> bool:
    """Says whether the head's quickest import stays slower than the base's usual one."""
    seconds = [[hosts.imports(build).torchrl] for build in (base, head)]
    while min(seconds[1]) > SLOWER_IMPORT * statistics.median(seconds[0]):
        if len(seconds[0]) == IMPORT_TRIES:
            return True
        with contextlib.closing(Hosts(hosts.stack)) as fresh:
            fresh.wait_for_imports(base, head)
            for own, build in zip(seconds, (base, head), strict=True):
                own.append(fresh.imports(build).torchrl)
    return False


def _count(cases: list[Case], builds: tuple[Build, Build], tracer: Tracer) -> dict[Case, Finding]:
    settings = Settings(tracer.timeout, counts_only=True, calls_only=True)
    result = comparison.compare(
        tracer.hosts, builds, cases, settings, lambda _, case, __: tracer.show(f"Screening: {case}")
    )
    return dict(zip(cases, result.benchmarks, strict=True))


def promoted(chosen: Container[Case], counts: dict[Case, Finding]) -> dict[Case, Choice]:
    """Returns the screened cases to time after all: the edit does more there than in the chosen."""
    largest = max((_move(found) for case, found in counts.items() if case in chosen), default=0)
    others = {case: found for case, found in counts.items() if case not in chosen}
    broken = [case for case, found in others.items() if found.regression]
    moved = [
        case
        for case, found in others.items()
        if _move(found) > (max(largest, found.threshold) if largest > LEAST_MOVE else LEAST_MOVE)
    ]
    heaviest = sorted(moved, key=lambda case: -_move(others[case]))
    return {case: Choice(str(case), "absent") for case in broken[:MOST_PROMOTED]} | {
        case: Choice(str(case), "calls", weight=math.expm1(calls.log_ratio))
        for case in heaviest[:MOST_PROMOTED]
        if (calls := others[case].calls)
    }


def _move(finding: Finding) -> float:
    return abs(finding.calls.log_ratio) if finding.calls else 0
