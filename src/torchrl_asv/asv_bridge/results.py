"""asv's results, written after every benchmark and with their notes."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from asv import util
from asv.console import log
from asv.results import Results

from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.runs import finite
from torchrl_asv.suite import cases_of


class RecordedResults(Results):
    """Results that reload their file under a lock for each write, so two runs lose nothing."""

    # asv tells a Results only the name of its environment.
    environments: ClassVar[dict[str, TorchRLEnvironment]] = {}

    def __init__(self, params: dict[str, str], requirements: dict[str, str], *rest: Any) -> None:
        super().__init__(params, requirements, *rest)
        self._environment = self.environments.get(self.env_name)
        self._folder: Path | None = None
        if self._environment:
            # The site makes a folder level and a selector of each of these.
            shown = {k: v for k, v in params.items() if k == "torch" or k not in requirements}
            self._params = {**shown, "stack": self._environment.stack_id}

    def load_data(self, result_dir: str) -> None:
        """Loads the stored file. asv calls this first, and only on results that it will save."""
        self._folder = Path(result_dir)
        sound_run(self._folder / self._filename, log.warning)
        super().load_data(result_dir)

    def add_result(self, benchmark: Any, result: Any, **options: Any) -> None:
        if self._folder is None:
            super().add_result(benchmark, result, **options)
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
            super().add_result(benchmark, _only(selected, result), **options)
            values = {
                i: v for i, v in enumerate(result.result) if selected is None or i in selected
            }
            self._write_notes(self._folder / self._filename, benchmark, values, is_new_work)
            super().save(self._folder)

    def save(self, result_dir: str) -> None:
        """Does nothing, because `add_result` has saved everything already."""

    def _is_new_work(self, benchmark: Any) -> bool:
        return bool(self.benchmark_version.get(benchmark["name"]) != benchmark["version"])

    def _to_store(self, benchmark: Any, selected: Sequence[int] | None) -> Sequence[int] | None:
        """Returns the cases to store. A failed build replaces no number that it once gave."""
        installation, name = self._environment and self._environment.installation, benchmark["name"]
        if not (installation and installation.error) or self._is_new_work(benchmark):
            return selected
        stored = Results.get_result_value(self, name, benchmark["params"])
        missing = (index for index, value in enumerate(stored) if util.is_na(value))
        return [index for index in missing if selected is None or index in selected]

    def _write_notes(
        self, file: Path, benchmark: Any, values: dict[int, Any], is_new_work: bool
    ) -> None:
        """Stores why cases gave no number. `values` has the new ones, by the case's index."""
        if not (self._environment and (installation := self._environment.installation)):
            return
        self._environment.project.keep_history()
        notes = Notes.beside(file)
        notes.kernel, notes.packages = platform.release(), self._environment.stack.packages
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
                elif finite(value := values[case.index]) is None:
                    # As when a plain asv class skips. With no reason it would read as never tried.
                    (notes.failed if value is None else notes.skipped)[str(case)] = (
                        "it gave no number"
                    )
        notes.save_beside(file)


class SearchResults(RecordedResults):
    """Results for `asv find`, less the NaNs and old values that it would bisect on."""

    _selected: Sequence[int] | None = None

    def add_result(self, benchmark: Any, result: Any, **options: Any) -> None:
        self._selected = None
        super().add_result(benchmark, result, **options)
        self._selected = options.get("selected_idx")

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
