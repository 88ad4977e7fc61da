"""Opens an issue for each commit with a confirmed regression, or with benchmarks that stopped."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.judge.stops import Stop, stops
from torchrl_asv.project import Project
from torchrl_asv.report import alert as wording
from torchrl_asv.report.blame_wording import culprit as culprit_of
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.runs import Run, result_files
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.github import GitHub
from torchrl_asv.workflows.progress import NightlyProgress


class _Alert(NamedTuple):
    kind: str
    # A commit of torchrl, or for a change of tensordict's what moved there.
    culprit: str
    title: str
    body: str


def alert() -> None:
    """Opens each issue that the stored results call for, also if an earlier try failed."""
    _, project = common.open_project()
    watched = NightlyProgress(project).watched()
    github = GitHub(runner.required("GITHUB_REPOSITORY"))
    issues = github.written_by_us("issues", state="all", creator=github.login)
    # The first line only: a commit's subject further down may hold any marker.
    reported = {(issue["body"] or "").partition("\n")[0].strip() for issue in issues}
    alerts = [*_regressions(project, watched, reported), *_stops(project, watched)]
    for kind, culprit, title, body in alerts:
        if (marker := _marker(kind, culprit)) not in reported:
            issue = github.call("POST", "issues", title=title, body=f"{marker}\n{body}")
            name = culprit if " " in culprit else culprit[:8]
            say(f"Opened issue {issue['number']} for {name}.")
            runner.add_summary(f"{kind.capitalize()} in `{name}`: issue #{issue['number']}")


def _marker(kind: str, culprit: str) -> str:
    return f"<!-- torchrl-asv {kind} {culprit} -->"


def _regressions(project: Project, watched: set[str], reported: set[str]) -> Iterator[_Alert]:
    regressions: dict[str, dict[str, Finding]] = defaultdict(dict)
    for change in wording.regressions(project.results):
        if change.commit in watched:
            culprit = culprit_of(change) if change.project == "tensordict" else change.commit
            regressions[culprit][change.case] = change
    for culprit, by_case in regressions.items():
        changes = sorted(by_case.values(), key=lambda change: -change.log_ratio)
        # Formats 1 and 2, whose `tensordict_step` has no commit, filed these under torchrl's.
        steps = (change.tensordict_step for change in changes)
        is_old = all(step and "commit" not in step.model_fields_set for step in steps)
        if is_old and _marker("regression", changes[0].commit) in reported:
            continue
        yield _Alert("regression", culprit, wording.title(changes), wording.body(changes))


def _stops(project: Project, watched: set[str]) -> Iterator[_Alert]:
    # With the first night's commit, which comes just before those that are watched.
    line = project.history.repository.commits(project.history.branches[0])[: len(watched) + 1]
    order = {commit[:8]: -position for position, commit in enumerate(line)}
    files = [path for path in result_files(project.results) if path.name[:8] in order]
    by_setup = defaultdict(list)
    for path in sorted(files, key=lambda path: order[path.name[:8]]):
        by_setup[path.parent, path.name[8:]].append(path)
    by_commit: dict[str, dict[str, Stop]] = defaultdict(dict)
    for stop in (stop for paths in by_setup.values() for stop in stops(map(Run.read, paths))):
        by_commit[stop.commit][stop.case] = stop
    for commit, by_case in by_commit.items():
        own = list(by_case.values())
        yield _Alert("failure", commit, wording.stopped_title(own), wording.stopped_body(own))
