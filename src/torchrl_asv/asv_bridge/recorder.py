"""Measures chosen cases of one commit with asv's own runner, into ordinary asv results."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from asv import runner, util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.machine import Machine

from torchrl_asv.asv_bridge import plugin
from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.results import RecordedResults
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.suite import Case


def save_suite(conf: Any, suite: list[Benchmark]) -> None:
    """Write benchmarks.json."""
    plugin.setup()
    Benchmarks(conf, suite).save()


class Recorder:
    def __init__(
        self,
        conf: Any,
        environment: TorchRLEnvironment,
        machine: dict[str, str],
        suite: list[Benchmark],
    ) -> None:
        self._conf = conf
        self._environment = environment
        self._machine = machine
        self._suite = suite
        plugin.setup()
        RecordedResults.environments[environment.name] = environment
        description = Machine()
        vars(description).update(machine)
        description.save(conf.results_dir)
        save_suite(conf, suite)

    def measure(self, commit: str, date: int, cases: Sequence[Case]) -> None:
        """Measures cases of a commit, and stores each benchmark as soon as it has finished."""
        env, conf = self._environment, self._conf
        names = "|".join(re.escape(str(case)) for case in cases)
        params = {**self._machine, "python": env.python, **env.requirements}
        results = RecordedResults(
            params, env.requirements, commit, date * 1000, env.python, env.name, env.env_vars
        )
        results.load_data(conf.results_dir)
        with log.set_level(logging.CRITICAL):
            env.install_project(conf, None, commit)
            benchmarks = Benchmarks(conf, self._suite, f"^(?:{names})$")
            try:
                runner.run_benchmarks(benchmarks, env, results, launch_method=conf.launch_method)
            except util.UserError as error:
                # asv's runner makes one of these out of Ctrl-C.
                raise error.__context__ or error from None
