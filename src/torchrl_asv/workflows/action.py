"""The steps of action.yml. The first has the token, and the second runs the measured code."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import typer

from torchrl_asv.commands.compare import compare
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.project import setting
from torchrl_asv.report.markdown import code
from torchrl_asv.versions.git import GitError, Repository, run_git
from torchrl_asv.workflows import runner, verdict
from torchrl_asv.workflows.measuring import patterns


def fetch_change() -> None:
    """Clones REPOSITORY, and gives the clone, the commit HEAD and where that left BASE."""
    base, head = setting("BASE"), setting("HEAD")
    if not (base and head):
        raise UserError(
            "This run is of no pull request, so there is nothing to review. Start it on "
            "pull_request, or give the action a script, or both base and head."
        )
    url = runner.repository_url(runner.required("REPOSITORY"))
    runner.authorize_git(url, setting("GITHUB_TOKEN"))
    clone = Repository(_new_folder())
    try:
        # One branch, since TorchRL's others hold all its built docs.
        run_git("clone", "--bare", "--single-branch", "--", url, clone.path)
        clone.raw("fetch", "--tags", "origin", f"+{base}:refs/base", f"+{head}:refs/head")
    except GitError as error:
        raise UserError(
            f"Can't fetch {base} and {head} from {url} ({error}). Check both names. A private "
            "repository needs a token that may read it: `contents: read`, or the input `token`."
        ) from None
    base, head = clone.resolve("refs/base"), clone.resolve("refs/head")
    if (start := clone.merge_base(base, head)) in (None, head):
        raise UserError(
            f"{head} is part of {base}, or shares no history with it. Give the commit that the "
            "change is to be merged into as base."
        )
    runner.set_outputs(clone=str(clone.path), base=str(start), head=head)


def measure_change() -> None:
    """Compares HEAD with BASE, writes the job summary, and exits as `compare --strict` does."""
    reports = _new_folder()
    summary = reports / "summary.md"
    try:
        compare(
            **(_script() if setting("SCRIPT") else _review()),
            bench=patterns(),
            budget=setting("BUDGET") or None,
            python=_interpreter(),
            strict=True,
            json_file=reports / verdict.REPORT,
            html=reports / verdict.PAGE,
            markdown=summary,
        )
    except typer.Exit:
        runner.add_summary(summary.read_text(encoding="utf-8"))
        runner.set_outputs(reports=str(reports))
        raise
    except (UserError, BuildError) as error:
        runner.add_summary(f"### Not measured\n\n{code(str(error))}")
        raise


def _script() -> dict[str, Any]:
    """Returns the options that time the caller's script on two published versions."""
    os.environ["TORCHRL_SOURCE"] = setting("TORCHRL_SOURCE") or "pypi"
    try:
        arguments = shlex.split(setting("ARGUMENTS"))
    except ValueError as error:
        raise UserError(f"Can't read the arguments ({error}). Quote them as in a shell.") from None
    return {
        "base": runner.required("BASE"),
        "head": runner.required("HEAD"),
        "script": [_in_workspace(setting("SCRIPT"))],
        "arguments": arguments,
    }


def _review() -> dict[str, Any]:
    """Returns the options that review the change in CLONE, whichever project that holds."""
    clone, base, head = map(runner.required, ("CLONE", "BASE", "HEAD"))
    repository = Repository(Path(clone))
    if repository.find(f"{base}:torchrl"):
        os.environ["TORCHRL_SOURCE"] = clone
        return {"base": head, "onto": base}
    if repository.find(f"{base}:tensordict"):
        os.environ["TENSORDICT_SOURCE"] = clone
        return {"base_tensordict": base, "head_tensordict": head}
    raise UserError(
        "This repository is neither TorchRL nor tensordict. To try your own code on TorchRL's "
        "newest nightly, give the action a script."
    )


def _interpreter() -> str | None:
    """Returns the caller's Python: a path in the workspace, or else a name to look for on PATH."""
    if not (name := setting("INTERPRETER")):
        return None
    path = _in_workspace(name)
    return str(path) if "/" in name or (path / "bin/python").exists() else name


def _in_workspace(path: str) -> Path:
    # The step runs in the action's folder, which has the benchmarks.
    return runner.required("GITHUB_WORKSPACE") / Path(path).expanduser()


def _new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=runner.required("RUNNER_TEMP")))
