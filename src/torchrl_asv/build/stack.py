"""The stack: one virtualenv with the locked Python, torch and simulators, under every build."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path

import torchrl_asv_runtime
from torchrl_asv.errors import UserError
from torchrl_asv.processes.host import Host, JobError
from torchrl_asv.store.asv_files import Benchmark

DISCOVERY_TIMEOUT_SECONDS = 120

# These would put other code on the path, change how it is run, or share compiled code.
_NOT_INHERITED = (
    *("PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX"),
    *("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"),
)


@dataclass(frozen=True)
class Stack:
    prefix: Path
    suite: Path
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    # By name: the version of each simulator that only the workloads which need it can import.
    added: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    @cached_property
    def packages(self) -> dict[str, str]:
        return installed(self.prefix)

    @property
    def added_folders(self) -> dict[str, Path]:
        return {n: self.prefix / "simulators" / f"{n}-{v}" for n, v in self.added.items()}

    @property
    def runtime_variables(self) -> dict[str, str]:
        """What tells a suite where the runtime and the added simulators are."""
        return {
            "TORCHRL_ASV_RUNTIME": str(Path(torchrl_asv_runtime.__file__).parents[1]),
            "TORCHRL_ASV_SIMULATORS": json.dumps(self.added_folders, default=str),
        }

    def job(self, name: str) -> str:
        """Returns the target of one of the runtime's jobs, by way of the suite."""
        return f"{self.suite.name}.support.jobs:{name}"

    def host(self, build: Path | None = None, warm: bool = True, hash_seed: int = 0) -> Host:
        """Starts an interpreter that sees one build. A warm one imports it before any job."""
        env = self._host_environment(build, hash_seed)
        return Host(self.python, env, self.job("preload") if build and warm else "")

    def _host_environment(self, build: Path | None, hash_seed: int) -> dict[str, str]:
        path = os.pathsep.join(str(p) for p in (build, self.suite.parent) if p)
        return {**self.process_environment(), "PYTHONPATH": path, "PYTHONHASHSEED": str(hash_seed)}

    def process_environment(self) -> dict[str, str]:
        env = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
        path = os.pathsep.join([str(self.python.parent), *os.get_exec_path()])
        return {
            **env,
            **self.variables,
            **self.runtime_variables,
            "PATH": path,
            "PIP_USER": "false",
        }


def installed(prefix: Path) -> dict[str, str]:
    """Returns the version of each package under a prefix."""
    folders = [str(path) for path in prefix.glob("lib/python*/site-packages")]
    return dict(sorted((d.name, d.version) for d in distributions(path=folders)))


def discover(stack: Stack) -> list[Benchmark]:
    """Returns the entries of asv's benchmarks.json, from the suite as it is now."""
    try:
        with stack.host() as host:
            reply = host.run(stack.job("discover"), DISCOVERY_TIMEOUT_SECONDS)
    except JobError as error:
        raise UserError(
            f"The suite in {stack.suite} can't be imported ({error}). `asv check` shows where."
        ) from None
    return [Benchmark(**entry) for entry in reply["benchmarks"]]
