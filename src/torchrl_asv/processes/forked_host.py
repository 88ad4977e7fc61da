"""A host that is a fork of another, and so starts with all that the other has imported."""

from collections.abc import Sequence
from pathlib import Path

from torchrl_asv.processes.host import EXIT_TIMEOUT_SECONDS, Host, JobTimeoutError


class ForkedHost(Host):
    def __init__(self, parent: Host, paths: Sequence[Path], preload: str, **args: object) -> None:
        """Forks `parent`, with `paths` first on the fork's import path."""
        with self._connect() as theirs:
            request = {"host": list(map(str, paths)), "preload": preload, "args": args}
            self._job = parent._start(request, theirs)
        self.scratch = parent.scratch / str(self._job.pid)

    def _is_alive(self) -> bool:
        return self._job.is_alive()

    def _signal(self, number: int) -> None:
        self._job.signal(number)

    def _wait(self) -> int:
        try:
            return self._job.wait(EXIT_TIMEOUT_SECONDS)
        except JobTimeoutError:
            return self._job.stop()
