"""Opens an issue for each commit with a confirmed regression."""

from collections import defaultdict

from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.report import alert as wording
from torchrl_asv.store import findings
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.github import GitHub
from torchrl_asv.workflows.progress import NightlyProgress


def alert() -> None:
    """Opens an issue for each stored regression that has none, also if an earlier try failed."""
    _, project = common.open_project()
    watched = NightlyProgress(project).watched()
    regressions: dict[str, dict[str, findings.Finding]] = defaultdict(dict)
    for change in findings.findings(project.results).latest():
        if change.verdict == "slower" and change.commit in watched:
            regressions[change.commit][f"{change.name} {change.params}"] = change

    github = GitHub(runner.required("GITHUB_REPOSITORY"))
    issues = github.written_by_us("issues", state="all", creator=github.login)
    # The first line only: a commit's subject further down may hold any marker.
    reported = {(issue["body"] or "").partition("\n")[0].strip() for issue in issues}
    for commit, by_case in regressions.items():
        if (marker := f"<!-- torchrl-asv regression {commit} -->") not in reported:
            changes = sorted(by_case.values(), key=lambda change: -change.ratio)
            body = f"{marker}\n{wording.body(changes)}"
            issue = github.call("POST", "issues", title=wording.title(changes), body=body)
            say(f"Opened issue {issue['number']} for {commit[:8]}.")
            runner.add_summary(f"Regression in `{commit[:8]}`: issue #{issue['number']}")
