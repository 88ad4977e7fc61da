"""`torchrl-asv backfill`."""

import contextlib
import math
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import psutil
import typer

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.machine import describe_hardware, load_machine
from torchrl_asv.asv_bridge.recorder import Recorder
from torchrl_asv.commands import common, options
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.processes.deadline import Deadline
from torchrl_asv.report.blame_terminal import blame_command, by_commit
from torchrl_asv.report.blame_wording import suspects
from torchrl_asv.report.plans import seconds_a_build
from torchrl_asv.report.terminal import plain
from torchrl_asv.report.wording import duration, plural
from torchrl_asv.resolve.ranges import by_hashes, parse_range
from torchrl_asv.search import local_jobs, slurm
from torchrl_asv.search.backfill import Backfill, Task, choose_cases
from torchrl_asv.search.plan import MAX_SHARDS, MIN_GRID_GAPS, WHOLE, Shard, shards_with_work
from torchrl_asv.search.stored import StoredResults
from torchrl_asv.store.finding import Finding

DEFAULT_JOBS = 4
# What one local job holds: torch, the simulators and a few builds.
BYTES_A_JOB = 1.5e9


class Executor(StrEnum):
    LOCAL = "local"
    SLURM = "slurm"


@dataclass(frozen=True)
class Request:
    range: str
    patterns: list[str]
    budget: float | None = None
    # None for a run that is not one of several.
    shard: Shard | None = None
    counts_only: bool = False
    every_commit: bool = False
    # How many builds to count at once.
    jobs: int = 1
    # For a local job: the machine of the run that it works for, which also reports for it.
    machine: dict[str, str] | None = None


def backfill(
    range_: Annotated[str, typer.Argument(metavar="RANGE", help="OLDER..NEWER, or a branch.")],
    bench: common.Bench = None,
    one_of_each: common.OneOfEach = False,
    budget: common.Budget = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do one of N parts of the range: 2/8.")
    ] = None,
    executor: Annotated[
        Executor, typer.Option(case_sensitive=False, help="Where to measure.")
    ] = Executor.LOCAL,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=MAX_SHARDS,
            help=f"How many builds to count at once, or Slurm jobs (default: {DEFAULT_JOBS}).",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Take no times. Counts need no quiet machine.")
    ] = False,
    every_commit: Annotated[
        bool, typer.Option("--every-commit", help="Count every distinct build.")
    ] = False,
) -> None:
    """Measure a range coarse to fine: releases, evenly spaced commits, then what differs."""
    request = Request(
        range_,
        common.patterns_of(bench, suite.ONE_OF_EACH_WITH_SERIES if one_of_each else None),
        None if budget is None else options.parse_budget(budget),
        None if shard is None else options.parse_shard(shard),
        counts_only,
        every_commit,
        (jobs or 1) if executor is Executor.LOCAL else 1,
    )
    if executor is Executor.SLURM and shard:
        raise UserError("Slurm's jobs are the shards. Drop --shard, and give --jobs N instead.")
    if request.jobs > 1 and not (counts_only or every_commit):
        raise UserError(
            "Timings on one machine would disturb each other. "
            "--jobs needs --counts-only, --every-commit or --executor slurm."
        )
    if request.jobs > (most := max(1, int(psutil.virtual_memory().total / BYTES_A_JOB))):
        raise UserError(f"{jobs} jobs would not fit in this machine's memory. Give --jobs {most}.")
    if dry_run:
        BackfillRun(request).print_plan()
    elif executor is Executor.SLURM:
        slurm.require_slurm()
        BackfillRun(request).submit(jobs or DEFAULT_JOBS)
    else:
        BackfillRun(request).run()


