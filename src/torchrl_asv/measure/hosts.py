"""Keeps the hosts of the last few builds warm, so that a fresh pair costs two forks."""

import contextlib
import json
import threading
import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import Stack
from torchrl_asv.measure.lanes import Lanes
from torchrl_asv.measure.reports import Imports
from torchrl_asv.processes.forked_host import ForkedHost
from torchrl_asv.processes.host import START_TIMEOUT_SECONDS, Host, JobError

# Two sides under two seeds, or with a reference.
HOSTS_KEPT = 4


@dataclass(eq=False)
class Hosts:
    stack: Stack
    # False gives every case and worker a new interpreter.
    warm: bool = True
    # Least recently used first. Each holds its build, which the cache then keeps.
    _open: dict[object, tuple[Host, Callable[[], object], Build | None]] = field(
        default_factory=dict
    )
    # Those that have collected TorchRL's tests. Each ends with the host that it is a fork of.
    _with_tests: dict[tuple[Host, str], Host] = field(default_factory=dict)
    lanes: Lanes = field(default_factory=Lanes)
    # By side: how often a user's script has been started.
    runs: Counter[str] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, build: Build | None, hash_seed: int = 0, preload: str | None = None) -> Host:
        """Returns a build's host: a new one if it has died, so that a death costs only one case."""
        with self._lock:
            host = self._get(build, hash_seed)
            if preload and (host, preload) not in self._with_tests:
                paths, args = json.loads(preload)
                target = self.stack.job("collect_tests")
                self._with_tests[host, preload] = ForkedHost(
                    host, list(map(Path, paths)), target, **args
                )
            return self._with_tests[host, preload] if preload else host

    def imports(self, build: Build) -> Imports:
        """Returns what a build's host spent on its imports, or raises JobError."""
        return Imports(**self.get(build).run(self.stack.job("imports"), START_TIMEOUT_SECONDS))

    def _get(self, build: Build | None, hash_seed: int) -> Host:
        path = build.path if build else None
        key = path, hash_seed, self.warm
        if key in self._open:
            host, close, _ = self._open[key]
            if not (host.is_usable or host.cannot_import):
                del self._open[key]
                close()
        if key not in self._open:
            self.close(keep=HOSTS_KEPT - 1)
            host = self.stack.host(path, self.warm, hash_seed)
            self._open[key] = host, weakref.finalize(self, host.close), build
        host, _, _ = self._open[key] = self._open.pop(key)
        return host

    def wait_for_imports(self, *builds: Build) -> None:
        """Imports builds at once. One that fails says so to each case that asks for it."""
        for host in [self.get(build) for build in builds]:
            with contextlib.suppress(JobError):
                host.wait_until_ready()

    def close(self, keep: int = 0) -> None:
        while len(self._open) > keep:
            _, close, _ = self._open.pop(next(iter(self._open)))
            close()
