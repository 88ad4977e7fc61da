"""Merges another worker's results into these. Nothing is written unless all of them fit."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store import logs
from torchrl_asv.store.asv_files import (
    MACHINE_FILE,
    SUITE_FILE,
    Benchmark,
    read_machine,
    read_suite,
    write_json,
)
from torchrl_asv.store.damage import Warn, sound_run
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.identity import read_identity
from torchrl_asv.store.levels import LevelKey, Levels
from torchrl_asv.store.records import read_json, read_records
from torchrl_asv.store.rows import take_cases
from torchrl_asv.store.runs import Run, result_files, result_path
from torchrl_asv.store.wheels import WHEEL_LIST, Matches, content_of, extend_wheels, read_wheels

_FULL_HASH = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Merge:
    source: Path
    target: Path
    warn: Warn

    def check(self) -> None:
        wheels = [read_wheels(folder / WHEEL_LIST) for folder in (self.source, self.target)]
        if any(one != other for one, other in zip(*wheels, strict=False)):
            raise self._conflict("their lists of wheels differ, and so do their commit hashes")
        if conflicts := self.matched_otherwise():
            raise self._conflict(next(iter(conflicts.values())))
        for path in result_files(self.source):
            self._check_run(Run.read(path))
        for log in (logs.changes, logs.checks):
            log(self.source).read()
        Levels(self.source).read()

    def matched_otherwise(self) -> dict[str, str]:
        """Returns the commits that ran with another tensordict on each side, with the reason."""
        ours = Matches(self.target).all()
        return {
            commit: f"{commit[:8]} ran with tensordict {theirs.version} in one "
            f"and {ours[commit].version} in the other"
            for commit, theirs in Matches(self.source).all().items()
            if content_of(ours.get(commit, theirs)) != content_of(theirs)
        }

    def apply(self) -> int:
        """Merges, and returns how many result files were new or gained something."""
        with folder_lock(self.target):
            self.check()
            extend_wheels(self.target / WHEEL_LIST, read_wheels(self.source / WHEEL_LIST))
            Matches(self.target).add(Matches(self.source).read())
            for path in [*self.source.glob(f"*/{MACHINE_FILE}"), *self.source.glob(SUITE_FILE)]:
                if not self._counterpart(path).exists():
                    write_json(self._counterpart(path), read_json(path))
            for log in (logs.changes, logs.checks):
                log(self.target).add(read_records(log(self.source).path))
            Levels(self.target).add(Levels(self.source).read())
            return sum(self._merge_run(Run.read(path)) for path in result_files(self.source))

    def _check_run(self, run: Run) -> None:
        is_named_right = run.path == result_path(
            self.source, run.machine, run.commit, run.environment
        )
        if not (_FULL_HASH.fullmatch(run.commit) and is_named_right):
            raise UserError(
                f"{run.path} is not named for the commit in it. Remove it, and merge again."
            )
        description = run.path.with_name(MACHINE_FILE)
        if not description.exists():
            raise UserError(f"{description} is missing. Copy the whole results folder.")
        known = self._counterpart(description)
        machine = read_machine(known if known.exists() else description)
        if run.data.params.hardware != machine.hardware:
            raise self._conflict(f"the machine {run.machine} stands for different hardware in them")

    def _merge_run(self, theirs: Run) -> bool:
        path = self._counterpart(theirs.path)
        ours = sound_run(path, self.warn)
        theirs.rescale(self._levels)
        if ours is None:
            Run(path, theirs.data, theirs.notes).save()
            return True
        if (before := _text(ours)) == _text(theirs):
            return False
        for name in theirs.names:
            take_cases(ours, theirs, name, current=self._suite.get(name, Benchmark()).version)
        for own, other in ((ours.data, theirs.data), (ours.notes, theirs.notes)):
            for field, value in (other.model_extra or {}).items():
                setattr(own, field, getattr(own, field, value))
        ours.notes.add_superseded(theirs.notes.superseded)
        ours.notes.fill_from(theirs.notes)
        if has_gained := _text(ours) != before:
            ours.save()
        return has_gained

    @cached_property
    def _levels(self) -> dict[LevelKey, float]:
        return Levels(self.target).all()

    @cached_property
    def _suite(self) -> dict[str, Benchmark]:
        return read_suite(self.target)

    def _counterpart(self, path: Path) -> Path:
        return self.target / path.relative_to(self.source)

    def _conflict(self, cause: str) -> UserError:
        return UserError(
            f"{self.source} can't be merged into {self.target}: {cause}. Nothing of it was taken. "
            "Give that worker a copy of these results, and measure again."
        )


def _text(run: Run) -> str:
    """Returns all of a run as text, in which NaN is equal to itself."""
    return repr((run.data.model_dump(), run.notes.model_dump()))


def find_results(
    folder: Path, series: str, is_ours: Callable[[Path], bool] = lambda _: False
) -> Path:
    """Finds one source's results, given their folder, the one above, or a benchmark folder.

    `is_ours` finds them under another name, which they have if the worker's clone lay elsewhere.
    """
    name = folder.resolve().name
    names_a_source = name in ("pypi", "upstream") or "-tensordict-" in name
    if names_a_source and _kind(name) != _kind(series) and not read_identity(folder):
        raise UserError(
            f"{folder} is of another source or tensordict than results/{series}. "
            "Set TORCHRL_SOURCE, TENSORDICT_SOURCE and TENSORDICT_VERSION as that worker had them."
        )
    others = filter(is_ours, sorted([*folder.glob("results/*/"), *folder.glob("*/")]))
    for candidate in itertools.chain(
        [folder / "results" / series, folder / series, folder], others
    ):
        if result_files(candidate) and (candidate / SUITE_FILE).exists():
            return candidate
        if logs.checks(candidate).path.exists():
            return candidate
    raise UserError(f"{folder} holds no results. Name a copy of another worker's results/{series}.")


def _kind(series: str) -> tuple[bool, str]:
    """Returns what a folder's name says of its source, for one with no stored identity."""
    source, _, override = series.partition("-tensordict-")
    return source == "pypi", override
