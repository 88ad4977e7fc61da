"""Measures chosen cases of one commit with asv's own runner, into ordinary asv results."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.machine import Machine

from torchrl_asv.asv_bridge import plugin, spawner
from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.results import RecordedResults
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.suite import Case


def save_suite(conf: Any, suite: list[Benchmark]) -> None:
    """Writes benchmarks.json."""
    plugin.setup()
    Benchmarks(conf, [benchmark.dump() for benchmark in suite]).save()


@dataclass
class Recorder:
    conf: Any
    environment: TorchRLEnvironment
    machine: dict[str, str]
    suite: list[Benchmark]
    # Of asv's log.
    level: int = logging.CRITICAL

    def __post_init__(self) -> None:
        save_suite(self.conf, self.suite)
        vars(description := Machine()).update(self.machine)
        description.save(self.conf.results_dir)

    def measure(self, commit: str, cases: Sequence[Case]) -> None:
        """Measures cases of a commit, and stores each benchmark as soon as it has finished."""
        env, conf = self.environment, self.conf
        date = env.project.history.repository.headers([commit])[commit].date
        params = {**self.machine, "python": env.python, **env.requirements}
        names = "|".join(re.escape(str(case)) for case in cases)
        benchmarks = Benchmarks(conf, [entry.dump() for entry in self.suite], f"^(?:{names})$")
        with log.set_level(self.level):
            env.install_project(conf, None, commit)
            results = RecordedResults(
                params, env.requirements, commit, date * 1000, env.python, env.name, env.env_vars
            )
            results.load_data(conf.results_dir)
            try:
                spawner.run_benchmarks(benchmarks, env, results, launch_method=conf.launch_method)
            except util.UserError as error:
                # asv's runner makes one of these out of Ctrl-C.
                raise error.__context__ or error from None
