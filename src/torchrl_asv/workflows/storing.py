"""The steps that move results: from the branch, into an artifact, and back."""

import shutil

from torchrl_asv.asv_bridge.recorder import save_suite
from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.project import setting
from torchrl_asv.resolve.ranges import parse_range
from torchrl_asv.store.notes import notes_path
from torchrl_asv.store.runs import Run, companions, result_files
from torchrl_asv.versions.links import Links
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.branch import ResultsBranch
from torchrl_asv.workflows.intake import Intake
from torchrl_asv.workflows.progress import NightlyProgress


def fetch_results() -> None:
    """Checks the results branch out as the results folder."""
    _branch().fetch()


def pack() -> None:
    """Copies what this job has added to the results into its artifact, under the name WORKER."""
    _, project = common.open_project(pull=False)
    changed = {path for path in _branch().changed_files() if path.is_relative_to(project.results)}
    for path in result_files(project.results):
        if path in changed or notes_path(path) in changed:
            changed.update(companions(path))
            # Emptied by the correction of a match, which the job that stores makes too.
            if not Run.read(path).names:
                changed -= {path, notes_path(path)}
    for path in changed:
        copy = runner.ARTIFACTS / runner.required("WORKER") / path.relative_to(project.results)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def store() -> None:
    """Merges the artifacts of RANGE into the branch, and with ADVANCE or RESUME marks the night."""
    branch = _branch()
    branch.fetch()
    conf, project = common.open_project()
    history, range_ = project.history, runner.required("RANGE")
    line = parse_range(range_, history, say)
    releases = history.repository.release_commits
    # Building a release beside the branch also matches the commit at which it forks.
    commits = {*line, *releases, *filter(None, map(history.fork_point, releases))}
    intake = Intake(project, Links.of(history, conf.project_url), commits)
    suite = common.suite_of(conf)
    refusals: list[str] = []

    def merge_all() -> None:
        refusals.clear()
        project.keep_history()
        project.correct_matches()
        save_suite(conf, suite)
        for artifact in sorted(runner.ARTIFACTS.glob("*")):
            try:
                intake.take(artifact)
            except UserError as error:
                refusals.append(str(error))
        if setting("ADVANCE") == "true" and not refusals:
            NightlyProgress(project).advance(line)
        elif setting("RESUME") == "true":
            NightlyProgress(project).resume(line)

    branch.update(merge_all, f"Add results for {range_}")
    if refusals:
        raise UserError(f"{' '.join(refusals)} The other artifacts are stored. Measure it again.")


def _branch() -> ResultsBranch:
    root, results = common.configured_folder("results_dir")
    return ResultsBranch(
        runner.repository_url(runner.required("GITHUB_REPOSITORY")),
        setting("GITHUB_TOKEN"),
        results,
        root / ".asv" / "results.git",
    )
