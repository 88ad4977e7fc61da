"""`torchrl-asv quickstart`: from nothing to a site with measured releases."""

import contextlib
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from packaging.version import Version
from rich.table import Column, Table

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.configuration import CONFIGURATION, run_asv
from torchrl_asv.asv_bridge.machine import load_machine
from torchrl_asv.asv_bridge.result_lines import watching
from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project, setting, template
from torchrl_asv.report.wording import plural
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.runs import Reading, result_path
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
    project = configuration.adopt(configuration.load_configuration(root), True, say, root)
    # asv runs from the root, where a relative path would mean something else.
    os.environ["TORCHRL_SOURCE"] = project.source.location
    if project.tensordict_origin:
        os.environ["TENSORDICT_SOURCE"] = project.tensordict_origin.location
    page = measure_and_publish(project)
    asv, source = shlex.quote(str(Path(sys.executable).with_name("asv"))), str(project.source)
    preview = f"TORCHRL_SOURCE={shlex.quote(source)} {asv} preview --port {PORT}"
    say(f"To see the site at http://127.0.0.1:{PORT}/, run this in {root}:\n  {preview}")
    print(page)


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


def measure_and_publish(project: Project) -> Path:
    tags = project.history.repository.release_tags
    if not tags:
        raise UserError(f"{project.source} has no release tags. Use TORCHRL_SOURCE=pypi.")
    releases = spread([tag for tag in tags if Version(tag) >= FIRST_RELEASE] or tags)
    conf = configuration.load_configuration(project.root)
    configuration.adopt(conf, False, project.say, project.root)
    configuration.create_environment(conf)
    cases = select(all_cases(common.suite_of(conf)), [ONE_OF_EACH_WITH_SERIES], "benchmark")
    (log := project.root / LOG).parent.mkdir(exist_ok=True)
    project.say(f"Measuring one case of each kind on {', '.join(releases)}. The log is {log}")
    # Without it, --no-pull would not know a release that is newer than the list in the package.
    project.keep_history()
    revisions = " ".join(["--no-walk", *(f"refs/tags/{tag}" for tag in releases)])
    run = ("run", "--no-pull", f"--bench={ONE_OF_EACH_WITH_SERIES}", "--", revisions)
    label, total = project.history.repository.label, len(releases) * len({c.name for c in cases})
    with log.open("w") as file, contextlib.redirect_stdout(file):
        with common.progress_bar(total) as advance, watching(lambda c, _: advance(label(c))):
            status = run_asv(project.root, *run)
        # 2 means that some benchmarks failed, and the rest are worth a site.
        if status not in (0, 2) or run_asv(project.root, "publish", "--no-pull"):
            raise UserError(f"The quickstart stopped. The cause is at the end of {log}")
    names = load_machine().machine, configuration.find_environment(conf).name
    _print_times(project, names, releases, cases)
    return project.html / "index.html"


def _print_times(
    project: Project, names: tuple[str, str], releases: list[str], cases: list[Case]
) -> None:
    """Prints the times that are now stored for this machine and stack."""
    table = Table("µs per frame", *(Column(tag, justify="right") for tag in releases), box=None)
    commits = (project.history.repository.tags[tag] for tag in releases)
    paths = (result_path(project.results, names[0], commit, names[1]) for commit in commits)
    runs = [sound_run(path, project.say) for path in paths]
    for case in (c for c in cases if c.unit == "seconds" and c.uses_torchrl):
        readings = [run.readings(case.name, case.version) if run else {} for run in runs]
        table.add_row(case.name.rpartition(".")[0], *(_cell(r.get(case.params)) for r in readings))
    project.say(f"Measured on CartPole, on {names[0]}:")
    common.messages.print(table)
    if project.shows_shipped and (shipped := Shipped(project.history.repository.tags).commits):
        project.say(
            f"The site also shows the shipped results of {plural(len(shipped), 'version')}."
        )


def _cell(reading: Reading | None) -> str:
    if reading and reading.value:
        return f"{reading.value * 1e6:,.0f}"
    return "skipped" if reading and reading.skipped else "failed"
