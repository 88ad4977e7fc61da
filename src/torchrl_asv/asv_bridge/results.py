"""asv's results, stored after every benchmark and with their notes."""

import platform
import statistics
import tempfile
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.results import Results

from torchrl_asv.asv_bridge.environment import Measuring, TorchRLEnvironment
from torchrl_asv.measure.reference import level_of, paired_time
from torchrl_asv.measure.stored import Attempt
from torchrl_asv.report.wording import INSIDE
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.finding import Absence
from torchrl_asv.store.levels import Level, Levels, PairedTime
from torchrl_asv.store.notes import TOTAL, Notes
from torchrl_asv.store.rows import renew_cases
from torchrl_asv.store.runs import Run
from torchrl_asv.suite import Case


class RecordedResults(Results):
    """Results that hold what this run gave. The store takes each benchmark in, under a lock."""

    def __init__(self, params: dict[str, str], requirements: dict[str, str], *rest: Any) -> None:
        super().__init__(params, requirements, *rest)
        # asv tells a Results only the name of its environment.
        self._env = Measuring.latest = Measuring.by_name[self.env_name]
        self._env.machine = params["machine"]
        self._file: Path | None = None
        if isinstance(self._env, TorchRLEnvironment):
            # The site makes a folder level and a selector of each of these.
            shown = {k: v for k, v in params.items() if k == "torch" or k not in requirements}
            self._params = {**shown, "stack": self._env.stack_id}

    def load_data(self, result_dir: str) -> None:
        """Loads the stored file. asv calls this first, and only on results that it will save."""
        self._file = Path(result_dir, self._filename)
        sound_run(self._file, log.warning)
        super().load_data(result_dir)

    def save(self, result_dir: str) -> None:
        """Does nothing, because `add_result` has saved everything already."""

    def add_result(self, benchmark: Any, result: Any, **options: Any) -> None:
        name, asked = benchmark["name"], options.get("selected_idx")
        own = (case for case in self._env.cases.values() if case.name == name)
        cases = [case for case in own if asked is None or case.index in asked]
        attempts = {case: self._env.installation.attempt(case) for case in cases}
        with folder_lock(self._env.project.results):
            stored = sound_run(self._file, log.warning) if self._file else None
            paired = self._add(benchmark, result, options, attempts, stored)
            if self._filename:
                new = self._as_run(attempts, paired, result.result)
                readings = new.readings(name, benchmark["version"])
                known = self._env.readings.setdefault(self.commit_hash, {})
                known |= {case: readings[case.params] for case in cases}
            if self._file:
                self._env.project.keep_history()
                empty = Run(self._file, new.data.replace(results={}), Notes())
                self._store(stored or empty, new, name, attempts)
        self._env.on_stored()

    def _add(
        self,
        benchmark: Any,
        result: Any,
        options: dict[str, Any],
        attempts: dict[Case, Attempt],
        stored: Run | None,
    ) -> dict[Case, PairedTime]:
        """Adds a result with paired times in place of the raw ones, and returns those."""
        name, paired = benchmark["name"], {}
        is_same_work = stored and stored.row(name).version == benchmark["version"]
        notes = stored.notes if stored and is_same_work else Notes()
        for case, pairs in ((c, a.pairs) for c, a in attempts.items() if a.pairs and not a.absence):
            old = notes.paired.get(str(case)) if str(case) in notes.methods else None
            if old and options.get("append_samples") and old.reference == case.reference:
                pairs = [*old.pairs, *pairs]
            paired[case] = time = paired_time(case, pairs, self._level(case, level_of(pairs)))
            result.samples[case.index] = [
                time.level * own / base
                for pair in pairs
                for base, own in zip(pair["base"], pair["head"], strict=True)
            ]
        # asv would join samples that are scaled to a level, or of another method, with raw ones.
        others = (
            str(c) in notes.paired or (c.is_timed and str(c) not in notes.methods) for c in attempts
        )
        if paired or any(others):
            options = options | {"append_samples": False}
        super().add_result(benchmark, result, **options)
        for case, time in paired.items():
            # asv's own interval would cover only the scatter of the turns.
            self._results[name][case.index] = time.level * time.ratio
            self._stats[name][case.index].update(
                ci_99_a=time.level * time.low, ci_99_b=time.level * time.high
            )
        for case in (c for c, a in attempts.items() if c.is_timed and not (a.absence or a.pairs)):
            # asv takes the median, which a rare stall would not move. Its interval is the median's.
            self._results[name][case.index] = mean = statistics.fmean(
                (self._samples[name] or result.samples)[case.index] or result.samples[case.index]
            )
            stats = self._stats[name][case.index]
            stats.update(ci_99_a=min(stats["ci_99_a"], mean), ci_99_b=max(stats["ci_99_b"], mean))
        return paired

    def _level(self, case: Case, measured: float) -> float:
        """Returns the reference's stored time. If there is none, it is the one just measured."""
        assert isinstance(self._env, TorchRLEnvironment)
        levels, key = Levels(self._env.project.results), self._env.level_key(case)
        if stored := levels.all().get(key):
            return stored
        # A new level beside times that rest on a lost one would read as a change.
        level = Level.of(key, self._env.levels_in_use.get(key) or measured)
        if self._file:
            levels.add([level])
        return level.seconds

    def _as_run(
        self, attempts: dict[Case, Attempt], paired: dict[Case, PairedTime], values: list[Any]
    ) -> Run:
        """Returns these results as asv writes them, with the notes of some cases."""
        notes = Notes(paired={str(case): time for case, time in paired.items()})
        notes.cpu, notes.kernel = util.get_cpu_info(), platform.release()
        notes.packages = self._env.stack.packages
        if build := self._env.installation.build:
            notes.tensordict = build.spec.tensordict_version or INSIDE
        for case, attempt in attempts.items():
            if absence := attempt.absence_of(values[case.index]):
                getattr(notes, absence.kind)[str(case)] = absence.reason
                continue
            if case.is_timed:
                notes.methods[str(case)] = TOTAL
            if attempt.unpaired:
                notes.unpaired[str(case)] = attempt.unpaired.reason
        with tempfile.TemporaryDirectory() as folder:
            super().save(folder)
            return Run.read(Path(folder, self._filename), notes)

    def _store(self, run: Run, new: Run, name: str, attempts: dict[Case, Attempt]) -> None:
        tries = dict(run.notes.tries)
        kept = renew_cases(run, new, name, [case.params for case in attempts])
        for case, attempt in attempts.items():
            attempt.is_kept = case.params in kept
            trouble: Absence | None = attempt.absence or attempt.unpaired
            if attempt.is_kept and trouble:
                is_paired = str(case) in run.notes.paired or not (
                    case.reference and self._env.is_paired
                )
                if not case.is_timed or (is_paired and str(case) in run.notes.methods):
                    continue
                # Else backfill would ask for a better time again and again.
                run.notes.unpaired[str(case)] = f"a paired run gave no number: {trouble.reason}"
            run.notes.tries.pop(str(case), None)
            if trouble and trouble.may_pass:
                run.notes.tries[str(case)] = tries.get(str(case), 0) + 1
        run.data.durations |= new.data.durations
        run.notes.fill_from(new.notes, overwrite=True)
        run.save()


class SearchResults(RecordedResults):
    """Results for `asv find`, less the NaNs and old values that it would bisect on."""

    def get_result_value(self, key: str, params: Any) -> list[float | None]:
        known = self._env.readings.get(self.commit_hash, {})
        own = {case.index: reading.value for case, reading in known.items() if case.name == key}
        return [own.get(index) for index in range(len(super().get_result_value(key, params)))]
