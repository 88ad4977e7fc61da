"""A host that is a fork of another, and so starts with all that the other has imported."""

import signal
from pathlib import Path

from torchrl_asv.processes.host import EXIT_TIMEOUT_SECONDS, Host, Job, JobTimeoutError


class ForkedHost(Host):
    def __init__(self, parent: Host, path: Path, preload: str) -> None:
        """Forks `parent`, with `path` first on the fork's import path."""
        with self._connect() as theirs:
            job = parent._start({"host": str(path), "preload": preload}, theirs)
        self.scratch = parent.scratch / str(job.pid)
        self._process = _JobAsProcess(job)


class _JobAsProcess:
    def __init__(self, job: Job) -> None:
        self._job = job

    def poll(self) -> int | None:
        return None if self._job.is_alive() else self._job.stop()

    def wait(self, timeout: float | None = None) -> int:
        try:
            return self._job.wait(timeout or EXIT_TIMEOUT_SECONDS)
        except JobTimeoutError:
            return self._job.stop()

    def terminate(self) -> None:
        self._job.signal(signal.SIGTERM)

    def kill(self) -> None:
        self._job.signal(signal.SIGKILL)
