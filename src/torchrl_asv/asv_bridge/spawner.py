"""Runs asv's cases under hosts: a time in turns with the reference, and anything else alone."""

import contextlib
import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from asv import runner, util

from torchrl_asv.asv_bridge.environment import Installation, TorchRLEnvironment
from torchrl_asv.asv_bridge.result_lines import result_lines
from torchrl_asv.build.builds import Build
from torchrl_asv.errors import BuildError
from torchrl_asv.measure.pair import NotMeasuredError, Pair
from torchrl_asv.measure.reference import LEVEL_PAIRS, time_in_turns
from torchrl_asv.processes.host import JobError, JobTimeoutError
from torchrl_asv.store.levels import Levels
from torchrl_asv.suite import Case, cases_of

# A case's result as JSON, what it printed, and its exit status.
_Reply = tuple[str, str, int]


class HostSpawner(runner.Spawner):
    def __init__(self, env: TorchRLEnvironment, benchmark_dir: str, warm: bool) -> None:
        super().__init__(env, benchmark_dir)
        assert env.installation is not None
        self._installation: Installation = env.installation
        env.hosts.warm = warm
        self._levels = Levels(env.project.results).all()
        # Those of the benchmark that is running, by id. asv tells a spawner only that.
        self.cases: dict[str, Case] = {}
        # By id: the reply and the output of the cases that ran ahead of their turn.
        self._ahead: dict[str, tuple[Any, str]] = {}

    def preimport(self) -> tuple[bool, str]:
        """Settles the build's tensordict, here because its check and the cases share an import."""
        installation = self._installation
        if installation.build:
            try:
                resolver = self.env.resolver
                torchrl = installation.build.spec.torchrl
                spec = resolver.resolve(torchrl, host_for=self.env.hosts.get)
                if spec != installation.build.spec:
                    installation.build = resolver.builds.make(spec)
            except BuildError as error:
                installation.fail(error)
        return installation.build is not None, ""

    def run(
        self,
        name: str,
        params_str: str,
        profile_path: str,
        result_file_name: str,
        timeout: float,
        cwd: str,
    ) -> tuple[str, int]:
        build, case, settings = (
            self._installation.build,
            self.cases.get(name),
            json.loads(params_str),
        )
        assert build is not None
        self._installation.forget(name)
        reply = None
        if case and case.reference and self.env.machine and self.env.project.is_paired:
            reply = self._run_paired(build, case, settings, timeout)
        if reply is None or profile_path != "None":
            args = {"case_id": name, "settings": params_str, "profile": profile_path, "cwd": cwd}
            alone = self._run_alone(build, args, timeout)
            if name in self._installation.skipped or name in self._installation.failed:
                self._installation.unpaired.pop(name, None)
            reply = reply or alone
        Path(result_file_name).write_text(reply[0])
        return reply[1:]

    def close(self) -> None:
        """Does nothing, because the hosts serve the next commit too."""

    def _run_alone(self, build: Build, args: dict[str, str], timeout: float) -> _Reply:
        ahead = self._ahead.pop(args["case_id"], None)
        try:
            reply, output = ahead or self._ask(build, args, timeout)
        except JobError as error:
            self._installation.failed[args["case_id"]] = str(error)
            return (
                "",
                error.output,
                util.TIMEOUT_RETCODE if isinstance(error, JobTimeoutError) else 1,
            )
        if reply["skipped"]:
            self._installation.skipped[args["case_id"]] = reply["skipped"]
        return reply["result"], output, 0

    def _ask(self, build: Build, args: dict[str, str], timeout: float) -> tuple[Any, str]:
        """Runs a case. Beside a count of calls it counts the operators, as both are exact."""
        start = partial(self.env.hosts.get(build).start, self.env.stack.job("run"))
        other = re.sub(r"_calls\b", "_operators", args["case_id"])
        is_shared = other in self.env.operator_counts and other != args["case_id"]
        with contextlib.ExitStack() as jobs:
            job = jobs.enter_context(start(**args))
            if is_shared and args["profile"] == "None" and len(os.sched_getaffinity(0)) > 1:
                beside = jobs.enter_context(start(**args | {"case_id": other}, copies=2))
                # Whatever may be due to the company is tried again alone, in its turn.
                with contextlib.suppress(JobError):
                    reply = beside.receive(timeout)
                    if not _is_lack_of_memory(reply["skipped"] or ""):
                        self._ahead[other] = reply, beside.output
            return job.receive(timeout), job.output

    def _run_paired(
        self, build: Build, case: Case, settings: dict[str, Any], timeout: float
    ) -> _Reply | None:
        """Returns None if the case may run alone, though it can't beside the reference."""
        installation, made = self._installation, list[Pair]()

        def new_pair(number: int) -> Pair:
            base = self.env.reference(case.reference)
            made.append(Pair(self.env.stack, base, build, number, timeout, self.env.hosts))
            return made[-1]

        repeat = settings.get("repeat", 0)
        # asv also takes (least, most, seconds).
        turns = int(repeat[0] if isinstance(repeat, list) else repeat)
        least = 1 if self.env.level_key(case) in self._levels else LEVEL_PAIRS
        try:
            pairs = time_in_turns(new_pair, case, least, turns, int(settings.get("number", 0)))
        except BuildError as error:
            installation.unpaired[case.id] = str(error)
            return None
        except NotMeasuredError as error:
            absence, output = error.absences[-1], made[-1].output.get("head", "")
            # One copy may fit in memory where two don't.
            if absence.side == "base" or (
                absence.kind == "skipped" and _is_lack_of_memory(absence.reason)
            ):
                installation.unpaired[case.id] = (
                    f"{absence.kind} beside the reference: {absence.reason}"
                )
                return None
            getattr(installation, absence.kind)[case.id] = absence.reason
            if absence.kind == "skipped":
                return "NaN", output, 0
            return "", output, util.TIMEOUT_RETCODE if absence.reason.startswith("timed out") else 1
        installation.paired[case.id] = pairs
        # The results turn these raw samples into paired ones, once they know the level.
        samples = [turn for pair in pairs for turn in pair["head"]]
        return (
            json.dumps({"samples": samples, "number": made[-1].bursts}),
            made[-1].output["head"],
            0,
        )


def _is_lack_of_memory(skip_reason: str) -> bool:
    """Says whether `require_memory` gave this reason, so that the case may yet run alone."""
    return "of memory" in skip_reason


def install() -> None:
    stock_get_spawner, stock_run = runner.get_spawner, runner.run_benchmark
    selections: dict[str, list[int] | None] = {}
    current: Installation | None = None

    def get_spawner(env: Any, benchmark_dir: str, launch_method: str | None) -> Any:
        nonlocal current
        current = getattr(env, "installation", None)
        if current is None:
            return stock_get_spawner(env, benchmark_dir, "spawn")
        return HostSpawner(env, benchmark_dir, warm=launch_method != "spawn")

    def run_benchmark(benchmark: Any, spawner: Any, *args: Any, **kwargs: Any) -> Any:
        spawner.cases = {case.id: case for case in cases_of(benchmark)}
        selections[benchmark["name"]] = kwargs.get("selected_idx")
        return stock_run(benchmark, spawner, *args, **kwargs)

    def format_result(results: Any, benchmark: Any) -> tuple[str, str | None]:
        return result_lines(results, benchmark, selections.get(benchmark["name"]), current)

    runner.run_benchmark = run_benchmark
    runner.get_spawner, runner.format_benchmark_result = get_spawner, format_result
