"""Compares two builds: their counts, and then fresh pairs for as long as a verdict is open."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from torchrl_asv.build.builds import Build
from torchrl_asv.judge.verdict import finding_of
from torchrl_asv.measure.causes import compare_recordings
from torchrl_asv.measure.counts import Counted, count
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.profiler import NotProfiledError
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.sampler import Sample, Trial, reads_end, run_pairs, seconds_of
from torchrl_asv.measure.settings import FIRST_SECONDS_A_CASE, Settings
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.statistics import MAX_PAIRS, MIN_PAIRS, pairs_to_settle
from torchrl_asv.processes.deadline import Deadline
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case

# The part of a budget that is left for Python's own start, ending the processes and the reports.
CLOSING_SECONDS = 2
# A ratio past this is not left unknown for want of a few more pairs, however small the budget.
PLAIN_RATIO, PAIRS_FOR_PLAIN = 1.3, 12
# Where one regression answers the question, the other cases get no more pairs than this.
PAIRS_AFTER_A_REGRESSION = 6
# The largest changes are profiled even after the budget. A review profiles no others.
ALWAYS_PROFILED = 2
# In place of the number of a pair.
PROFILING = -1

# Called with the number of the pair (0 for the counts, or PROFILING), a case and the open cases.
Progress = Callable[[int, Case, int], None]


@dataclass
class _Run:
    """One comparison's findings so far, which are whole wherever the budget strikes."""

    _hosts: Hosts
    _builds: tuple[Build, Build]
    _settings: Settings
    _progress: Progress
    _limit: Deadline

    def __post_init__(self) -> None:
        self.trials: dict[Case, Trial] = {}
        self.counts: dict[Case, Counted | NotMeasuredError] = {}

    def start(self, cases: Sequence[Case]) -> None:
        """Counts each case, and gives it its first pairs."""
        self._hosts.wait_for_imports(*self._builds)
        self._hosts.lanes.run_all(partial(self._count, case, len(cases)) for case in cases)
        if self._settings.counts_only:
            return
        # Those whose calls have moved go first, in case the budget ends before the others.
        for case in sorted(cases, key=lambda case: -self._move_of_calls(case)):
            found = self._counted(case).case
            trial = self.trials[case] = Trial(found, self._threshold(found), len(cases))
            trial.absences = getattr(self.counts[case], "absences", [])
            trial.first_work = self._counted(case).work
            trial.seeks_gains = not self._settings.stop_at_regression
        list(self._pairs(list(self.trials.values()), MIN_PAIRS))
        while nearly := [t for t in self.trials.values() if t.is_open and _is_nearly_settled(t)]:
            next(self._pairs(nearly))

    def settle(self) -> None:
        """Gives the open cases more pairs."""
        for pairs in self._pairs(list(self.trials.values())):
            findings = map(self.finding, self.trials)
            is_answered = self._settings.stop_at_regression and any(f.regression for f in findings)
            # Outside the main thread, no alarm can end the work.
            if (is_answered and pairs >= PAIRS_AFTER_A_REGRESSION) or not self._limit.left:
                break

    def profile(self, findings: dict[Case, Finding]) -> None:
        """Adds a profile to each change in time, first to the largest regressions."""
        changes = [
            (c, own) for c, t in self.trials.items() for own in to_profile(t.case, findings[c])
        ]
        changes.sort(key=lambda c: (not findings[c[0]].regression, -abs(findings[c[0]].log_ratio)))
        for rank, (case, own) in enumerate(changes):
            if rank >= ALWAYS_PROFILED and self._settings.stop_at_regression:
                findings[case].not_profiled = "Give it to -b for that."
            elif rank >= ALWAYS_PROFILED and self._settings.is_limit and not self._limit.left:
                findings[case].not_profiled = "The budget ran out before it was profiled."
            else:
                self._progress(PROFILING, own, 0)
                findings[case] = with_profile(findings[case], own, self._pair(0))

    def finding(self, case: Case) -> Finding:
        counted, trial = self._counted(case), self.trials.get(case)
        if self._settings.counts_only:
            reached = {"was_reached": False} if case not in self.counts else {}
            absences = getattr(self.counts.get(case), "absences", [])
            found = finding_of(
                case, self._threshold(case), None, timed=False, absences=absences, **reached
            )
        else:
            found = (trial := trial or Trial(case, self._threshold(case))).finding()
        if not found.unequal_work:
            found = found.replace(calls=counted.calls, measures=found.measures | counted.measures)
        if case.own_kind == "function":
            found.tests = json.loads(case.own or "")["arguments"]
        is_short_of_pairs = found.verdict == "unknown" and not found.unequal_work
        if trial and is_short_of_pairs and (more := self._seconds_to_settle(trial)):
            elapsed = self._settings.spent + self._limit.elapsed
            found.budget_to_settle = math.ceil((elapsed + more) / 10) * 10
        return found

    def _count(self, case: Case, cases: int) -> None:
        self._progress(0, case, cases)
        settings = self._settings
        try:
            # Pair 0 always hashes strings alike, so these counts repeat from run to run.
            self.counts[case] = count(
                self._pair(0), case, settings.calls_only, settings.counts_only
            )
        except NotMeasuredError as error:
            self.counts[case] = error

    def _counted(self, case: Case) -> Counted:
        return found if isinstance(found := self.counts.get(case), Counted) else Counted(case)

    def _threshold(self, case: Case) -> float:
        # A function under its tests can't be timed as finely as a case.
        least = case.threshold if case.own_kind == "function" else 0
        return max(least, self._settings.threshold or case.threshold)

    def _move_of_calls(self, case: Case) -> float:
        return abs(calls.log_ratio) if (calls := self._counted(case).calls) else 0

    def _seconds_to_settle(self, trial: Trial) -> float | None:
        unsampled = sum(t.is_open and len(t.samples) < MIN_PAIRS for t in self.trials.values())
        if len(trial.samples) < MIN_PAIRS:
            return FIRST_SECONDS_A_CASE * max(1, unsampled)
        if (pairs := _pairs_needed(trial)) is None:
            return None
        seconds, own = float(FIRST_SECONDS_A_CASE * unsampled), trial.seconds_for(pairs)
        # Each open case gets as much time as this one, unless it settles sooner.
        for other in (t for t in self.trials.values() if t.samples and (t.is_open or t is trial)):
            share = min(own, other.seconds_for(_pairs_needed(other) or MAX_PAIRS))
            lanes = self._hosts.lanes.count if other.case.shares_cores else 1
            seconds += max(0, share - other.seconds_for(len(other.samples))) / lanes
        return seconds

    def _pairs(self, trials: list[Trial], most: int = MAX_PAIRS) -> Iterator[int]:
        return run_pairs(trials, self._sample, most, self._hosts.lanes.run_all)

    def _pair(self, number: int) -> Pair:
        base, head = self._builds
        return Pair(self._hosts, {"base": base, "head": head}, self._settings.timeout, number)

    def _sample(self, case: Case, number: int) -> Sample:
        self._progress(number + 1, case, sum(t.is_open for t in self.trials.values()))
        pair = self._pair(number)
        taken = pair.sample(case, seconds_of(case, number), takes_end=reads_end(number))
        return Sample.of(case, taken)._replace(seconds=pair.seconds)


