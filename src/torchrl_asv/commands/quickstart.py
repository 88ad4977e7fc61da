"""`torchrl-asv quickstart`: from nothing to a site with measured releases."""

import contextlib
import logging
import os
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from packaging.version import Version
from rich.table import Column, Table

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.configuration import CONFIGURATION
from torchrl_asv.asv_bridge.machine import load_machine
from torchrl_asv.asv_bridge.publish import publish
from torchrl_asv.asv_bridge.recorder import Recorder
from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project, setting, template
from torchrl_asv.report.wording import plural
from torchrl_asv.store.runs import Reading
from torchrl_asv.store.shipped import Shipped
from torchrl_asv.suite import ONE_OF_EACH_WITH_SERIES, Case, all_cases, select

RELEASES = 4
PORT = 8080
LOG = Path(".asv", "quickstart.log")
# The first release on which every kind of env and collector runs.
FIRST_RELEASE = Version("0.2.0")


def quickstart(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Laid out first if it is new.")
    ] = None,
) -> None:
    """Measure a few releases and build the site. The last line is the path of its index.html."""
    if folder:
        lay_out(root := folder.expanduser().resolve())
    else:
        root = configuration.find_root(Path.cwd())
    os.environ["TORCHRL_SOURCE"] = setting("TORCHRL_SOURCE") or "pypi"
    conf = configuration.load_configuration(root)
    project = configuration.adopt(conf, True, say, root)
    _measure_and_publish(conf, project)
    asv, source = shlex.quote(str(Path(sys.executable).with_name("asv"))), str(project.source)
    preview = f"TORCHRL_SOURCE={shlex.quote(source)} {asv} preview --port {PORT}"
    say(f"To see the site at http://127.0.0.1:{PORT}/, run this in {root}:\n  {preview}")
    print(project.html / "index.html")


def lay_out(folder: Path) -> None:
    """Copy the configuration and the suite into a new folder. One that has them is left alone."""
    if (folder / CONFIGURATION).exists():
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(
            f"{folder} is in use and has no {CONFIGURATION}. Name a new or empty folder."
        )
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("benchmarks", "stacks"):
        shutil.copytree(template() / name, folder / name, ignore=ignore)
    shutil.copyfile(template() / CONFIGURATION, folder / CONFIGURATION)


def spread(tags: list[str]) -> list[str]:
    """Returns the oldest tag, the newest, and some evenly between."""
    positions = (round(i * (len(tags) - 1) / (RELEASES - 1)) for i in range(RELEASES))
    return [tags[position] for position in dict.fromkeys(positions)]


def _measure_and_publish(conf: Any, project: Project) -> None:
    repository = project.history.repository
    if not (tags := repository.release_tags):
        raise UserError(f"{project.source} has no release tags. Use TORCHRL_SOURCE=pypi.")
    releases = spread([tag for tag in tags if Version(tag) >= FIRST_RELEASE] or tags)
    environment, suite = configuration.create_environment(conf), common.suite_of(conf)
    environment.prepare_for(
        cases := select(all_cases(suite), [ONE_OF_EACH_WITH_SERIES], "benchmark")
    )
    (log := project.root / LOG).parent.mkdir(exist_ok=True)
    say(f"Measuring one case of each kind on {', '.join(releases)}. The log is {log}")
    recorder = Recorder(conf, environment, vars(load_machine()), suite, logging.INFO)
    with log.open("w") as file, contextlib.redirect_stdout(file):
        configuration.enable_log()
        with common.progress_bar(len(releases) * len({case.name for case in cases})) as advance:
            for tag in releases:
                environment.on_stored = partial(advance, tag)
                recorder.measure(repository.tags[tag], cases)
        publish(conf)
    say(f"Measured on CartPole, on {environment.machine}:")
    _print_times({tag: environment.readings[repository.tags[tag]] for tag in releases}, cases)
    if project.shows_shipped:
        shipped = Shipped(repository.tags)
        say(
            f"The site also shows the shipped results of {plural(len(shipped.wheels), 'version')}, "
            f"and the calls of {len(shipped.commits):,} of upstream's commits."
        )


def _print_times(readings: dict[str, dict[Case, Reading]], cases: list[Case]) -> None:
    table = Table("µs per frame", *(Column(tag, justify="right") for tag in readings), box=None)
    for case in (c for c in cases if c.unit == "seconds" and c.uses_torchrl and not c.series):
        table.add_row(case.name.rpartition(".")[0], *(_cell(r[case]) for r in readings.values()))
    common.messages.print(table)


def _cell(reading: Reading) -> str:
    absence = "skipped" if reading.skipped else "failed"
    return f"{reading.value * 1e6:,.0f}" if reading.value else absence
