"""What is stored for each build, on one machine and stack, under whichever of its commits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torchrl_asv.judge.series import Series
from torchrl_asv.project import Project
from torchrl_asv.resolve.timeline import Timeline
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.rows import take_cases
from torchrl_asv.store.runs import Reading, Run, result_path
from torchrl_asv.suite import Case


@dataclass
class StoredResults:
    """The stored numbers of some cases along a timeline, by build."""

    project: Project
    machine: str
    environment: str
    cases: Sequence[Case]
    timeline: Timeline
    # By build: each case that was tried, and the commit that has it.
    _stored: dict[str, dict[Case, tuple[Reading, str]]] = field(default_factory=dict)
    # By build, case and commit: whether a trouble that may be the machine's is worth another try.
    _troubled: dict[str, dict[Case, dict[str, bool]]] = field(default_factory=dict)
    _tensordicts: dict[str, str] = field(default_factory=dict)
    _read_at: dict[Path, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._keys = {c: s.key for s in self.timeline.stretches for c in s.commits}

    def refresh(self) -> None:
        """Read what has been stored since the last time, by other workers too."""
        runs: list[Run] = []
        for path in self._path("*").parent.glob(self._path("*").name):
            if self._read_at.get(path) != (changed := path.stat().st_mtime_ns):
                self._read_at[path] = changed
                runs += filter(None, [sound_run(path, self.project.say)])
        self._learn_keys([run.commit for run in runs])
        benchmarks = {(case.name, case.version) for case in self.cases}
        for run in runs:
            stored = self._stored.setdefault(self._keys[run.commit], {})
            troubled = self._troubled.setdefault(self._keys[run.commit], {})
            if run.notes.tensordict:
                self._tensordicts[self._keys[run.commit]] = run.notes.tensordict
            readings = {name: run.readings(name, version) for name, version in benchmarks}
            for case in self.cases:
                reading = readings[case.name].get(case.params)
                if not reading or self._is_superseded(case, reading, run):
                    continue
                if reading.value is not None or case not in stored:
                    stored[case] = reading, run.commit
                troubled.setdefault(case, {})[run.commit] = run.notes.is_worth_a_retry(str(case))

    def to_retry(self, commits: Sequence[str]) -> dict[str, list[Case]]:
        """Returns what to measure again for these commits' builds, each under one of them."""
        self._learn_keys(list(commits))
        wanted, again = set(commits), defaultdict(list)
        for key, first in {self._keys[commit]: commit for commit in reversed(commits)}.items():
            for case, by_commit in self._troubled.get(key, {}).items():
                if all(by_commit.values()):
                    again[min(wanted.intersection(by_commit), default=first)].append(case)
        return again

    def _is_superseded(self, case: Case, reading: Reading, run: Run) -> bool:
        """Says whether a time is of an earlier method, or was taken alone and could be paired."""
        if reading.value is not None and case.is_timed and not reading.method:
            return str(case) not in run.notes.unpaired
        is_alone = reading.value is not None and reading.reference != case.reference
        return self.project.is_paired and is_alone and str(case) not in run.notes.unpaired

    def series(self) -> list[Series]:
        series = {case: Series(case) for case in self.cases}
        for index, stretch in enumerate(self.timeline.stretches):
            for case, (reading, _) in self._stored.get(stretch.key, {}).items():
                series[case].add(index, reading)
        return list(series.values())

    def commits(self) -> set[str]:
        """Returns the commits under which something was measured."""
        return {commit for stored in self._stored.values() for _, commit in stored.values()}

    def readings(self, commit: str) -> dict[Case, Reading]:
        self._learn_keys([commit])
        stored = self._stored.get(self._keys[commit], {})
        return {case: reading for case, (reading, _) in stored.items()}

    def tensordict(self, commit: str) -> str | None:
        """Returns the version that a commit's build was measured with."""
        self._learn_keys([commit])
        return self._tensordicts.get(self._keys[commit])

    def match_as_its_build(self, commit: str) -> None:
        self._learn_keys([commit])
        self.project.build_keys.share_match(commit, self._keys)

    def share(self, commit: str) -> None:
        """Store under a commit what was measured for the same build under others."""
        self._learn_keys([commit])
        by_source = defaultdict(list)
        for case, (_, source) in self._stored.get(self._keys[commit], {}).items():
            if source != commit:
                by_source[source].append(case)
        for source, cases in by_source.items():
            with folder_lock(self.project.results):
                self._copy(Run.read(self._path(source)), commit, cases)

    def _copy(self, source: Run, commit: str, cases: list[Case]) -> None:
        if tensordict := self.project.matches.get(source.commit):
            self.project.matches.keep(commit, tensordict)
            if self.project.matches.get(commit) != tensordict:
                return
        target = sound_run(self._path(commit), self.project.say)
        if target is None:
            date = self.project.history.repository.headers([commit])[commit].date
            data = source.data.replace(
                commit_hash=commit, date=date * 1000, results={}, durations={}
            )
            target = Run(self._path(commit), data, Notes())
        target.notes.fill_from(source.notes)
        for name in {case.name for case in cases}:
            take_cases(target, source, name, [case.params for case in cases if case.name == name])
        target.save()

    def _path(self, commit: str) -> Path:
        return result_path(self.project.results, self.machine, commit, self.environment)

    def _learn_keys(self, commits: list[str]) -> None:
        if new := [commit for commit in commits if commit not in self._keys]:
            self._keys |= self.project.build_keys.of(new)
