"""The stack for a command that visits many builds: torch is imported once, and not for each."""

import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from torchrl_asv.build.stack import Stack
from torchrl_asv.processes.forked_host import ForkedHost
from torchrl_asv.processes.host import Host, JobError

# An idle interpreter holds about a sixth of this.
MACHINE_BYTES_AN_INTERPRETER = 1.5e9


@dataclass(frozen=True)
class ForkingStack(Stack):
    """Keeps one interpreter for each hash seed, with all imported but tensordict and TorchRL.

    The pairs of a comparison differ in their seed, so they still share no interpreter.
    """

    def host(self, build: Path | None = None, warm: bool = True, hash_seed: int = 0) -> Host:
        kept = psutil.virtual_memory().total / MACHINE_BYTES_AN_INTERPRETER
        if build is None or not warm or hash_seed >= kept:
            return super().host(build, warm, hash_seed)
        if hash_seed not in self._interpreters:
            env = self.host_environment(None, hash_seed)
            self._interpreters[hash_seed] = Host(self.python, env, self.job("preload_stack"))
        try:
            return ForkedHost(self._interpreters[hash_seed], build, self.job("preload"))
        except JobError:
            # It has died. A host of the usual kind does the work, or says what is wrong.
            self._interpreters.pop(hash_seed).close()
            return super().host(build, warm, hash_seed)

    @cached_property
    def _interpreters(self) -> dict[int, Host]:
        interpreters: dict[int, Host] = {}
        weakref.finalize(self, _close, interpreters)
        return interpreters


def _close(interpreters: dict[int, Host]) -> None:
    for host in interpreters.values():
        host.close()
