"""The stack: one virtualenv with the locked Python, torch and simulators, under every build."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path

from pydantic import ValidationError

import torchrl_asv_runtime
from torchrl_asv.build.cache import Entry
from torchrl_asv.build.interpreter import Interpreter, describe
from torchrl_asv.errors import UserError
from torchrl_asv.processes.host import Host, JobError
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.records import Record, describe_invalid, validate

DISCOVERY_TIMEOUT_SECONDS = 120

# All that a measured process gets of the caller's variables. These say where things are, and any
# other might change the work. The matrix of asv.conf.json sets more, for a series of their own.
_MEASURING = (
    *("PATH", "HOME", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME"),
    *("CC", "CXX", "CPATH", "LIBRARY_PATH", "MAX_JOBS"),
)
# The last is for a suite's own tests. No library of the stack reads any of them.
_MEASURING_PREFIXES = ("TORCHRL_ASV_", "ASV_", "TEST_")
# pip needs its own and the proxy's too, but none that adds to its path or alters bytecode.
_NOT_FOR_PIP = ("PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX")


@dataclass(frozen=True)
class Stack:
    prefix: Path
    suite: Path
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    # By name: the version of each simulator that only the workloads which need it can import.
    added: Mapping[str, str] = field(default_factory=dict, hash=False)
    # Whether measured processes get all of the caller's variables, as the user's own code expects.
    inherits: bool = False
    # Folders of packages that this run needs and the stack lacks.
    lent: tuple[Entry, ...] = ()

    @property
    def key(self) -> str:
        """What tells its builds from those of other stacks."""
        return self.prefix.name

    @property
    def torch_key(self) -> str:
        """What tells its compiled extensions from those of other stacks."""
        return self.packages["torch"]

    @cached_property
    def interpreter(self) -> Interpreter:
        return describe(self.python)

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
        env = self.host_environment(build, hash_seed)
        return Host(self.python, env, self.job("preload") if build and warm else "")

    def host_environment(self, build: Path | None, hash_seed: int) -> dict[str, str]:
        theirs = os.environ.get("PYTHONPATH", "").split(os.pathsep) if self.inherits else []
        others = [*(Path(p).absolute() for p in theirs if p), *(entry.path for entry in self.lent)]
        path = os.pathsep.join(str(p) for p in (build, self.suite.parent, *others) if p)
        return {
            **self.measuring_environment(),
            "PYTHONPATH": path,
            "PYTHONHASHSEED": str(hash_seed),
        }

    def measuring_environment(self) -> dict[str, str]:
        """Returns the variables of a process that compiles or runs measured code."""
        if self.inherits:
            return self._environment(lambda name: name not in _NOT_FOR_PIP)
        return self._environment(lambda n: n in _MEASURING or n.startswith(_MEASURING_PREFIXES))

    def process_environment(self) -> dict[str, str]:
        """Returns the variables of a process that installs packages."""
        return self._environment(lambda name: name not in _NOT_FOR_PIP) | {"PIP_USER": "false"}

    def _environment(self, is_inherited: Callable[[str], bool]) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if is_inherited(name)}
        programs = (self.python.parent, *(entry.path / "bin" for entry in self.lent))
        path = os.pathsep.join([*map(str, programs), *os.get_exec_path()])
        return {**inherited, **self.variables, **self.runtime_variables, "PATH": path}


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
            f"The suite in {stack.suite} can't be imported: {str(error).rstrip('.')}. "
            "Mend that, and check it with `asv check`."
        ) from None
    return list(map(checked_benchmark, reply["benchmarks"]))


def checked_benchmark(entry: Record) -> Benchmark:
    try:
        return validate(Benchmark, entry, untrusted=False)
    except ValidationError as error:
        flaw = describe_invalid(error, entry["name"])
        raise UserError(f"{flaw}. Mend that attribute of its class.") from None
