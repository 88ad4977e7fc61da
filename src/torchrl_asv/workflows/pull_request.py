"""The jobs around the action: they find a pull request and comment, and run none of its code."""

from urllib.parse import urlencode

import typer

from torchrl_asv import suite
from torchrl_asv.commands import common
from torchrl_asv.commands.common import COULD_NOT_MEASURE, say
from torchrl_asv.errors import UserError
from torchrl_asv.project import setting
from torchrl_asv.report.markdown import code
from torchrl_asv.resolve.names import pull_request_number
from torchrl_asv.store.records import Record
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.workflows import runner, verdict
from torchrl_asv.workflows.github import ForbiddenError, GitHub
from torchrl_asv.workflows.measuring import patterns

MARKER = "<!-- torchrl-asv comparison -->"


def resolve_pull_request() -> None:
    """Gives the number, the head and the merge base of PULL_REQUEST in REPOSITORY."""
    text, repository = runner.required("PULL_REQUEST"), runner.required("REPOSITORY")
    source = runner.repository_url(repository)
    if (number := pull_request_number(text, [source])) is None:
        raise UserError(f"{text!r} is not a pull request. Give its number or its URL.")
    suite.select(_cases(), patterns())
    github = GitHub(repository)
    pull = github.call("GET", f"pulls/{number}")
    # A label approves the commit of its event, and not whatever is pushed after it.
    is_the_events = setting("EVENT_NUMBER") == str(number)
    head = runner.required("EVENT_HEAD") if is_the_events else pull["head"]["sha"]
    runner.set_outputs(number=str(number), base=_merge_base(github, pull, head), head=head)


def resolve_run() -> None:
    """Gives the number, the head and the merge base of the pull request that a run measured.

    The run's artifact could name any, and its event names none that is from a fork.
    """
    github, head = GitHub(runner.required("REPOSITORY")), runner.required("HEAD")
    branch = f"{runner.required('HEAD_OWNER')}:{runner.required('HEAD_BRANCH')}"
    pulls = github.call("GET", f"pulls?{urlencode({'head': branch, 'state': 'open'})}")
    if not pulls:
        say("That branch has no open pull request any more.")
        return
    base = _merge_base(github, pulls[0], head)
    runner.set_outputs(number=str(pulls[0]["number"]), base=base, head=head)


def _merge_base(github: GitHub, pull: Record, head: str) -> str:
    common_part = github.call("GET", f"compare/{pull['base']['sha']}...{head}?per_page=1")
    return str(common_part["merge_base_commit"]["sha"])


def report_pull_request() -> None:
    """Writes the one comment, and exits with the status of the verdict in it."""
    raise typer.Exit(_report())


def report_run() -> None:
    """Writes the comment that a fork's run could not. The verdict has failed that run already."""
    _report()


def _report() -> int:
    base, head, number = map(runner.required, ("BASE", "HEAD", "NUMBER"))
    repository, server = runner.required("REPOSITORY"), runner.required("GITHUB_SERVER_URL")
    links = CodeLinks(f"{server}/{repository}")
    try:
        text, status = verdict.read_verdict(runner.ARTIFACTS, base, head, _cases(), links)
        if run := setting("MEASURING_RUN"):
            url = f"{server}/{runner.required('GITHUB_REPOSITORY')}/actions/runs/{run}"
            text += f"\nFlame graphs: `{verdict.PAGE}`, in [the run's artifact]({url}#artifacts).\n"
    except UserError as error:
        text = f"### No verdict for {code(head[:8])}\n\n{code(str(error)[:500])}\n"
        status = COULD_NOT_MEASURE
        runner.add_summary(text)
    is_ours = repository.lower() == runner.required("GITHUB_REPOSITORY").lower()
    if is_ours or setting("HAS_COMMENT_TOKEN") == "true":
        try:
            _comment(GitHub(repository), number, head, text)
        except ForbiddenError:
            if setting("GITHUB_EVENT_NAME") != "pull_request":
                raise
            runner.add_summary("A fork's run can't comment. The `workflow_run` workflow does.")
    else:
        runner.add_summary("No comment: another repository's needs the secret `COMMENT_TOKEN`.")
    return status


def _comment(github: GitHub, number: str, head: str, text: str) -> None:
    if github.call("GET", f"pulls/{number}")["head"]["sha"] != head:
        text = f"**The pull request has changed since this was measured.**\n\n{text}"
    body = f"{MARKER}\n{text}"
    comments = github.written_by_us(f"issues/{number}/comments")
    if own := next((comment for comment in comments if comment["body"].startswith(MARKER)), None):
        github.call("PATCH", f"issues/comments/{own['id']}", body=body)
    else:
        github.call("POST", f"issues/{number}/comments", body=body)


def _cases() -> list[suite.Case]:
    _, folder = common.configured_folder("benchmark_dir")
    return suite.comparable_cases(common.list_suite(folder))
