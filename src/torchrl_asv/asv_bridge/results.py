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
from torchrl_asv.report.wording import INSIDE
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
            asked = options.get("selected_idx")
            result, kept = _only(asked, result), self._to_keep(benchmark, result, asked)
            indices = range(len(result.result)) if asked is None else asked
            values = {index: result.result[index] for index in indices if index not in kept}
            if kept:
                options["selected_idx"] = list(values)
            is_new_work = self._is_new_work(benchmark)
            file = self._folder / self._filename
            notes = Notes.beside(file)
            paired = self._add(benchmark, result, options, notes)
            self._write_notes(file, notes, benchmark, values, is_new_work, paired)
            super().save(self._folder)
        # Only the file keeps them. asv's log and its search must see what this run gave.
        for index, absence in kept.items():
            self._results[benchmark["name"]][index] = absence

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
        self._keep_displaced(benchmark, options.get("selected_idx"), paired, notes)
        # asv would join samples that are scaled to a level with raw ones.
        if paired or any(str(case) in notes.paired for case in cases_of(benchmark)):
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
        # A new level beside times that rest on a lost one would read as a change.
        level = Level.of(key, self.environment.levels_in_use.get(key) or level_of(pairs))
        if self._folder:
            levels.add([level])
        return level.seconds

    def _keep_displaced(
        self, benchmark: Any, indices: Sequence[int] | None, paired: Collection[int], notes: Notes
    ) -> None:
        """Copies the stored row to the notes if it has a number that this run does not renew.

        That is one of another version, of a case that is gone, or of the other kind of time.
        """
        run = self._folder and sound_run(self._folder / self._filename, log.warning)
        if not run:
            return
        row, cases = run.row(benchmark["name"]), {c.params: c for c in cases_of(benchmark)}
        for params, old in run.readings(benchmark["name"], row.version).items():
            case = cases.get(params) if row.version == benchmark["version"] else None
            is_replaced = case and (indices is None or case.index in indices)
            is_lost = not case or (is_replaced and bool(old.reference) != (case.index in paired))
            if old.value is not None and is_lost:
                notes.repeats.setdefault(benchmark["name"], []).append(row)
                return

    def _is_new_work(self, benchmark: Any) -> bool:
        return bool(self.benchmark_version.get(benchmark["name"]) != benchmark["version"])

    def _to_keep(
        self, benchmark: Any, result: Any, asked: Sequence[int] | None
    ) -> dict[int, float | None]:
        """Returns the failures and skips, by index, that would replace a stored number."""
        if self._is_new_work(benchmark):
            return {}
        stored = Results.get_result_value(self, benchmark["name"], benchmark["params"])
        cases = (case for case in cases_of(benchmark) if asked is None or case.index in asked)
        kept = {
            case: value
            for case in cases
            if util.is_na(value := result.result[case.index]) and not util.is_na(stored[case.index])
        }
        if self.environment and self.environment.installation:
            self.environment.installation.kept |= {case.id: value for case, value in kept.items()}
        return {case.index: value for case, value in kept.items()}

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
            notes.tensordict = installation.build.spec.tensordict_version or INSIDE
        for case in cases_of(benchmark):
            tries = notes.tries.get(str(case), 1) if notes.passing_trouble(str(case)) else 0
            if case.index in values or is_new_work:
                notes.forget(str(case))
            failure = installation.error or installation.failed.get(case.id)
            if case.id in installation.kept and case.reference and str(case) not in notes.paired:
                # Else backfill would ask for a paired time again and again.
                if self.environment.project.is_paired:
                    reason = failure or installation.skipped.get(case.id)
                    notes.unpaired[str(case)] = f"a paired run gave no number: {reason}"
                    notes.tries[str(case)] = tries + 1
            elif case.index in values:
                if case.index in paired:
                    notes.paired[str(case)] = paired[case.index]
                elif failure:
                    notes.failed[str(case)] = failure
                elif reason := installation.skipped.get(case.id):
                    notes.skipped[str(case)] = reason
                elif reason := installation.unpaired.get(case.id):
                    notes.unpaired[str(case)] = reason
                elif finite(value := values[case.index]) is None:
                    # As when a plain asv class skips. With no reason it would read as never tried.
                    (notes.failed if value is None else notes.skipped)[str(case)] = (
                        "it gave no number"
                    )
                if notes.passing_trouble(str(case)):
                    notes.tries[str(case)] = tries + 1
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
