"""`torchrl-asv merge`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.project import Project
from torchrl_asv.report.wording import plural
from torchrl_asv.resolve.correction import Correction
from torchrl_asv.store.identity import keep_identity
from torchrl_asv.store.merge import Merge, find_results


def merge(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Other workers' results folders.")
    ],
) -> None:
    """Take other workers' results into this folder's, case by case."""
    _, project = common.open_project(pull=False)
    series, ownership = project.results.name, project.ownership
    sources = [find_results(folder.expanduser(), series, ownership.is_ours) for folder in folders]
    for source in sources:
        ownership.require_mergeable(source)
    for source in sources:
        gained = _merge(source, project)
        keep_identity(project.results, ownership.identity)
        say(f"Merged {source}: {plural(gained, 'result file')} new or extended.")
    project.correct_matches()


def _merge(source: Path, project: Project) -> int:
    """Merges one folder. If its matches need correcting, that is done on a copy."""
    with tempfile.TemporaryDirectory() as folder:
        if Correction(project.history, project.index, say).is_due(source):
            source = shutil.copytree(source, Path(folder, source.resolve().name))
            project.correct_matches(source)
        return Merge(source, project.results, say).apply()
