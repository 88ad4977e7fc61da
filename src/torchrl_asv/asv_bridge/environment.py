"""asv's environment: the pinned stack, pointed at one build at a time."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from asv import util
from asv.console import log
from asv.plugins.virtualenv import Virtualenv
from filelock import FileLock

from torchrl_asv.build import gpu, install
from torchrl_asv.build.builds import Build
from torchrl_asv.build.extension import ExtensionError
from torchrl_asv.build.lock import Lock
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import BuildError
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.stored import Attempt
from torchrl_asv.project import SUPPORTED_PYTHON, Project, template
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.finding import Absence
from torchrl_asv.store.levels import LevelKey
from torchrl_asv.store.runs import Reading, result_files
from torchrl_asv.suite import Case
from torchrl_asv.versions.sources import Source


def stack_id(pins: dict[str, str]) -> str:
    """Returns the name under which a stack's results and its lock are stored."""
    return hashlib.sha256(repr(sorted(pins.items())).encode()).hexdigest()[:8]


@dataclass
class Installation:
    """The commit that is being measured."""

    commit: str | None = None
    build: Build | None = None
    error: BuildError | None = None
    attempts: dict[Case, Attempt] = field(default_factory=dict)

    def attempt(self, case: Case) -> Attempt:
        absence = Absence.of_build("head", self.error) if self.error else None
        return self.attempts.setdefault(case, Attempt(absence))

    def fail(self, error: BuildError) -> None:
        self.build, self.error = None, error
        log.error(f"Build failed: {error}")


class Measuring:
    """What the runner, the results and the commands share of an environment."""

    # Those that have begun on a commit. asv hands none to its results or its log.
    by_name: ClassVar[dict[str, "Measuring"]] = {}
    latest: ClassVar["Measuring"]
    is_paired = False
    name: Any
    stack: Any

    def open(self, conf: Any) -> None:
        self._conf = conf
        self.installation = Installation()
        # The machine whose results are being made. None while nothing is, as in `asv profile`.
        self.machine: str | None = None
        # By asv's id: the cases that the command may run. And by commit, what they gave.
        self.cases: dict[str, Case] = {}
        self.readings: dict[str, dict[Case, Reading]] = {}
        # Those that asv is about to ask for, and what to call as each benchmark is stored.
        self.coming: list[Case] = []
        self.on_stored: Callable[[], object] = lambda: None

    @property
    def project(self) -> Project:
        project: Project = self._conf.torchrl_project
        return project

    @cached_property
    def hosts(self) -> Hosts:
        """The hosts of the whole command, so that one warm reference serves a whole range."""
        return Hosts(self.stack)

    def prepare_for(self, cases: Sequence[Case]) -> None:
        """Says what the command will run. Call before a build."""
        self.cases = {case.id: case for case in cases}

    def begin(self, installation: Installation) -> None:
        self.installation = installation
        Measuring.latest = Measuring.by_name[self.name] = self

    def check_build(self) -> None:
        """Makes sure that the installation can step an env, or else fails it."""


