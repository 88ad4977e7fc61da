"""What `compare` and `blame` measure: the suite or the user's code, on our stack or theirs."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
import typer

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build import own_stack
from torchrl_asv.build.interpreter import describe
from torchrl_asv.build.stack import Stack
from torchrl_asv.commands import common, options
from torchrl_asv.errors import UserError
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.own.reading import read_script, read_tests
from torchrl_asv.project import Project, setting, template
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.suite import ONE_OF_EACH_KIND
from torchrl_asv_runtime.own_code import OwnCode

ScriptFile = Annotated[
    Path | None,
    typer.Option("--script", metavar="FILE", help="Time your own file. Its arguments go after --."),
]
Tests = Annotated[
    str | None, typer.Option("--pytest", metavar="PATH", help="Time pytest-benchmark tests.")
]
Python = Annotated[
    str | None, typer.Option(metavar="PATH", help="Run on your own interpreter and its packages.")
]
Timeout = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The limit for one set-up, burst or run. The default is 5m."),
]
Passed = Annotated[list[str] | None, typer.Option("--argument", hidden=True)]
_PUBLISHED = re.compile(r"v?\d+(\.\d+){1,2}([a-z]+\d+)?|nightly(-[\d.]+)?")


def patterns_of(bench: list[str] | None, one_of_each: bool, is_own: bool) -> list[str]:
    if not is_own:
        return common.patterns_of(bench, ONE_OF_EACH_KIND if one_of_each else None)
    if one_of_each:
        raise UserError("--one-of-each chooses among the suite's cases. Use -b for your own.")
    return bench or []


@dataclass
class Subject:
    conf: Any
    project: Project
    code: OwnCode | None
    python: Path | None
    timeout: float

    @classmethod
    def open(
        cls,
        names: Sequence[str],
        script: Path | None,
        tests: str | None,
        arguments: list[str] | None,
        python: str | None,
        timeout: str | None,
    ) -> Self:
        """Checks the user's files and interpreter, and only then opens the history."""
        if script and tests:
            raise UserError("--script and --pytest both say what to time. Give one of them.")
        limit = None if timeout is None else options.parse_budget(timeout, "timeout")
        interpreter = None if python is None else own_stack.find_interpreter(python)
        is_newer = bool(interpreter and describe(interpreter).version > sys.version_info[:2])
        code = None
        if script:
            code = read_script(script, arguments or [], is_newer)
        elif tests is not None:
            code = read_tests(tests, arguments or [], is_newer)
        conf, project = _open_anywhere(names)
        return cls(conf, project, code, interpreter, limit or conf.default_benchmark_timeout)

    @property
    def is_pinned(self) -> bool:
        """Whether it is the suite on the pinned stack, whose findings alone are stored."""
        return not (self.code or self.python)

    @cached_property
    def resolver(self) -> Resolver:
        """Installs what is missing, on first use."""
        return self.project.resolver(self._stack())

    @cached_property
    def hosts(self) -> Hosts:
        return Hosts(self.resolver.stack)

    def _stack(self) -> Stack:
        conf, pins = self.conf, {}
        stack: Stack
        if self.python:
            stack = own_stack.own_stack(self.python, Path(conf.benchmark_dir))
            pins = own_stack.needed(configuration.find_environment(conf).lock.read())
        else:
            stack = replace(configuration.create_environment(conf).stack, inherits=bool(self.code))
        if self.code and self.code.kind == "pytest":
            pins |= own_stack.PYTEST
        if not pins:
            return stack
        cache = self.project.cache
        return own_stack.with_packages(stack, pins, cache, conf.install_timeout, common.say)


def _open_anywhere(names: Sequence[str]) -> tuple[Any, Project]:
    """Opens the benchmark folder that this runs in, or else the package's, on the user's cache."""
    if configuration.is_in_a_benchmark_folder(Path.cwd()):
        return common.open_project()
    conf = configuration.load_configuration(template())
    conf.benchmark_dir = str(template() / conf.benchmark_dir)
    if not setting("TORCHRL_SOURCE") and all(_PUBLISHED.fullmatch(n.strip()) for n in names):
        # Releases need no clone of the whole history.
        conf.repo = "pypi"
    root = platformdirs.user_cache_path("torchrl-asv", ensure_exists=True)
    return conf, configuration.adopt(conf, True, common.say, root)
