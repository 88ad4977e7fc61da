"""What the commands share: their options, their console and the opening of a benchmark folder."""

import contextlib
import itertools
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build.stack import Stack, discover
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.project import Project
from torchrl_asv.report.terminal import plain
from torchrl_asv.report.wording import duration
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.records import Record

COULD_NOT_MEASURE = 2
# Without a terminal Rich would fold a table into 80 columns.
LOG_WIDTH = 140
# Between two lines of progress in a log.
LOG_SECONDS = 30

Bench = Annotated[
    list[str] | None,
    typer.Option(
        "--bench",
        "-b",
        metavar="REGEX",
        help="The benchmarks to run, or @all. Repeatable. The default is @core.",
    ),
]
OneOfEach = Annotated[
    bool, typer.Option("--one-of-each", help="One case of each kind of env and collector.")
]
JsonFile = Annotated[
    Path | None, typer.Option("--json", metavar="FILE", help="Write the results as JSON.")
]
HtmlFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a page with flame graphs.")
]
Threshold = Annotated[
    str | None, typer.Option(metavar="PERCENT", help="The change that matters: 5%.")
]
Budget = Annotated[
    str | None, typer.Option(metavar="TIME", help="Stop after this long: 5h. The next run resumes.")
]


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Goes on unheard, as after `| head`. Rich would exit 1, which reads as a regression."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


messages = _Console(stderr=True, soft_wrap=True)


def say(message: str) -> None:
    messages.print(plain(message))


def run(commands: Callable[[], object]) -> None:
    """Runs a command line. Any error exits 2, since Python's own 1 would read as a regression."""
    try:
        commands()
    except (UserError, BuildError, OSError) as error:
        remedy = ". Check the free space and permissions." if isinstance(error, OSError) else ""
        messages.print(plain(f"Error: {error}{remedy}", "red"))
        sys.exit(COULD_NOT_MEASURE)
    except Exception:
        messages.print_exception()
        sys.exit(COULD_NOT_MEASURE)


def output() -> Console:
    return _Console(width=None if sys.stdout.isatty() else LOG_WIDTH)


def write_json(path: Path, report: Record) -> None:
    path.write_text(json.dumps(report, indent=2) + "\n")


def patterns_of(bench: list[str] | None, one_of_each: str | None) -> list[str]:
    patterns = [*(bench or []), *filter(None, [one_of_each])]
    suite.check_patterns(patterns)
    return patterns


def open_project(pull: bool = True) -> tuple[Any, Project]:
    """Returns the configuration and the project of the benchmark folder that this runs in."""
    root = configuration.find_root(Path.cwd())
    conf = configuration.load_configuration(root)
    return conf, configuration.adopt(conf, pull, say, root)


def configured_folder(key: str) -> tuple[Path, Path]:
    """Returns the benchmark folder and a folder that its asv.conf.json names. No history opens."""
    root = configuration.find_root(Path.cwd())
    return root, root / getattr(configuration.load_configuration(root), key)


def list_suite(folder: Path, added: Mapping[str, str] | None = None) -> list[Benchmark]:
    """Lists the benchmarks with this interpreter. That imports no torch, and needs no stack."""
    return discover(Stack(Path(sys.prefix), folder, added=added or {}))


def suite_of(conf: Any) -> list[Benchmark]:
    """Lists the benchmarks, in the stack if a module imports a simulator at its top."""
    try:
        return list_suite(Path(conf.benchmark_dir), conf.simulators)
    except UserError:
        return discover(configuration.create_environment(conf).stack)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows progress: one bar on a terminal, and a few lines in a log."""
    columns = BarColumn(10), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    last = -math.inf

    def show(line: str) -> None:
        nonlocal last
        bar.update(task, description=plain(line).plain)
        if not messages.is_terminal and time.monotonic() - last > LOG_SECONDS:
            last = time.monotonic()
            say(line)

    with Progress(
        *columns, console=messages, transient=True, disable=not messages.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield show


@contextlib.contextmanager
def progress_bar(total: int) -> Iterator[Callable[[str], None]]:
    """Yields a function to call as each of `total` parts ends. A log gets a line for each tenth."""
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    start, done = time.monotonic(), itertools.count(1)
    is_shown = messages.is_terminal
    with Progress(
        *columns, console=messages, transient=True, disable=not is_shown, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)

        def advance(name: str) -> None:
            count = next(done)
            left = (time.monotonic() - start) * (total - count) / count
            text = f"{plain(name).plain}, about {duration(left)} left"
            bar.update(task, completed=count, description=text)
            if (
                not is_shown
                and count < total
                and (tenths := 10 * count // total) > 10 * (count - 1) // total
            ):
                say(f"[{'#' * tenths:<10}] {text}")

        yield advance
