"""Compares two builds: their counts, and then fresh pairs for as long as a verdict is open."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from torchrl_asv.build.builds import Build
from torchrl_asv.judge.verdict import finding_of
from torchrl_asv.measure.counts import count_calls, count_others
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.profile import Recording, compare_recordings
from torchrl_asv.measure.profiler import NotProfiledError
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.sampler import Sample, Trial, reads_end, run_pairs, seconds_of
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.statistics import MAX_PAIRS, MIN_PAIRS, pairs_to_settle
from torchrl_asv.processes.deadline import Deadline
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case

# The default budget.
BUDGET_SECONDS_A_CASE, MIN_BUDGET_SECONDS = 40, 120
# What the imports take, and a quick case's counts and first pairs.
START_SECONDS, FIRST_SECONDS_A_CASE = 9, 6
SMALLEST_BUDGET_SECONDS = 20
# The part of a budget that is left for Python's own start, ending the processes and the reports.
CLOSING_SECONDS = 2
# A ratio past this is not left unknown for want of a few more pairs, however small the budget.
PLAIN_RATIO, PAIRS_FOR_PLAIN = 1.3, 12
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
    # For a review: gives up close calls after a regression.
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
        self.trials: dict[Case, Trial] = {}
        # By case: the fields that its counts give its finding.
        self.counts: dict[Case, dict[str, Any]] = {}
        self.seconds: dict[Case, float] = defaultdict(float)
        self.recordings: dict[Case, Recordings] = {}

    def start(self, cases: Sequence[Case]) -> None:
        """Counts each case, and gives it its first pairs."""
        self._hosts.wait_for_imports(*self._builds)
        self._hosts.lanes.run_all(partial(self._count, case, len(cases)) for case in cases)
        if self._settings.counts_only:
            return
        # Those whose calls have moved go first, in case the budget ends before the others.
        for case in sorted(cases, key=lambda case: -self._move_of_calls(case)):
            is_uncountable = not (self.counts[case].get("calls") or self.counts[case]["absences"])
            found = case.with_workers() if case.may_have_workers and is_uncountable else case
            self.trials[case] = Trial(
                found, self._settings.threshold or found.threshold, len(cases)
            )
            self.trials[case].absences = self.counts[case].pop("absences")
        list(self._pairs(list(self.trials.values()), MIN_PAIRS))
        for trial in self.trials.values():
            while (
                trial.is_open and len(trial.samples) < PAIRS_FOR_PLAIN and _is_nearly_settled(trial)
            ):
                next(self._pairs([trial]))
        self.record()

    def settle(self) -> None:
        """Gives the open cases more pairs."""
        for pairs in self._pairs(list(self.trials.values())):
            self.record()
            findings = (trial.finding() for trial in self.trials.values())
            is_answered = self._settings.stop_at_regression and any(f.regression for f in findings)
            # Outside the main thread, no alarm can end the work.
            if (is_answered and pairs >= PAIRS_AFTER_A_REGRESSION) or not self._limit.left:
                break

    def record(self, also_open: bool = False) -> None:
        """Profiles the changes that have no profile yet. `also_open`: sampling is over."""
        for trial in self.trials.values() if self._settings.profile else ():
            for case in to_profile(trial.case, trial.finding()):
                if case not in self.recordings and (also_open or not trial.is_open):
                    self._progress(PROFILING, case, 0)
                    self.recordings[case] = record(self._pair(0), case)

    def finding(self, case: Case, elapsed: float) -> Finding:
        threshold = self._settings.threshold or case.threshold
        counts = self.counts.get(case, {"was_reached": False})
        if self._settings.counts_only:
            return finding_of(case, threshold, None, timed=False, **counts)
        trial = self.trials.get(case) or Trial(case, threshold)
        found = trial.finding()
        found = found.replace(
            calls=counts.get("calls"), measures=found.measures | counts.get("measures", {})
        )
        for own in to_profile(trial.case, found) if self._settings.profile else ():
            found = with_profile(found, own, self.recordings.get(own, _OUT_OF_TIME))
        if found.verdict == "unknown" and (more := self._seconds_to_settle(trial)):
            return found.replace(budget_to_settle=math.ceil((elapsed + more) / 10) * 10)
        return found

    def _count(self, case: Case, cases: int) -> None:
        self._progress(0, case, cases)
        try:
            # Pair 0 always hashes strings alike, so these counts repeat from run to run.
            calls = count_calls(self._pair(0), case)
        except NotMeasuredError as error:
            self.counts[case] = {"absences": error.absences}
        else:
            has_more = calls and not self._settings.calls_only
            others = count_others(self._pair(0), case) if has_more else {}
            self.counts[case] = {"absences": [], "calls": calls, "measures": others}

    def _move_of_calls(self, case: Case) -> float:
        return abs(calls.log_ratio) if (calls := self.counts[case].get("calls")) else 0

    def _seconds_to_settle(self, trial: Trial) -> float | None:
        unsampled = sum(t.is_open and len(t.samples) < MIN_PAIRS for t in self.trials.values())
        if (taken := len(trial.samples)) < MIN_PAIRS:
            return FIRST_SECONDS_A_CASE * max(1, unsampled)
        if (pairs := pairs_to_settle(trial.centre, taken, trial.threshold)) is None:
            return None
        # The open cases take their pairs in rounds.
        rivals = (t for t in self.trials.values() if t.samples and (t.is_open or t is trial))
        a_round = sum(self.seconds[t.case] / len(t.samples) for t in rivals)
        return FIRST_SECONDS_A_CASE * unsampled + (pairs - taken) * a_round

    def _pairs(self, trials: list[Trial], most: int = MAX_PAIRS) -> Iterator[int]:
        return run_pairs(trials, self._sample, most, self._hosts.lanes.run_all)

    def _pair(self, number: int) -> Pair:
        base, head = self._builds
        return Pair(self._hosts, {"base": base, "head": head}, self._settings.timeout, number)

    def _sample(self, case: Case, number: int) -> Sample:
        self._progress(number + 1, case, sum(t.is_open for t in self.trials.values()))
        start = time.monotonic()
        taken = self._pair(number).sample(
            case, seconds_of(case, number), takes_end=reads_end(number)
        )
        self.seconds[case] += time.monotonic() - start
        return Sample.of(case, taken)


def _is_nearly_settled(trial: Trial) -> bool:
    found = trial.finding()
    is_large = found.verdict == "unknown" and abs(found.log_ratio) > math.log(PLAIN_RATIO)
    return is_large or found.was_brief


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
        run.start(cases)
    if limit.left:
        with limit.enforced():
            run.settle()
    if first_limit.left:
        with first_limit.enforced():
            run.record(also_open=True)
    found = [run.finding(case, settings.spent + limit.elapsed) for case in cases]
    base, head = map(describe, builds)
    return Comparison(base=base, head=head, benchmarks=found, seconds=round(limit.elapsed, 1))


def to_profile(case: Case, finding: Finding) -> list[Case]:
    """Returns the case, and that of its first use, as far as they have changed in time."""
    first_use = finding.measures.get("first_use")
    has_changed = first_use and first_use.verdict in ("slower", "faster")
    own = [case] if finding.has_changed and finding.unit == "seconds" else []
    # A first use holds bursts, so it is of interest only if they don't explain it.
    return own or ([case.of_measure("first_use")] if has_changed else [])


def record(pair: Pair, case: Case) -> Recordings:
    try:
        sides = pair.record(case)
    except NotProfiledError as error:
        return str(error)
    except NotMeasuredError as error:
        return f"It failed under the profiler: {error.absences[0].reason}"
    return sides["base"], sides["head"]


def with_profile(finding: Finding, case: Case, recordings: Recordings) -> Finding:
    """Returns a finding with where the time went: its own, or that of its first use."""
    if isinstance(recordings, str):
        return finding.replace(not_profiled=recordings)
    own = finding.measures.get(str(case.series))
    seconds = (own.base, own.head) if own else (finding.base_value or 0, finding.head_value or 0)
    profile = compare_recordings(*recordings, seconds)
    return finding.replace(profile=profile.replace(measure=case.series or "time"))


def describe(build: Build) -> Version:
    torchrl = build.spec.torchrl
    return Version(torchrl.label, torchrl.commit, torchrl.version, build.spec.tensordict_version)
