"""`torchrl-asv quickstart`: from nothing to a site with measured releases."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from packaging.version import Version

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.configuration import CONFIGURATION, run_asv
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project, setting, template
from torchrl_asv.suite import ONE_OF_EACH_WITH_SERIES

RELEASES = 4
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
    say(f"To view the site, run this in {root}: TORCHRL_SOURCE={shlex.quote(source)} {asv} preview")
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
    project.say(f"Measuring one case of each kind on {', '.join(releases)}")
    # Without it, --no-pull would not know a release that is newer than the list in the package.
    project.keep_history()
    revisions = " ".join(["--no-walk", *(f"refs/tags/{tag}" for tag in releases)])
    status = run_asv(
        project.root, "run", "--no-pull", f"--bench={ONE_OF_EACH_WITH_SERIES}", "--", revisions
    )
    # 2 means that some benchmarks failed. asv has said which, and the rest are worth a site.
    if status not in (0, 2) or run_asv(project.root, "publish", "--no-pull"):
        raise UserError("The quickstart stopped at the error above.")
    return project.html / "index.html"
