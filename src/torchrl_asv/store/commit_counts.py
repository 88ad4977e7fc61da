"""The counts of a few cases on thousands of commits, in one small file that reads as runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from torchrl_asv.store.asv_files import ResultFile, Setting
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import Model
from torchrl_asv.store.runs import Params, Run, case_name, result_path

# A count, or why there is none. None if the case was not tried.
Cell = float | tuple[Literal["skipped", "failed"], str] | None


class Column(NamedTuple):
    """A case. A benchmark has at most one."""

    name: str
    params: Params
    version: str


class Counted(NamedTuple):
    commit: str
    # Seconds since the epoch.
    date: int
    pull_request: int | None
    tensordict: str | None
    cells: list[Cell]


class CommitCounts(Model):
    environment: str
    setting: Setting
    columns: list[Column]
    # Oldest first.
    commits: list[Counted]

    @classmethod
    def of(
        cls, runs: Sequence[Run], columns: list[Column], pull_requests: Mapping[str, int]
    ) -> Self:
        """Returns the counts in the runs of one machine and stack, which come oldest first."""
        commits = [
            Counted(
                run.commit,
                run.data.date // 1000,
                pull_requests.get(run.commit),
                run.notes.tensordict,
                [_cell(run, column) for column in columns],
            )
            for run in runs
        ]
        first = runs[0].data
        return cls(
            environment=first.env_name, setting=first.params, columns=columns, commits=commits
        )

    def runs(self, results: Path, machine: str) -> Iterator[Run]:
        """Yields a run for each commit, as if it were stored in a folder under this machine."""
        setting = self.setting.replace(machine=machine)
        for counted in self.commits:
            data = ResultFile(
                commit_hash=counted.commit,
                env_name=self.environment,
                date=counted.date * 1000,
                params=setting,
                result_columns=["result", "params", "version"],
                results={},
            )
            notes = Notes(tensordict=counted.tensordict, tries={})
            for (name, params, version), cell in zip(self.columns, counted.cells, strict=True):
                if isinstance(cell, tuple):
                    getattr(notes, cell[0])[case_name(name, params)] = cell[1]
                value = None if isinstance(cell, tuple) else cell
                data.results[name] = [[value], [[literal] for literal in params], version]
            yield Run(result_path(results, machine, counted.commit, self.environment), data, notes)


def _cell(run: Run, column: Column) -> Cell:
    reading = run.readings(column.name, column.version).get(column.params)
    if reading is None or reading.value is not None:
        return reading and reading.value
    return ("failed", reading.failed) if reading.failed else ("skipped", reading.skipped or "")
