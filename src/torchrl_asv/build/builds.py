"""From a build spec to its build: one folder that holds a torchrl and a tensordict."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from torchrl_asv.build import bytecode
from torchrl_asv.build.cache import Cache, Entry, digest
from torchrl_asv.build.extension import add_extension, add_tensordict_extension, toolchain
from torchrl_asv.build.stack import Stack
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.processes.host import Host
from torchrl_asv.versions.sources import Source, WheelSource

# Raise this when a build's contents change, so that cached ones are made again.
LAYOUT = 2
CHECK_TIMEOUT_SECONDS = 120
BYTECODE_DONORS = 4
_PREFIX = f"build-{LAYOUT}_"


@dataclass(frozen=True)
class BuildSpec:
    """All that decides what a build is."""

    stack: Stack
    torchrl: Source
    # None for a torchrl that has its tensordict inside it.
    tensordict: Source | None
    # Whether it has TorchRL's C++ extension, which takes minutes to compile.
    extension: bool

    @property
    def sources(self) -> list[Source]:
        return [self.torchrl, *filter(None, [self.tensordict])]

    @property
    def tensordict_version(self) -> str | None:
        return self.tensordict.full_version if self.tensordict else None


@dataclass(frozen=True)
class Build:
    spec: BuildSpec
    _entry: Entry

    @property
    def path(self) -> Path:
        return self._entry.path


# Lends a host for the check, which saves an import where the caller needs one anyway.
HostFor = Callable[[Build], Host]


@dataclass
class Builds:
    """Makes the build of a spec, or finds it in the cache. It chooses nothing."""

    wheels: Wheels
    cache: Cache
    say: Callable[[str], None]

    def make(self, spec: BuildSpec) -> Build:
        sources = [(source.content, source.version) for source in spec.sources]
        tools = spec.stack.key, spec.stack.packages["torch"], toolchain(spec.stack)
        name = _PREFIX + digest((sources, tools, spec.extension))
        return Build(spec, self.cache.get(name, partial(self._fill, spec)))

    def check(self, build: Build, host_for: HostFor | None = None) -> None:
        """Raises JobError unless the build imports and steps an env. A pass is remembered."""
        stack, passed = build.spec.stack, build.path / ".checked"
        if not passed.exists():
            lent = host_for and contextlib.nullcontext(host_for(build))
            with lent or stack.host(build.path) as host:
                host.run(stack.job("check"), CHECK_TIMEOUT_SECONDS)
            passed.touch()

    def _fill(self, spec: BuildSpec, build: Path) -> None:
        match = f" with tensordict {spec.tensordict_version}" if spec.tensordict else ""
        self.say(f"Building {spec.torchrl.label}{match}")
        python = spec.stack.interpreter
        for source in spec.sources:
            self.wheels.export(source, build, python.version)
        add_extension(build / "torchrl", spec.stack, self.cache, self.say, spec.extension)
        if spec.tensordict and not isinstance(spec.tensordict, WheelSource):
            add_tensordict_extension(build / "tensordict", spec.stack, self.cache, self.say)
        donors = self.cache.recent(_PREFIX)[:BYTECODE_DONORS]
        if python.cache_tag == sys.implementation.cache_tag:
            bytecode.compile_build(build, donors)
        else:
            with spec.stack.host() as host:
                script = spec.stack.python, "-P", bytecode.__file__
                host.execute([*script, build, *donors], CHECK_TIMEOUT_SECONDS)
