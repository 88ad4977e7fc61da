"""How far the nightly runs have come along the main branch. It is stored with the results."""

import itertools

from torchrl_asv.project import Project
from torchrl_asv.store.logs import Mark, add_mark, read_marks
from torchrl_asv.store.runs import Run, result_files


class NightlyProgress:
    def __init__(self, project: Project) -> None:
        self._results = project.results
        self._history = project.history

    def next_range(self) -> str:
        """Returns the range since the last commit that was covered. Empty if nothing is new."""
        line = self._line()
        for mark in read_marks(self._results)[-1:]:
            if mark.until in line:
                return f"{mark.commit}..{mark.until}"
        last = next((c for c in reversed(self._marks()) if c in line), None)
        if last is None:
            return f"{line[-1]}^!"
        return "" if last == line[-1] else f"{last}..{line[-1]}"

    def watched(self) -> set[str]:
        """Returns the commits that came after the first night's."""
        line, marks = self._line(), self._marks()
        first = next((commit for commit in marks if commit in line), line[-1])
        return set(line[line.index(first) + 1 :])

    def advance(self, commits: list[str]) -> None:
        """Marks the newest commit that has a number. A broken one can't start a comparison."""
        marks = self._marks()
        for commit in reversed(commits):
            if commit in marks and not self.nights_spent(commits[-1]):
                return
            runs = map(Run.read, result_files(self._results, commit))
            if any(run.has_numbers for run in runs):
                add_mark(self._results, Mark(commit=commit))
                return

    def resume(self, commits: list[str]) -> None:
        """Has the next night take the same commits again."""
        add_mark(self._results, Mark(commit=commits[0], until=commits[-1]))

    def nights_spent(self, until: str) -> int:
        """Returns how many nights in a row have run out of time on the range that ends there."""
        marks = reversed(read_marks(self._results))
        return len(list(itertools.takewhile(lambda mark: mark.until == until, marks)))

    def _marks(self) -> list[str]:
        return [mark.commit for mark in read_marks(self._results)]

    def _line(self) -> list[str]:
        return self._history.repository.commits(self._history.branches[0])[::-1]
