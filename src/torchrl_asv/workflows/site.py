"""Deploys the site as a commit of the `gh-pages` branch.

Pages knows a deployment by its commit, and may ignore a second one of the same. An artifact for
actions/deploy-pages would go by this repository's commit, which is the same every night.
"""

import tempfile
from pathlib import Path

from torchrl_asv.asv_bridge import configuration, plugin
from torchrl_asv.asv_bridge.publish import publish
from torchrl_asv.commands import common
from torchrl_asv.errors import UserError
from torchrl_asv.versions.git import GitError, run_git
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.branch import git_in
from torchrl_asv.workflows.github import GitHub, NotFoundError

BRANCH = "gh-pages"
_REMEDY = f"In Settings, under Pages, choose to deploy from the root of the branch {BRANCH}."


def publish_site() -> None:
    """Runs `asv publish`, and deploys what it wrote."""
    conf, project = common.open_project()
    plugin.setup()
    configuration.enable_log()
    publish(conf)
    deploy(project.html, runner.required("GITHUB_REPOSITORY"))


def deploy(site: Path, repository: str) -> None:
    """Makes a folder the only commit of the branch, and has Pages serve that."""
    github = GitHub(repository)
    try:
        pages = github.call("GET", "pages")
    except NotFoundError:
        pages = {}
    # Jekyll would drop each file whose name starts with an underscore.
    (site / ".nojekyll").touch()
    # A push without this file would take a custom domain away.
    if domain := pages.get("cname"):
        (site / "CNAME").write_text(domain)
    _push(site, runner.repository_url(repository))
    if not pages:
        runner.add_summary(f"The site is ready, but Pages is off. {_REMEDY}")
        return
    if pages["build_type"] == "workflow" or pages["source"] != {"branch": BRANCH, "path": "/"}:
        raise UserError(f"Pages has another source, so it still shows an old site. {_REMEDY}")
    # A push with a workflow's token need not start a build.
    github.call("POST", "pages/builds")
    runner.add_summary(f"The site: {pages['html_url']}")


def _push(site: Path, url: str) -> None:
    runner.authorize_git(url, runner.required("GITHUB_TOKEN"))
    with tempfile.TemporaryDirectory() as git_dir:
        run_git("init", "--bare", git_dir)
        git_in(site, Path(git_dir), "add", "--all")
        git_in(site, Path(git_dir), "commit", "--message", "Publish the site")
        try:
            git_in(site, Path(git_dir), "push", "--force", url, f"HEAD:refs/heads/{BRANCH}")
        except GitError as error:
            raise UserError(
                f"Can't push the site ({error}). Leave the branch {BRANCH} unprotected, and run "
                "this job again."
            ) from None
