"""The stack: the Python, torch and simulators under every build, locked or the user's own."""

import json
import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import psutil
from pydantic import ValidationError

import torchrl_asv_runtime
from torchrl_asv.build.cache import Entry, digest
from torchrl_asv.build.interpreter import Interpreter, describe, installed
from torchrl_asv.errors import UserError
from torchrl_asv.processes.forked_host import ForkedHost
from torchrl_asv.processes.host import Host, JobError
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.records import Record, describe_invalid, validate

DISCOVERY_TIMEOUT_SECONDS = 120
# An idle interpreter holds about a sixth of this.
MACHINE_BYTES_AN_INTERPRETER = 1.5e9

# All that a measured process gets of the caller's variables. These say where things are, and any
# other might change the work. The matrix of asv.conf.json sets more, for a series of their own.
_MEASURING = (
    *("PATH", "HOME", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME"),
    *("CC", "CXX", "CPATH", "LIBRARY_PATH", "MAX_JOBS"),
)
# The last is for a suite's own tests. No library of the stack reads any of them.
_MEASURING_PREFIXES = ("TORCHRL_ASV_", "ASV_", "TEST_")
# pip and the user's code get the others too, but none that adds to the path or alters bytecode.
_NEVER_INHERITED = ("PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX")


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
    # The user's own interpreter, in place of the pinned virtualenv.
    own_python: Path | None = None

    @property
    def key(self) -> str:
        """What tells its builds from those of other stacks."""
        # Whether a build passes its check depends on every one of the user's packages.
        return digest((self.own_python, self.packages)) if self.own_python else self.prefix.name

    @cached_property
    def interpreter(self) -> Interpreter:
        return describe(self.python)

    @property
    def python(self) -> Path:
        return self.own_python or self.prefix / "bin" / "python"

    @cached_property
    def packages(self) -> dict[str, str]:
        return installed(self.interpreter.path)

    @property
    def added_folders(self) -> dict[str, Path]:
        return {n: self.prefix / "simulators" / f"{n}-{v}" for n, v in self.added.items()}

    def job(self, name: str) -> str:
        """Returns the target of one of the runtime's jobs, by way of the suite."""
        return f"{self.suite.name}.support.jobs:{name}"

    def host(self, build: Path | None = None, warm: bool = True, hash_seed: int = 0) -> Host:
        """Starts an interpreter that sees one build. A warm one imports it before any job."""
        preload = self.job("preload") if build and warm else ""
        kept = psutil.virtual_memory().total / MACHINE_BYTES_AN_INTERPRETER
        if build and warm and hash_seed < kept:
            if hash_seed not in self._parents:
                env = self.host_environment(None, hash_seed)
                self._parents[hash_seed] = Host(self.python, env, self.job("preload_stack"))
            try:
                return ForkedHost(self._parents[hash_seed], [build], preload)
            except JobError:
                # It has died. A host of the usual kind does the work, or says what is wrong.
                self._parents.pop(hash_seed).close()
        return Host(self.python, self.host_environment(build, hash_seed), preload)

    def host_environment(self, build: Path | None, hash_seed: int) -> dict[str, str]:
        theirs = os.environ.get("PYTHONPATH", "").split(os.pathsep) if self.inherits else []
        others = [*(Path(p).absolute() for p in theirs if p), *(entry.path for entry in self.lent)]
        path = os.pathsep.join(str(p) for p in (build, self.suite.parent, *others) if p)
        return self.environment() | {"PYTHONPATH": path, "PYTHONHASHSEED": str(hash_seed)}

    def environment(self, is_for_pip: bool = False) -> dict[str, str]:
        """Returns the variables of a process that compiles, runs measured code or installs."""
        if self.inherits or is_for_pip:
            names = [name for name in os.environ if name not in _NEVER_INHERITED]
        else:
            names = [n for n in os.environ if n in _MEASURING or n.startswith(_MEASURING_PREFIXES)]
        programs = (self.python.parent, *(entry.path / "bin" for entry in self.lent))
        return {
            **{name: os.environ[name] for name in names},
            **self.variables,
            "PATH": os.pathsep.join([*map(str, programs), *os.get_exec_path()]),
            # These tell a suite where the runtime and the added simulators are.
            "TORCHRL_ASV_RUNTIME": str(Path(torchrl_asv_runtime.__file__).parents[1]),
            "TORCHRL_ASV_SIMULATORS": json.dumps(self.added_folders, default=str),
        }

    @cached_property
    def _parents(self) -> dict[int, Host]:
        """One interpreter for each hash seed, with all imported but tensordict and TorchRL.

        The pairs of a comparison differ in their seed, so they still share no interpreter.
        """
        parents: dict[int, Host] = {}
        weakref.finalize(self, _close, parents)
        return parents


def _close(hosts: dict[int, Host]) -> None:
    for host in hosts.values():
        host.close()


def discover(stack: Stack) -> list[Benchmark]:
    """Returns the entries of asv's benchmarks.json, from the suite as it is now."""
    try:
        with stack.host() as host:
            reply = host.run(stack.job("discover"), DISCOVERY_TIMEOUT_SECONDS)
    except JobError as error:
        raise UserError(
            f"The suite in {stack.suite} can't be imported: {str(error).rstrip('.')}. "
            "Fix that, and check it with `asv check`."
        ) from None
    return list(map(checked_benchmark, reply["benchmarks"]))


def checked_benchmark(entry: Record) -> Benchmark:
    try:
        return validate(Benchmark, entry, untrusted=False)
    except ValidationError as error:
        flaw = describe_invalid(error, entry["name"])
        raise UserError(f"{flaw}. Fix that attribute of its class.") from None
