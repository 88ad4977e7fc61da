"""What `compare` and `blame` measure: the suite or the user's code, on our stack or theirs."""

import re
import sys
from collections.abc import Mapping, Sequence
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
from torchrl_asv.own import protection
from torchrl_asv.own.cases import Own
from torchrl_asv.own.reading import Program, left_out_of, read_script, read_tests
from torchrl_asv.project import Project, setting, template
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.suite import ONE_OF_EACH_KIND
from torchrl_asv_runtime.own_code import OwnCode

ScriptFile = Annotated[
    list[Path] | None,
    typer.Option(
        "--script",
        metavar="FILE",
        help="Time your own file or notebook. Its arguments go after --.",
    ),
]
Tests = Annotated[
    str | None, typer.Option("--pytest", metavar="PATH", help="Time pytest-benchmark tests.")
]
Python = Annotated[
    str | None, typer.Option(metavar="PATH", help="Run on your own interpreter and its packages.")
]
Timeout = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The limit for one set-up, call or run. The default is 5m."),
]
Passed = Annotated[list[str] | None, typer.Option("--argument", hidden=True)]
INSTALLED = "installed"
_PUBLISHED = re.compile(
    r"(v|torchrl *== *)?\d+(\.\d+){1,2}([a-z]+\d+)?|nightly(-[\d.]+)?|latest|installed"
)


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
    own: Own | None
    python: Path | None
    timeout: float
    # The names that were typed, with `installed` spelled out, and the tensordict of each.
    names: list[str]
    tensordicts: list[str | None]
    programs: list[Program]

    @classmethod
    def open(
        cls,
        names: Sequence[str],
        scripts: Sequence[Path],
        tests: str | None,
        arguments: list[str] | None,
        python: str | None,
        timeout: str | None,
    ) -> Self:
        """Checks the user's files and interpreter, and only then opens the history."""
        if scripts and tests:
            raise UserError("--script and --pytest both say what to time. Give one of them.")
        limit = None if timeout is None else options.parse_budget(timeout, "timeout")
        if python is None and INSTALLED in names:
            python = own_stack.active_environment() or sys.executable
        interpreter = None if python is None else own_stack.find_interpreter(python)
        is_newer = bool(interpreter and describe(interpreter).version > sys.version_info[:2])
        read = [read_script(script, arguments or [], is_newer) for script in scripts]
        if tests is not None:
            read = [read_tests(tests, arguments or [], is_newer)]
        own = _protected(read) if read else None
        sides = [
            own_stack.installed_names(interpreter)
            if interpreter and name == INSTALLED
            else (name, None)
            for name in names
        ]
        conf, project = _open_anywhere(names)
        return cls(
            *(conf, project, own, interpreter, limit or conf.default_benchmark_timeout),
            names=[side[0] for side in sides],
            tensordicts=[side[1] for side in sides],
            programs=[program for _, program in read],
        )

    @property
    def is_pinned(self) -> bool:
        """Whether it is the suite on the pinned stack, whose findings alone are stored."""
        return not (self.own or self.python)

    @cached_property
    def resolver(self) -> Resolver:
        """Installs what is missing, on first use."""
        resolver = self.project.resolver(self._stack())
        # A user's code gets the C++ extension only once it has missed it.
        resolver.extension = not self.own
        return resolver

    @cached_property
    def hosts(self) -> Hosts:
        return Hosts(self.resolver.stack)

    def with_pytest(self, stack: Stack) -> Stack:
        return self._with_packages(stack, own_stack.PYTEST)

    def _stack(self) -> Stack:
        conf = self.conf
        stack: Stack
        if self.python:
            stack = own_stack.own_stack(self.python, Path(conf.benchmark_dir))
            pins = own_stack.needed(configuration.find_environment(conf).lock.read())
            stack = self._with_packages(stack, pins)
        else:
            stack = replace(configuration.create_environment(conf).stack, inherits=bool(self.own))
        if not self.own:
            return stack
        missing = own_stack.missing(stack, {n for own in self.programs for n in own.third_party})
        if missing and not self.python:
            missing -= self._use_the_active_environment(stack, missing)
            if self.python:
                return self._stack()
        if names := ", ".join(sorted(n for own in self.programs for n in own.required & missing)):
            remedy = "Activate a virtual environment that has that, or give it to --python."
            raise UserError(
                f"{Path(self.own.code.path).name} imports {names}, which "
                f"{self.python or 'the pinned stack'} lacks. "
                + ("Install that there." if self.python else remedy)
            )
        return self.with_pytest(stack) if self.own.code.kind == "pytest" else stack

    def _use_the_active_environment(self, stack: Stack, missing: set[str]) -> set[str]:
        """Returns the missing packages that it gives. If it has torch, it is used whole."""
        assert self.own
        python = Path(active := own_stack.active_environment() or "", "bin", "python")
        found = own_stack.locate(python, [*missing, "torch"]) if active and python.exists() else {}
        if not (given := missing & found.keys()):
            return given
        lacks = f"The pinned stack lacks {', '.join(sorted(given))}"
        if "torch" in found:
            common.say(f"{lacks}, so it runs on {active}, as with --python.")
            self.python = own_stack.find_interpreter(str(python))
            return given
        if (theirs := describe(python)).version != stack.interpreter.version:
            return set()
        common.say(f"{lacks}. That comes from {active}.")
        path, own = [folder for folder in theirs.path if "site-packages" in folder], self.own
        head = own.head and replace(own.head, packages=path)
        self.own = replace(own, code=replace(own.code, packages=path), head=head)
        return given

    def _with_packages(self, stack: Stack, pins: Mapping[str, str]) -> Stack:
        cache, timeout = self.project.cache, self.conf.install_timeout
        return own_stack.with_packages(stack, pins, cache, timeout, common.say)


def _protected(read: list[tuple[OwnCode, Program]]) -> Own:
    """Returns the user's code with its folders protected, and says how far that goes."""
    kinds = {code.kind for code, _ in read}
    if len(read) > 2 or (len(read) == 2 and (len(kinds) > 1 or "classes" in kinds)):
        raise UserError(
            "Give --script once, or twice for a base and a head. Those must both be ordinary "
            "scripts, or both have `setup` and `run`."
        )
    codes, notices, runs_alone = [], [], False
    for code, program in read:
        codes.append(code := protection.protect(code))
        outside = protection.named_outside(code, program.trees.values())
        runs_alone |= bool(outside)
        notices.append(protection.notice(code, outside, program.packages))
        if lines := left_out_of(code.path):
            notices.append(f"Left out, since it is not Python: {'; '.join(lines)[:200]}")
    for notice in dict.fromkeys(notices):
        common.say(notice)
    return Own(codes[0], codes[1] if codes[1:] else None, runs_alone)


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
