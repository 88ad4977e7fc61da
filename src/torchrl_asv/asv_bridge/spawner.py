"""Runs asv's cases under a host, so that no worker outlives its case."""

from collections import Counter
from pathlib import Path
from typing import Any

from asv import runner, util
from asv.console import log

from torchrl_asv.asv_bridge.environment import Installation, TorchRLEnvironment
from torchrl_asv.build.builds import Build
from torchrl_asv.errors import BuildError
from torchrl_asv.processes.host import Host, JobError, JobTimeoutError


class HostSpawner(runner.Spawner):
    def __init__(self, env: TorchRLEnvironment, benchmark_dir: str, warm: bool) -> None:
        super().__init__(env, benchmark_dir)
        assert env.installation is not None
        self._installation: Installation = env.installation
        self._warm = warm
        self._host: Host | None = None
        self._hosted: Path | None = None

    def preimport(self) -> tuple[bool, str]:
        """Settles the build's tensordict, here because its check and the cases share an import."""
        installation = self._installation
        if installation.build:
            try:
                resolver = self.env.resolver
                spec = resolver.resolve(installation.build.spec.torchrl, host_for=self._host_for)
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
        installation = self._installation
        assert installation.build is not None
        installation.skipped.pop(name, None)
        installation.failed.pop(name, None)
        args = {"case_id": name, "settings": params_str, "profile": profile_path, "cwd": cwd}
        try:
            with self._host_for(installation.build).start(self.env.stack.job("run"), **args) as job:
                reply = job.receive(timeout)
        except JobError as error:
            installation.failed[name] = str(error)
            return error.output, util.TIMEOUT_RETCODE if isinstance(error, JobTimeoutError) else 1
        Path(result_file_name).write_text(reply["result"])
        if reply["skipped"]:
            installation.skipped[name] = reply["skipped"]
        return job.output, 0

    def close(self) -> None:
        if self._host:
            self._host.close()

    def _host_for(self, build: Build) -> Host:
        if not (self._host and self._host.is_usable and self._hosted == build.path):
            self.close()
            self._host = build.spec.stack.host(build.path, self._warm)
            self._hosted = build.path
        return self._host


def install() -> None:
    stock_get_spawner, stock_log_result = runner.get_spawner, runner.log_benchmark_result
    current: Installation | None = None

    def get_spawner(env: Any, benchmark_dir: str, launch_method: str | None) -> Any:
        nonlocal current
        current = getattr(env, "installation", None)
        if current is None:
            return stock_get_spawner(env, benchmark_dir, "spawn")
        return HostSpawner(env, benchmark_dir, warm=launch_method != "spawn")

    def log_benchmark_result(results: Any, benchmark: Any, show_stderr: bool = False) -> None:
        stock_log_result(results, benchmark, show_stderr)
        if current:
            _log_reasons("skipped", current.skipped, benchmark["name"])
            _log_reasons("failed", current.failed, benchmark["name"])

    runner.get_spawner, runner.log_benchmark_result = get_spawner, log_benchmark_result


def _log_reasons(outcome: str, reasons: dict[str, str], name: str) -> None:
    own = (reason for case_id, reason in reasons.items() if case_id.partition("-")[0] == name)
    for reason, count in Counter(own).items():
        log.info(f"{count} {outcome}: {reason}", color="default")