class BackfillRun:
    """One run of `backfill`. Making it checks all the input, and measures nothing."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._deadline = Deadline(request.budget)
        self._measured: set[str] = set()
        self._conf, self._project = common.open_project(pull=not request.machine)
        self._repository = self._project.history.repository
        self._timeline = self._project.timeline(
            parse_range(request.range, self._project.history, say)
        )
        self._suite = common.suite_of(self._conf)
        patterns = request.patterns or self._conf.default_patterns
        cases = choose_cases(self._suite, patterns, request.counts_only)
        self._environment = configuration.find_environment(self._conf)
        self._environment.prepare_for(cases)
        # Nodes share a home folder, and would all take the name that `asv machine` stored in it.
        self._machine = request.machine or (
            describe_hardware() if request.shard else vars(load_machine())
        )
        names = self._machine["machine"], self._environment.name
        self._stored = StoredResults(self._project, *names, cases, self._timeline)
        self._backfill = Backfill(self._stored, request.shard or WHOLE, request.every_commit)

    def print_plan(self) -> None:
        say(self._scope())
        tasks = self._backfill.coarse_tasks()
        for task in tasks:
            self._print(f"  {self._describe(task)}")
        narrowing = self._backfill.tasks_left() - len(tasks)
        self._print(
            f"{plural(len(tasks), 'build')} to measure first, and about {narrowing} to narrow "
            "the gaps that are known to differ. Each new difference adds about "
            f"{math.ceil(math.log2(max(1, len(self._timeline.stretches) / MIN_GRID_GAPS)))}."
        )
        self._print_differences()

    def run(self) -> None:
        say(self._scope())
        seconds: list[float] = []
        with self._deadline.enforced():
            self._environment.create()
            recorder = Recorder(self._conf, self._environment, self._machine, self._suite)
            if self._request.jobs > 1 and any(case.is_count for case in self._stored.cases):
                self._count_in_shards()
            for task in self._backfill.tasks(fill=self._request.budget is not None):
                say(f"[{len(seconds) + 1}] {self._describe(task)}. {self._time_left(seconds)}")
                start = time.monotonic()
                recorder.measure(task.commit, task.cases)
                seconds.append(time.monotonic() - start)
                self._finish(task)
        if self._request.machine:
            return
        self._backfill.share()
        self._print_differences()
        ending = "Nothing is left to narrow."
        if left := self._backfill.tasks_left():
            ending = f"The budget is spent, with at least {left} to go. Run this again to resume."
        took = duration(self._deadline.elapsed)
        self._print(f"Measured {plural(len(self._measured), 'build')} in {took}. {ending}")
        self._print_next()

    def _count_in_shards(self) -> None:
        """Takes the counts that are due in several processes. They are exact, so that is safe."""
        known = self._stored.commits()
        counts = [f"^{re.escape(str(case))}$" for case in self._stored.cases if case.is_count]
        request = replace(self._request, patterns=counts, counts_only=True, budget=None, jobs=1)
        try:
            local_jobs.run_jobs(self._shards(request, self._request.jobs, self._machine))
        finally:
            self._stored.refresh()
            self._measured.update(self._stored.commits() - known)

    def submit(self, jobs: int) -> None:
        say(self._scope())
        # Each node installs the stack, or waits for it: only there is its GPU known.
        works, logs = self._shards(self._request, jobs), self._project.root / ".asv" / "slurm"
        slurm.run_jobs(works, logs, self._request.budget, say)
        self._print(f"The results are in {self._project.results}, by the hardware of each node.")

    def _shards(
        self, request: Request, jobs: int, machine: dict[str, str] | None = None
    ) -> dict[str, Callable[[], None]]:
        # The jobs must find the same commits.
        self._project.keep_history()
        request = replace(request, range=by_hashes(self._timeline.commits), machine=machine)
        return {
            f"Shard {shard}": partial(_run_in, Path.cwd(), replace(request, shard=shard))
            for shard in shards_with_work(len(self._timeline.commits), jobs)
        }

    def timings_to_confirm(self, always: str) -> list[suite.Case]:
        """Returns the timings whose stored numbers differ in the range, or that match `always`."""
        moved = {case.work for case, _ in self._backfill.differences()}
        chosen = {case.work for case in self._stored.cases}
        return [
            case
            for case in suite.comparable_cases(self._suite)
            if case.uses_torchrl
            and (case.work in moved or (case.work in chosen and re.search(always, str(case))))
        ]

    def _scope(self) -> str:
        line, positions = self._timeline, self._backfill.plan.positions
        builds = len({stretch.key for stretch in line.stretches})
        part = (
            f" Shard {self._request.shard} has {len(positions)} of the commits."
            if self._request.shard
            else ""
        )
        return (
            f"{plural(len(line.commits), 'commit')} with {plural(builds, 'distinct build')}, "
            f"{plural(len(self._stored.cases), 'case')}, on {self._machine['machine']}.{part}"
        )

    def _describe(self, task: Task) -> str:
        label = self._repository.label(task.commit)
        return f"{label} ({task.reason}): {plural(len(task.cases), 'case')}"

    def _time_left(self, seconds: list[float]) -> str:
        left = self._backfill.tasks_left()
        parts = [f"At least {left} to go"] if left else ["Spending what is left"]
        if left:
            each = statistics.fmean(seconds or [seconds_a_build(self._stored.cases)])
            parts.append(f"about {duration(left * each)}")
        if self._request.budget:
            parts.append(f"{duration(self._deadline.left)} of the budget left")
        return ", ".join(parts) + "."

    def _finish(self, task: Task) -> None:
        """Notes that a build has been measured, and says what failed."""
        self._measured.add(task.commit)
        self._stored.refresh()
        readings = self._stored.readings(task.commit)
        reasons = Counter(
            r.failed for case, r in readings.items() if r.failed and case in task.cases
        )
        again = self._stored.to_retry([task.commit]).get(task.commit, [])
        retried = {readings[case].failed for case in again}
        for reason, count in reasons.items():
            passing = " That may pass, so the next run tries again." * (reason in retried)
            label = f" on {self._repository.label(task.commit)}" * bool(self._request.machine)
            say(f"    {count} failed{label}: {reason.rstrip('.')}.{passing}")

    def _print_differences(self) -> None:
        def heading(found: Finding) -> str:
            builds = len(found.candidates)
            return f"{suspects(found)} differs" + f", one of {builds} builds" * (builds > 1)

        for line in by_commit((found for _, found in self._backfill.differences()), heading):
            self._print(line)

    def _print_next(self) -> None:
        if not (differences := self._backfill.differences()):
            self._print("Next, to see the results: asv publish && asv preview")
            return
        case, worst = max(differences, key=lambda difference: difference[1].log_ratio)
        self._print("Next, to confirm the worst and find its cause:")
        self._print(f"  {blame_command(worst.before_label, worst.label, case)}")

    def _print(self, line: str) -> None:
        common.output().print(plain(line), soft_wrap=True)


def _run_in(folder: Path, request: Request) -> None:
    with contextlib.chdir(folder):
        BackfillRun(request).run()
