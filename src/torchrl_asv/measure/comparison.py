"""Compares two builds: their counts, and then fresh pairs for as long as a verdict is open."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torchrl_asv.build.builds import Build
from torchrl_asv.judge.verdict import finding_of
from torchrl_asv.measure.counts import count_calls, count_others
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import NotMeasuredError, Pair
from torchrl_asv.measure.profile import Recording, compare_recordings
from torchrl_asv.measure.profiler import NotProfiledError
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.sampler import TURNS_SECONDS_A_CASE, Sample, Trial, follow_up, run_pairs
from torchrl_asv.measure.statistics import MIN_PAIRS
from torchrl_asv.processes.deadline import Deadline
from torchrl_asv.store.finding import Absence, Calls, Finding, Measured
from torchrl_asv.suite import Case

# The default budget.
BUDGET_SECONDS_A_CASE, MIN_BUDGET_SECONDS = 40, 120
# What the imports take, and a quick case's counts and first pairs.
START_SECONDS, FIRST_SECONDS_A_CASE = 9, 6
SMALLEST_BUDGET_SECONDS = 20
# The part of a budget that is left for Python's own start, ending the processes and the reports.
CLOSING_SECONDS = 2
# Where one regression answers the question, the other cases get no more pairs than this.
PAIRS_AFTER_A_REGRESSION = 6
# In place of the number of a pair.
PROFILING = -1

# Called with the number of the pair (0 for the counts, or PROFILING), a case and the open cases.
Progress = Callable[[int, Case, int], None]
# Of the base and the head, or else why there are none.
Recordings = tuple[Recording, Recording] | str
_OUT_OF_TIME = "The budget ran out before it was profiled."


@dataclass(frozen=True)
class Settings:
    # For one setup or one turn.
    timeout: float
    # In seconds. By default it grows with the number of cases.
    budget: float | None = None
    # By default each workload has its own.
    threshold: float | None = None
    counts_only: bool = False
    # How much of the budget the caller has used already.
    spent: float = 0
    # Whether each change in time is profiled.
    profile: bool = False
    # For a review: follows up each likely change, but gives up close calls after a regression.
    stop_at_regression: bool = False
    # For choosing among many cases: counts nothing but the calls.
    calls_only: bool = False

    def budget_for(self, cases: int) -> float:
        return self.budget or max(MIN_BUDGET_SECONDS, BUDGET_SECONDS_A_CASE * cases)

    @property
    def is_limit(self) -> bool:
        """Whether the budget ends the first pairs too. One that is too small for them does not."""
        return (self.budget or 0) >= SMALLEST_BUDGET_SECONDS


@dataclass
class _Run:
    """One comparison's findings so far, which are whole wherever the budget strikes."""

    _hosts: Hosts
    _builds: tuple[Build, Build]
    _settings: Settings
    _progress: Progress
    _limit: Deadline

    def __post_init__(self) -> None:
        self.calls: dict[Case | None, Calls | None] = {None: None}
        self.measures: dict[Case, dict[str, Measured]] = {}
        self.uncounted: dict[Case | None, list[Absence]] = {}
        self.trials: dict[Case, Trial] = {}
        self.seconds: dict[Case, float] = defaultdict(float)
        self.recordings: dict[Case, Recordings] = {}

    def count(self, cases: Sequence[Case]) -> None:
        # Pair 0 always hashes strings alike, so these counts repeat from run to run.
        for counted in filter(None, dict.fromkeys(case.counted for case in cases)):
            self._progress(0, counted, len(cases))
            try:
                self.calls[counted] = count_calls(self._pair(0), counted)
            except NotMeasuredError as error:
                self.uncounted[counted] = error.absences
            if self.calls.get(counted) and counted in cases and not self._settings.calls_only:
                self.measures[counted] = count_others(self._pair(0), counted)

    def as_found(self, case: Case) -> Case:
        """Returns a user's case as one with workers, if its calls could not be counted."""
        is_uncountable = case in self.calls and self.calls[case] is None
        return case.with_workers() if case.may_have_workers and is_uncountable else case

    def start_trials(self, cases: Sequence[Case]) -> None:
        """Gives each case its first pairs, those first whose calls have moved, and follows up."""
        moved = [case for case in cases if self._have_calls_moved(case)]
        others = [case for case in cases if case not in moved]
        for group in (moved, others):
            for case in group:
                # Counts owe nothing to the noise, so they may say how the error rate is divided.
                parts = len(group) * (2 if moved and others else 1)
                self.trials[case] = Trial(case, self.threshold(case), parts)
                self.trials[case].absences = self.uncounted.get(case, [])
        for trial in self.trials.values():
            self.sample([trial], MIN_PAIRS)
        for trial in self.trials.values():
            follow_up(trial, self._sample)
        # A slow case gets few pairs out of a budget, and a review may rest on it alone.
        for trial in self.trials.values():
            if self._settings.stop_at_regression and not self._has_regression():
                follow_up(trial, self._sample, 1 + trial.threshold)

    def sample(self, trials: list[Trial], *most: int) -> None:
        for pairs in run_pairs(trials, self._sample, *most):
            # Outside the main thread, no alarm can end the work.
            if pairs >= MIN_PAIRS and not self._limit.left:
                break
            if not most:
                self.record()
                is_answered = self._settings.stop_at_regression and self._has_regression()
                if is_answered and pairs >= PAIRS_AFTER_A_REGRESSION:
                    break

    def record(self, also_open: bool = False) -> None:
        """Profiles the changes that have no profile yet. `also_open`: sampling is over."""
        for case, trial in self.trials.items():
            is_due = case not in self.recordings and (also_open or not trial.is_open)
            if self._settings.profile and is_due and has_changed_in_time(trial.finding()):
                self._progress(PROFILING, case, 0)
                self.recordings[case] = record(self._pair(0), case)

    def threshold(self, case: Case) -> float:
        return self._settings.threshold or case.threshold

    def finding(self, case: Case, elapsed: float) -> Finding:
        counts: dict[str, Any] = {
            "calls": self.calls.get(case.counted),
            "measures": self.measures.get(case, {}),
            "was_reached": case.counted in self.calls or case.counted in self.uncounted,
        }
        if self._settings.counts_only:
            counts |= {"absences": self.uncounted.get(case.counted, []), "timed": False}
            return finding_of(case, self.threshold(case), None, **counts)
        trial = self.trials.get(case) or Trial(case, self.threshold(case))
        found = trial.finding().replace(**counts)
        if self._settings.profile and has_changed_in_time(found):
            return with_profile(found, self.recordings.get(case, _OUT_OF_TIME))
        if found.verdict == "unknown" and (more := self._seconds_to_settle(trial)):
            return found.replace(budget_to_settle=math.ceil((elapsed + more) / 10) * 10)
        return found

    def _seconds_to_settle(self, trial: Trial) -> float | None:
        unsampled = sum(t.is_open and len(t.samples) < MIN_PAIRS for t in self.trials.values())
        if len(trial.samples) < MIN_PAIRS:
            return FIRST_SECONDS_A_CASE * max(1, unsampled)
        if (pairs := trial.pairs_to_settle()) is None:
            return None
        # The open cases take their pairs in rounds.
        rivals = (t for t in self.trials.values() if t.samples and (t.is_open or t is trial))
        a_round = sum(self.seconds[t.case] / len(t.samples) for t in rivals)
        return FIRST_SECONDS_A_CASE * unsampled + (pairs - len(trial.samples)) * a_round

    def _has_regression(self) -> bool:
        return any(not t.is_open and t.finding().regression for t in self.trials.values())

    def _have_calls_moved(self, case: Case) -> bool:
        calls = self.calls.get(case.counted)
        return calls is not None and abs(calls.log_ratio) > math.log1p(self.threshold(case))

    def _pair(self, number: int) -> Pair:
        base, head = self._builds
        return Pair(self._hosts, {"base": base, "head": head}, self._settings.timeout, number)

    def _sample(self, case: Case, number: int) -> Sample:
        self._progress(number + 1, case, sum(t.is_open for t in self.trials.values()))
        start = time.monotonic()
        turns = self._pair(number).sample(case, TURNS_SECONDS_A_CASE)
        self.seconds[case] += time.monotonic() - start
        return Sample.of(case, turns)


