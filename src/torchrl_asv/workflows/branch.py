"""The `results` branch, checked out as the results folder."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.versions.git import GitError, run_git
from torchrl_asv.workflows.runner import authorize_git

BRANCH = "refs/heads/results"
PUSH_ATTEMPTS = 8


def git_in(folder: Path, git_dir: Path, *args: str) -> str:
    """Runs git on a folder whose repository lies outside it."""
    return run_git(
        *("-C", folder, f"--git-dir={git_dir}", f"--work-tree={folder}"),
        *("-c", "user.name=torchrl-asv", "-c", "user.email="),
        *args,
    ).decode()


class ResultsBranch:
    def __init__(self, url: str, token: str, folder: Path, git_dir: Path) -> None:
        self._url, self._folder, self._git_dir = url, folder, git_dir
        authorize_git(url, token)

    def fetch(self) -> None:
        """Make the folder equal to the branch, or empty if there is no such branch yet."""
        if not self._git_dir.exists():
            self._start()
        try:
            if self._git("ls-remote", self._url, BRANCH):
                self._git("fetch", "--depth=1", self._url, BRANCH)
                self._git("reset", "--hard", "FETCH_HEAD")
            else:
                self._git("update-ref", "-d", "HEAD")
                self._git("read-tree", "--empty")
        except GitError as error:
            raise UserError(f"Can't fetch the results branch of {self._url}: {error}") from None
        self._git("clean", "-fd")

    def changed_files(self) -> list[Path]:
        listing = self._git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        return [path for name in listing.split("\0") if (path := self._folder / name).is_file()]

    def update(self, change: Callable[[], None], message: str) -> None:
        """Make a change to the fetched branch and push it. If another run came first, again."""
        for attempt in range(1, PUSH_ATTEMPTS + 1):
            change()
            self._git("add", "--all")
            if not self._git("status", "--porcelain"):
                return
            self._git("commit", "--message", message)
            try:
                self._git("push", self._url, f"HEAD:{BRANCH}")
                return
            except GitError as error:
                if attempt == PUSH_ATTEMPTS:
                    raise UserError(
                        f"Can't push the results ({error}). They are kept in the run's artifacts: "
                        "let the workflow write to the results branch, and run this job again."
                    ) from None
            time.sleep(random.uniform(0, attempt))
            self.fetch()

    def _start(self) -> None:
        if self._folder.exists() and any(self._folder.iterdir()):
            raise UserError(
                f"{self._folder} holds results, which the branch would replace. Move them away."
            )
        self._folder.mkdir(exist_ok=True)
        run_git("init", "--bare", "--initial-branch=results", self._git_dir)
        (self._git_dir / "info").mkdir(exist_ok=True)
        (self._git_dir / "info" / "exclude").write_text(".lock\n.*.draft\n")

    def _git(self, *args: str) -> str:
        return git_in(self._folder, self._git_dir, *args)
