"""Measures several commits at once on this machine, each in a process of its own."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.recorder import Recorder
from torchrl_asv.commands import common
from torchrl_asv.errors import UserError
from torchrl_asv.processes.host import START_TIMEOUT_SECONDS, Host, Job, JobError
from torchrl_asv.search.backfill import Task
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.suite import Case, all_cases

POLL_SECONDS = 0.05


class LocalJobs:
    """Processes that store into the same results. Under a host, they end with this one."""

    def __init__(
        self, count: int, machine: dict[str, str], suite: list[Benchmark], cases: Iterable[Case]
    ) -> None:
        self._count, self._host = count, Host()
        self._setup = {"machine": machine, "suite": suite, "cases": [case.id for case in cases]}
        self._idle: list[Job] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # So that each ends its own hosts, and nothing has to be killed.
        for job in self._idle:
            with contextlib.suppress(JobError):
                job.ask(None, START_TIMEOUT_SECONDS)
        self._host.close()

    def run(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Yields each task once it is stored. It takes the next only when a job is free."""
        waiting = iter(tasks)
        busy: dict[Job, Task] = {}
        while True:
            while len(busy) < self._count and (task := next(waiting, None)):
                job = self._idle.pop() if self._idle else self._start()
                job.tell({"commit": task.commit, "cases": [case.id for case in task.cases]})
                busy[job] = task
            if not busy:
                return
            time.sleep(POLL_SECONDS)
            for job in [job for job in busy if job.has_replied]:
                try:
                    job.receive(START_TIMEOUT_SECONDS)
                except JobError as error:
                    raise UserError(
                        f"A job stopped: {str(error).rstrip('.')}. What was measured is kept."
                    ) from None
                self._idle.append(job)
                yield busy.pop(job)

    def _start(self) -> Job:
        job = self._host.start(f"{__name__}:serve", folder=str(Path.cwd()))
        job.tell(self._setup)
        return job


def serve(descriptor: int, folder: str) -> None:
    """The job: measures each commit that it is told, and replies once that is stored."""
    channel = Connection(descriptor)
    try:
        os.chdir(folder)
        setup = json.loads(channel.recv_bytes())
        conf, project = common.open_project(pull=False)
        cases = {case.id: case for case in all_cases(setup["suite"])}
        environment = configuration.create_environment(conf)
        environment.prepare_for(map(cases.__getitem__, setup["cases"]))
        recorder = Recorder(conf, environment, setup["machine"], setup["suite"])
        while task := json.loads(channel.recv_bytes()):
            date = project.history.repository.headers([task["commit"]])[task["commit"]].date
            recorder.measure(task["commit"], date, [cases[name] for name in task["cases"]])
            channel.send_bytes(b"{}")
        environment.hosts.close()
        channel.send_bytes(b"{}")
    except (UserError, OSError) as error:
        channel.send_bytes(json.dumps({"error": str(error)}).encode())
