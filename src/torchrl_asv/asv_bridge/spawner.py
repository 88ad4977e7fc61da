"""Runs asv's cases under hosts. They are measured ahead of asv's turn for each, on every core."""

import json
from collections import defaultdict
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from asv import runner, util

from torchrl_asv.asv_bridge.environment import Measuring, TorchRLEnvironment
from torchrl_asv.errors import BuildError
from torchrl_asv.measure.reference import LEVEL_PAIRS
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.measure.stored import Attempt, Work
from torchrl_asv.store.finding import Absence
from torchrl_asv.store.levels import Levels
from torchrl_asv.suite import Case


def run_benchmarks(benchmarks: Any, env: Measuring, *args: Any, **options: Any) -> Any:
    """Runs asv's loop over benchmarks, having told the environment which cases will come."""
    selection = benchmarks.benchmark_selection
    own = (c for c in env.cases.values() if c.name in benchmarks and c.is_workload)
    env.coming = sorted(
        (c for c in own if c.index in (selection[c.name] or [0])), key=lambda c: c.name
    )
    return runner.run_benchmarks(benchmarks, env, *args, **options)


def get_spawner(env: Measuring, benchmark_dir: str, launch_method: str | None) -> "HostSpawner":
    env.hosts.warm = launch_method != "spawn"
    return HostSpawner(env, benchmark_dir)


class HostSpawner(runner.Spawner):
    env: Measuring

    def preimport(self) -> tuple[bool, str]:
        self._ahead: dict[Case, Future[dict[Case, Attempt]]] = {}
        self._levels = Levels(self.env.project.results).all()
        self.env.check_build()
        return self.env.installation.error is None, ""

    def run(
        self,
        name: str,
        params_str: str,
        profile_path: str,
        result_file_name: str,
        timeout: float,
        cwd: str,
    ) -> tuple[str, int]:
        """Measures a case, and returns what it printed and its exit status."""
        case, settings = self.env.cases[name], json.loads(params_str)
        alone, attempt = Work(self.env.hosts, self.env.installation.build, timeout), Attempt()
        try:
            if case.is_workload:
                attempt = self._attempt(case, settings)
                if profile_path != "None" and not attempt.absence:
                    alone.ask(case, do="profile", path=profile_path)
            else:
                request = {"settings": params_str, "profile": profile_path, "cwd": cwd}
                attempt.result = json.loads(str(alone.ask(case, do="asv", **request)["result"]))
        except NotMeasuredError as error:
            attempt = Attempt(error.absences[-1])
        self.env.installation.attempts[case] = attempt
        Path(result_file_name).write_text(json.dumps(attempt.result))
        status = int(bool(attempt.absence and attempt.absence.kind == "failed"))
        is_timeout = attempt.absence and attempt.absence.trouble == "timeout"
        return attempt.output or alone.output, util.TIMEOUT_RETCODE if is_timeout else status

    def close(self) -> None:
        """Ends what still runs ahead. The hosts serve the next commit too."""
        self.env.hosts.lanes.cancel()

    def _attempt(self, case: Case, settings: dict[str, Any]) -> Attempt:
        if case not in self._ahead:
            by_work = defaultdict(list)
            for coming in dict.fromkeys([case, *self.env.coming]):
                by_work[coming.work[0], not coming.is_count, coming.params].append(coming)
            self.env.coming = []
            # A method's counts come together, since they can share the cores even with workers.
            ordered = (by_work[key] for key in sorted(by_work, key=lambda key: key[:2]))
            works = [(self._work(cases, settings), cases) for cases in ordered]
            for work, cases in works:
                is_whole = not (cases[0].shares_cores or cases[0].is_count)
                future = self.env.hosts.lanes.submit(partial(work.measure, cases), is_whole)
                self._ahead |= dict.fromkeys(cases, future)
        return self._ahead.pop(case).result()[case]

    def _work(self, cases: list[Case], settings: dict[str, Any]) -> Work:
        env, repeat = self.env, settings.get("repeat", 0)
        timeout: Any = settings.get("timeout", env._default_benchmark_timeout)  # type: ignore[attr-defined]
        # asv also takes (least, most, seconds).
        turns = int(repeat[0] if isinstance(repeat, list) else repeat)
        work = Work(
            env.hosts, env.installation.build, timeout, turns, int(settings.get("number", 0))
        )
        paired = [case for case in cases if case.reference]
        if paired and isinstance(env, TorchRLEnvironment) and env.is_paired:
            work.pairs = 1 if env.level_key(paired[0]) in self._levels else LEVEL_PAIRS
            try:
                work.reference = env.reference(str(paired[0].reference))
            except BuildError as error:
                work.reference = Absence.of_build("base", error)
        return work