class TorchRLEnvironment(Measuring, Virtualenv):
    """The stack, as asv sees it. No commit is installed into it, so runs can share it."""

    tool_name = "torchrl"

    def __init__(
        self, conf: Any, python: str, requirements: dict[str, str], tagged_env_vars: Any
    ) -> None:
        self.open(conf)
        self._references: dict[str, Build] = {}
        # Virtualenv's own would give up where that Python is not installed yet.
        self._python, self._requirements = python, requirements
        super(Virtualenv, self).__init__(conf, python, requirements, tagged_env_vars)

    @classmethod
    def matches(cls, python: str) -> bool:
        return python == SUPPORTED_PYTHON

    @property
    def is_paired(self) -> bool:  # type: ignore[override]
        return bool(self.machine) and self.project.is_paired

    @property
    def stack_id(self) -> str:
        return stack_id(self._requirements)

    @property
    def name(self) -> str:
        """A short name. asv's would spell out every pin, in every log line and file name."""
        variables = (f"-{key}{value}" for key, value in sorted(self.env_vars.items()))
        name = f"py{self._python}-stack-{self.stack_id}{self._cuda_build()}" + "".join(variables)
        return str(util.sanitize_filename(name))

    @property
    def dir_name(self) -> str:
        return f"{super().dir_name}{gpu.backend().suffix}"

    def _cuda_build(self) -> str:
        """Returns what sets the results of a CUDA build of torch apart, such as -cu130."""
        files = Path(self._path).glob("lib/python*/site-packages/torch/version.py")
        texts = (file.read_text() for file in files)
        found = re.search(r"^cuda\b.*= '(\d+)\.(\d+)", "".join(texts), re.MULTILINE)
        return f"-cu{found[1]}{found[2]}" if found else ""

    @cached_property
    def stack(self) -> Stack:
        suite = Path(self._conf.benchmark_dir).resolve()
        variables = {**self._global_env_vars, **self.env_vars}
        return Stack(Path(self._path), suite, variables, self._conf.simulators)

    @cached_property
    def resolver(self) -> Resolver:
        return self.project.resolver(self.stack)

    def prepare_for(self, cases: Sequence[Case]) -> None:
        super().prepare_for(cases)
        self.resolver.prepare_for(cases)

    def reference(self, version: str) -> Build:
        if version not in self._references:
            self._references[version] = self.resolver.builds.make(self.resolver.reference(version))
        return self._references[version]

    @cached_property
    def levels_in_use(self) -> dict[LevelKey, float]:
        """The levels that this stack's stored times rest on."""
        files = (p for p in result_files(self.project.results) if p.stem.endswith(self.name))
        runs = filter(None, (sound_run(path, self.project.say) for path in files))
        return {key: time.level for run in runs for key, _, _, time in run.paired_times()}

    def level_key(self, case: Case) -> LevelKey:
        assert self.machine and case.reference
        return self.machine, self.name, str(case), case.version, case.reference

    @property
    def lock(self) -> Lock:
        name = Path("stacks", f"{self.stack_id}.txt")
        return Lock(self.project.root / name, template() / name)

    @property
    def installed_commit_hash(self) -> str | None:
        return self.installation.commit

    def create(self) -> None:
        Path(self._env_dir).mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._path}.lock"):
            if not self._is_setup:
                super().create()
                install.complete(self.stack, self.lock, self._install_timeout, self.project.say)

    def _setup(self) -> None:
        timeout, say = self._install_timeout, self.project.say
        install.install(self.stack, self._requirements, timeout, self.lock, say)

    def checkout_project(self, repo: Any, commit_hash: str) -> None:
        """Does nothing, because builds are exported straight from the repository."""

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        """Builds a commit. If that fails, each of its cases fails with the reason."""
        if commit_hash == self.installed_commit_hash:
            return
        self._set_commit_hash(commit_hash)
        self.begin(Installation(commit_hash))
        try:
            self.installation.build = self._likeliest_build(
                self.project.history.source(commit_hash)
            )
        except BuildError as error:
            self.installation.fail(error)

    def check_build(self) -> None:
        """Settles the build's tensordict, late so that its check and the cases share a host."""
        try:
            if build := self.installation.build:
                spec = self.resolver.resolve(build.spec.torchrl, host_for=self.hosts.get)
                if spec != build.spec:
                    self.installation.build = self.resolver.builds.make(spec)
        except BuildError as error:
            self.installation.fail(error)

    def _likeliest_build(self, torchrl: Source) -> Build:
        resolver = self.resolver
        try:
            return resolver.builds.make(resolver.likeliest(torchrl))
        except ExtensionError:
            # That is one tensordict's fault, and its neighbours may do.
            return resolver.builds.make(resolver.resolve(torchrl))

    def run(self, args: list[str], **kwargs: Any) -> Any:
        kwargs.pop("env", None)
        env = self.stack.environment()
        if self.installation.build:
            env["ASV_PYTHONPATH"] = str(self.installation.build.path)
        return super().run(args, env=env, **kwargs)
