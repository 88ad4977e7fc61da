"""Covers a line of commits, coarse to fine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torchrl_asv import suite
from torchrl_asv.errors import UserError
from torchrl_asv.judge.series import Gap, Series
from torchrl_asv.search.plan import Move, Plan, Reason, Shard
from torchrl_asv.search.stored import StoredResults
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import Case
from torchrl_asv.versions.places import releases_beside


@dataclass(frozen=True)
class Task:
    commit: str
    reason: Reason
    cases: tuple[Case, ...]


def choose_cases(
    benchmarks: list[Benchmark], patterns: Sequence[str], counts_only: bool = False
) -> list[Case]:
    """Returns what `asv run` would choose, plus each timing's calls, which guide the search."""
    cases = suite.all_cases(benchmarks)
    chosen = set(suite.select(cases, patterns or [suite.CORE], "benchmark"))
    works = {case.work for case in chosen}
    cases = [c for c in cases if c in chosen or (c.series == "calls" and c.work in works)]
    if counts_only and not (cases := [case for case in cases if case.is_count]):
        raise UserError(
            "None of these cases has counts: only work in one process can be counted. "
            "Choose others, or drop --counts-only."
        )
    return cases


class Backfill:
    """Says which commit to measure next, from what is stored for a range."""

    def __init__(self, stored: StoredResults, shard: Shard, every_commit: bool = False) -> None:
        self._stored = stored
        self._timeline = stored.timeline
        repository = stored.project.history.repository
        self._releases = set(repository.release_commits)
        self.plan = Plan(self._timeline, self._releases, shard, every_commit)
        beside = releases_beside(self._timeline.commits, repository)
        self._beside = [
            commit for commit, fork in beside.items() if fork in self.plan.positions[:-1]
        ]
        self._own = [self._timeline.commits[position] for position in self.plan.positions]
        stored.refresh()
        # Fixed now, so that one run tries each only once.
        again = stored.to_retry([*self._own, *self._beside])
        self._retries = [Task(commit, "retry", tuple(cases)) for commit, cases in again.items()]

    def tasks(self, fill: bool) -> Iterator[Task]:
        """Yields what to measure next. The caller measures each before it asks again."""
        while self._retries:
            self._stored.match_as_its_build(self._retries[0].commit)
            yield self._retries[0]
            del self._retries[0]
        last = None
        while True:
            self._stored.refresh()
            move = self.plan.next_move(self._stored.series(), fill)
            beside = [] if move and move.reason in ("end", "release") else self._tasks_beside()
            task = beside[0] if beside else self._task(move) if move else None
            if task is None:
                return
            # Nothing was stored for it, not even a reason. Asking again would never end.
            if task == last:
                raise RuntimeError(f"{task.cases[0]} left no result for {task.commit}")
            self._stored.match_as_its_build(task.commit)
            yield (last := task)

    def coarse_tasks(self) -> list[Task]:
        return [
            *self._retries,
            *map(self._task, self.plan.coarse_moves(self._stored.series())),
            *self._tasks_beside(),
        ]

    def tasks_left(self) -> int:
        planned = self.plan.moves_left(self._stored.series())
        return len(self._retries) + planned + len(self._tasks_beside())

    def differences(self) -> list[tuple[Case, Finding]]:
        """Returns where stored numbers differ, oldest first."""
        gaps = sorted(self.plan.differing_gaps(self._stored.series()), key=lambda found: found[1])
        return [(series.case, self._difference(series, gap)) for series, gap in gaps]

    def share(self) -> None:
        """Copies builds' numbers to the commits that readers look for: ends, releases, changes."""
        self._stored.refresh()
        own = self._own
        commits = {*own[:1], *own[-1:], *self._releases.intersection(own), *self._beside}
        for _, difference in self.differences():
            commits |= {difference.before, difference.commit}
        for commit in commits:
            self._stored.share(commit)

    def _difference(self, series: Series, gap: Gap) -> Finding:
        before, *others = self._timeline.stretches[gap.start : gap.end + 1]
        ends = before.commits[-1], others[-1].commits[0]
        repository = self._stored.project.history.repository
        old, new = map(self._stored.tensordict, ends)
        found = series.finding(gap, old, new, repository.have_one_torchrl(*ends))
        return found.replace(
            before=ends[0],
            before_label=repository.label(ends[0]),
            commit=ends[1],
            label=repository.label(ends[1]),
            candidates=[stretch.commits[0] for stretch in others],
        )

    def _task(self, move: Move) -> Task:
        return Task(self._timeline.stretches[move.index].commits[0], move.reason, move.cases)

    def _tasks_beside(self) -> list[Task]:
        tasks = []
        for commit in self._beside:
            tried = self._stored.readings(commit)
            if missing := tuple(case for case in self._stored.cases if case not in tried):
                tasks.append(Task(commit, "release", missing))
        return tasks
