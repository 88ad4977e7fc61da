"""Takes the numbers of a wrong match out of the series, and keeps them, marked."""

from collections.abc import Mapping
from pathlib import Path

from torchrl_asv.store import logs
from torchrl_asv.store.damage import Warn, sound_run
from torchrl_asv.store.notes import Notes, Superseded
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.store.wheels import Match


def supersede(results: Path, tensordicts: Mapping[str, str], warn: Warn) -> None:
    """Moves these commits' numbers to their notes, and marks their findings. It may be repeated."""
    for commit, tensordict in tensordicts.items():
        for path in result_files(results, commit):
            if (run := sound_run(path, warn)) and run.names:
                notes = run.notes.model_dump(exclude={"superseded"})
                entry = Superseded(tensordict=tensordict, results=run.data.results, notes=notes)
                run.notes.add_superseded([entry])
                run.notes, run.data.results = Notes(superseded=run.notes.superseded), {}
                run.save()
    for log in (logs.changes, logs.checks):
        log(results).supersede(tensordicts.keys())


def is_superseded(results: Path, match: Match) -> bool:
    notes = map(Notes.beside, result_files(results, match.commit))
    return any(old.tensordict == match.tensordict.version for n in notes for old in n.superseded)


def superseded_runs(run: Run) -> list[Run]:
    """Returns what a run held before each correction of its match."""
    return [
        Run(run.path, run.data.replace(results=old.results), Notes(tensordict=old.tensordict))
        for old in run.notes.superseded
    ]