def _pairs_needed(trial: Trial) -> int | None:
    return pairs_to_settle(trial.centre, len(trial.samples), trial.threshold)


def _is_nearly_settled(trial: Trial) -> bool:
    found = trial.finding()
    is_large = found.verdict == "unknown" and abs(found.log_ratio) > math.log(PLAIN_RATIO)
    return (is_large and len(trial.samples) < PAIRS_FOR_PLAIN) or found.was_brief


def compare(
    hosts: Hosts,
    builds: tuple[Build, Build],
    cases: Sequence[Case],
    settings: Settings,
    progress: Progress,
) -> Comparison:
    """Returns each case's finding, for a base and a head."""
    limit = Deadline(settings.budget_for(cases) - settings.spent - CLOSING_SECONDS)
    first_limit = limit if settings.is_limit else Deadline(None)
    run = _Run(hosts, builds, settings, progress, limit)
    with first_limit.enforced():
        run.start(cases)
    if limit.left:
        with limit.enforced():
            run.settle()
    found = {case: run.finding(case) for case in cases}
    if settings.profile:
        run.profile(found)
    for case in (case for case in cases if case.is_script):
        found[case].runs = hosts.runs["base"], hosts.runs["head"]
    base, head = map(describe, builds)
    seconds = round(limit.elapsed, 1)
    return Comparison(base=base, head=head, benchmarks=list(found.values()), seconds=seconds)


def to_profile(case: Case, finding: Finding) -> list[Case]:
    """Returns the case, and that of its first use, as far as they have changed in time."""
    # A function under its tests is named already, and a script's first use is a part of its run.
    if case.own_kind == "function":
        return []
    first_use = None if case.is_script else finding.measures.get("first_use")
    has_changed = first_use and first_use.verdict in ("slower", "faster")
    own = [case] if finding.has_changed and finding.unit == "seconds" else []
    # A first use holds bursts, so it is of interest only if they don't explain it.
    return own or ([case.of_measure("first_use")] if has_changed else [])


def with_profile(finding: Finding, case: Case, pair: Pair) -> Finding:
    """Returns a finding with where the time went: its own, or that of its first use."""
    try:
        sides = pair.record(case)
    except NotProfiledError as error:
        return finding.replace(not_profiled=str(error))
    except NotMeasuredError as error:
        reason = f"It failed under the profiler: {error.absences[0].reason}"
        return finding.replace(not_profiled=reason)
    own = finding.measures.get(str(case.series))
    seconds = (own.base, own.head) if own else (finding.base_value or 0, finding.head_value or 0)
    profile = compare_recordings(sides["base"], sides["head"], seconds)
    return finding.replace(profile=profile.replace(measure=case.series or "time"))


def describe(build: Build) -> Version:
    torchrl = build.spec.torchrl
    return Version(torchrl.label, torchrl.commit, torchrl.version, build.spec.tensordict_version)
