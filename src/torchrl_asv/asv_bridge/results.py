"""asv's results, written after every benchmark and with their notes."""

import platform
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar

from asv import util
from asv.console import log
from asv.results import Results

from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.measure.pair import Turns
from torchrl_asv.measure.reference import level_of, paired_time
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.levels import Level, Levels, PairedTime
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.runs import finite
from torchrl_asv.suite import Case, cases_of


class RecordedResults(Results):
    """Results that reload their file under a lock for each write, so two runs lose nothing."""

    # asv tells a Results only the name of its environment.
    environments: ClassVar[dict[str, TorchRLEnvironment]] = {}

    def __init__(self, params: dict[str, str], requirements: dict[str, str], *rest: Any) -> None:
        super().__init__(params, requirements, *rest)
        self.environment = self.environments.get(self.env_name)
        self._folder: Path | None = None
        if self.environment:
            self.environment.machine = params["machine"]
            # The site makes a folder level and a selector of each of these.
            shown = {k: v for k, v in params.items() if k == "torch" or k not in requirements}
            self._params = {**shown, "stack": self.environment.stack_id}

    def load_data(self, result_dir: str) -> None:
        """Loads the stored file. asv calls this first, and only on results that it will save."""
        self._folder = Path(result_dir)
        sound_run(self._folder / self._filename, log.warning)
        super().load_data(result_dir)

    def add_result(self, benchmark: Any, result: Any, **options: Any) -> None:
        if self._folder is None:
            self._add(benchmark, result, options, Notes())
            return
        with folder_lock(self._folder):
            build_seconds = self.duration.get("<build>")
            super().load_data(self._folder)
            if build_seconds is not None:
                self.set_build_duration(build_seconds)
            selected = options["selected_idx"] = self._to_store(
                benchmark, options.get("selected_idx")
            )
            is_new_work = self._is_new_work(benchmark)
            file = self._folder / self._filename
            notes = Notes.beside(file)
            paired = self._add(benchmark, _only(selected, result), options, notes)
            values = {
                i: v for i, v in enumerate(result.result) if selected is None or i in selected
            }
            self._write_notes(file, notes, benchmark, values, is_new_work, paired)
            super().save(self._folder)

    def save(self, result_dir: str) -> None:
        """Does nothing, because `add_result` has saved everything already."""

    def _add(
        self, benchmark: Any, result: Any, options: dict[str, Any], notes: Notes
    ) -> dict[int, PairedTime]:
        """Adds a result with paired times in place of the raw ones. Returns them by index."""
        name, paired = benchmark["name"], {}
        for case, pairs in self._measured_pairs(benchmark, result):
            earlier = notes.paired.get(str(case)) if not self._is_new_work(benchmark) else None
            if earlier and options.get("append_samples") and earlier.reference == case.reference:
                pairs = [*earlier.pairs, *pairs]
            paired[case.index] = time = paired_time(case, pairs, self._level(case, pairs))
            result.samples[case.index] = [
                time.level * own / base
                for pair in pairs
                for base, own in zip(pair["base"], pair["head"], strict=True)
            ]
        if paired:
            self._keep_unpaired(benchmark, paired, notes)
            options = options | {"append_samples": False}
        super().add_result(benchmark, result, **options)
        for index, time in paired.items():
            # asv's own interval would cover only the scatter of the turns.
            self._results[name][index] = time.level * time.ratio
            self._stats[name][index].update(
                ci_99_a=time.level * time.low, ci_99_b=time.level * time.high
            )
        return paired

    def _measured_pairs(self, benchmark: Any, result: Any) -> list[tuple[Case, list[Turns]]]:
        installation = self.environment and self.environment.installation
        paired = installation.paired if installation else {}
        cases = (case for case in cases_of(benchmark) if result.samples[case.index])
        return [(case, paired[case.id]) for case in cases if case.id in paired]

    def _level(self, case: Case, pairs: list[Turns]) -> float:
        """Returns the reference's stored level. If there is none, these pairs give it."""
        assert self.environment
        levels, key = Levels(self.environment.project.results), self.environment.level_key(case)
        if stored := levels.all().get(key):
            return stored
        level = Level.of(key, level_of(pairs))
        if self._folder:
            levels.add([level])
        return level.seconds

    def _keep_unpaired(self, benchmark: Any, indices: Collection[int], notes: Notes) -> None:
        """Moves a row to the notes before paired times first replace unpaired ones in it."""
        run = self._folder and sound_run(self._folder / self._filename, log.warning)
        name, cases = benchmark["name"], cases_of(benchmark)
        readings = run.readings(name, benchmark["version"]) if run else {}
        replaced = (readings.get(cases[index].params) for index in indices)
        if run and any(old and old.value is not None and not old.reference for old in replaced):
            notes.repeats.setdefault(name, []).append(run.row(name))

    def _is_new_work(self, benchmark: Any) -> bool:
        return bool(self.benchmark_version.get(benchmark["name"]) != benchmark["version"])

    def _to_store(self, benchmark: Any, selected: Sequence[int] | None) -> Sequence[int] | None:
        """Returns the cases to store. A failed build replaces no number that it once gave."""
        installation, name = self.environment and self.environment.installation, benchmark["name"]
        if not (installation and installation.error) or self._is_new_work(benchmark):
            return selected
        stored = Results.get_result_value(self, name, benchmark["params"])
        missing = (index for index, value in enumerate(stored) if util.is_na(value))
        return [index for index in missing if selected is None or index in selected]

    def _write_notes(
        self,
        file: Path,
        notes: Notes,
        benchmark: Any,
        values: dict[int, Any],
        is_new_work: bool,
        paired: dict[int, PairedTime],
    ) -> None:
        """Stores why cases gave no number. `values` has the new ones, by the case's index."""
        if not (self.environment and (installation := self.environment.installation)):
            return
        self.environment.project.keep_history()
        notes.cpu = util.get_cpu_info()
        notes.kernel, notes.packages = platform.release(), self.environment.stack.packages
        if installation.build:
            notes.tensordict = installation.build.spec.tensordict.version
        for case in cases_of(benchmark):
            if case.index in values or is_new_work:
                notes.forget(str(case))
            if case.index in values:
                if reason := installation.error or installation.failed.get(case.id):
                    notes.failed[str(case)] = reason
                elif reason := installation.skipped.get(case.id):
                    notes.skipped[str(case)] = reason
                elif case.index in paired:
                    notes.paired[str(case)] = paired[case.index]
                elif reason := installation.unpaired.get(case.id):
                    notes.unpaired[str(case)] = reason
                elif finite(value := values[case.index]) is None:
                    # As when a plain asv class skips. With no reason it would read as never tried.
                    (notes.failed if value is None else notes.skipped)[str(case)] = (
                        "it gave no number"
                    )
        notes.save_beside(file)


class SearchResults(RecordedResults):
    """Results for `asv find`, less the NaNs and old values that it would bisect on."""

    # By commit, for the check of the search's answer.
    visited: ClassVar[dict[str, "SearchResults"]] = {}
    _selected: Sequence[int] | None = None

    def add_result(self, benchmark: Any, result: Any, **options: Any) -> None:
        self._selected = None
        super().add_result(benchmark, result, **options)
        self._selected = options.get("selected_idx")
        values = enumerate(self.get_result_value(benchmark["name"], benchmark["params"]))
        self.benchmark = benchmark
        self.numbers = {index: value for index, value in values if finite(value) is not None}
        self.visited[self.commit_hash] = self

    def get_result_value(self, key: str, params: Any) -> list[float | None]:
        values: list[float | None] = super().get_result_value(key, params)
        selected = self._selected
        if selected is None:
            return values
        return [None if i not in selected or util.is_na(v) else v for i, v in enumerate(values)]


def _only(selected: Sequence[int] | None, result: Any) -> Any:
    """Blanks the cases that were not asked for, which asv marks as failed if a build fails."""
    if selected is None:
        return result
    values = [v if i in selected else float("nan") for i, v in enumerate(result.result)]
    return result._replace(result=values)
