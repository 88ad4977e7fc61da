"""`asv gh-pages`: asv commits and pushes as usual, and the site is the one that we publish."""

import contextlib
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from asv import util

from torchrl_asv.asv_bridge.publish import publish
from torchrl_asv.errors import UserError
from torchrl_asv.store.runs import result_files
from torchrl_asv.versions.git import GitError, Repository


class Published:
    """Stands for asv's Publish, once the site is made."""

    @staticmethod
    def run(conf: Any) -> None:
        pass


def gh_pages(stock: Callable[[Any, Namespace], Any], conf: Any, args: Namespace) -> Any:
    _lend_identity(Repository(conf.torchrl_project.root))
    if not result_files(results := conf.torchrl_project.results):
        raise UserError(
            f"There are no results in {results}, so gh-pages is left as it is. Measure something "
            "with `asv run`, or set TORCHRL_SOURCE to the source that you used."
        )
    site = conf.html_dir
    publish(conf)
    with tempfile.TemporaryDirectory() as folder:
        # A copy, because asv makes a repository in that folder, and then deletes its .git.
        ignore = shutil.ignore_patterns(".git")
        conf.html_dir = shutil.copytree(site, f"{folder}/site", ignore=ignore)
        try:
            return stock(conf, args)
        except util.ProcessError:
            raise UserError(
                "git could not update gh-pages, as it says above. If origin has that branch "
                "already, run `git fetch origin +gh-pages:gh-pages` first, or give --rewrite."
            ) from None


def _lend_identity(repository: Repository) -> None:
    """Lets asv's own repository commit as the user, who may be configured in this one only."""
    if not (repository.path / ".git").exists():
        raise UserError(
            f"{repository.path} is not a git repository, so it can't have a gh-pages branch. "
            "Run `git init` in it, and add a remote called origin."
        )
    for key in ("name", "email"):
        with contextlib.suppress(GitError):
            value = repository.text("config", f"user.{key}")
            for role in ("AUTHOR", "COMMITTER"):
                os.environ.setdefault(f"GIT_{role}_{key.upper()}", value)