def compare(
    hosts: Hosts,
    builds: tuple[Build, Build],
    cases: Sequence[Case],
    settings: Settings,
    progress: Progress,
) -> Comparison:
    """Returns each case's finding, for a base and a head."""
    limit = Deadline(settings.budget_for(len(cases)) - settings.spent - CLOSING_SECONDS)
    first_limit = limit if settings.is_limit else Deadline(None)
    run = _Run(hosts, builds, settings, progress, limit)
    with first_limit.enforced():
        run.count(cases)
        cases = list(map(run.as_found, cases))
        if not settings.counts_only:
            run.start_trials(cases)
            run.record()
    if limit.left:
        with limit.enforced():
            run.sample(list(run.trials.values()))
    if first_limit.left:
        with first_limit.enforced():
            run.record(also_open=True)
    found = [run.finding(case, settings.spent + limit.elapsed) for case in cases]
    base, head = map(describe, builds)
    return Comparison(base=base, head=head, benchmarks=found, seconds=round(limit.elapsed, 1))


def has_changed_in_time(finding: Finding) -> bool:
    return finding.has_changed and finding.unit == "seconds"


def record(pair: Pair, case: Case) -> Recordings:
    try:
        sides = pair.record(case)
    except NotProfiledError as error:
        return str(error)
    except NotMeasuredError as error:
        return f"It failed under the profiler: {error.absences[0].reason}"
    return sides["base"], sides["head"]


def with_profile(finding: Finding, recordings: Recordings) -> Finding:
    if isinstance(recordings, str):
        return finding.replace(not_profiled=recordings)
    assert finding.base_value and finding.ratio
    seconds = finding.base_value, finding.base_value * finding.ratio
    return finding.replace(profile=compare_recordings(*recordings, seconds))


def describe(build: Build) -> Version:
    torchrl = build.spec.torchrl
    return Version(torchrl.label, torchrl.commit, torchrl.version, build.spec.tensordict_version)
