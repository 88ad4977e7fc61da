"""Applies the sources and TORCHRL_ASV_STACK to asv's configuration."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from asv import environment, util
from asv.config import Config
from asv.console import log
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import Field, TypeAdapter

from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.repo import TorchRLRepo
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project, require_supported_machine, setting
from torchrl_asv.store.records import Model
from torchrl_asv.versions.origin import Origin

CONFIGURATION = "asv.conf.json"
_MUST_BE = '"{}" in asv.conf.json must be {}.'
_SECONDS = (Annotated[float, Field(gt=0)], "a number of seconds above zero, without quotes")
_TEXT = (Annotated[str, Field(min_length=1)], "a text in quotes")


class _OptInStack(Model):
    bench: str | None = None
    req: dict[str, str | None]


# The settings that we read ourselves: the type of each, and that in words.
_SETTINGS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("default_benchmark_timeout", "install_timeout"), _SECONDS),
    **dict.fromkeys(("repo", "env_dir", "benchmark_dir", "results_dir", "html_dir"), _TEXT),
    "project_url": (str, "a text in quotes"),
    "pythons": (list[str], 'a list, such as ["3.11"]'),
    "branches": (list[str | None], 'a list, such as ["main"]'),
    "matrix": (dict[str, Any], 'an object, with the pins under "req"'),
    "regressions_thresholds": (dict[str, float | None], "an object of patterns and numbers"),
    "stacks": (
        dict[str, _OptInStack],
        'an object whose entries each have "req", and maybe "bench"',
    ),
}


def say_in_log(message: str) -> None:
    # asv silences its log while it installs and builds, which is when there is most to wait for.
    with log.set_level(logging.INFO):
        log.info(message)


def adopt(conf: Any, pull: bool, say: Callable[[str], None], root: Path | None = None) -> Project:
    """Point a configuration at the selected source, and at that source's results and site."""
    root = root or Path.cwd()
    _check_settings(conf)
    require_supported_machine(conf.pythons)
    _choose_stack(conf)
    conf.simulators = _added_simulators(conf)
    source = Origin.from_environment(conf.repo)
    branches = [branch or "main" for branch in conf.branches]
    project = Project(
        root, source, branches, root / conf.results_dir, root / conf.html_dir, pull, say
    )
    project.check_settings()

    project.check_results()
    project.correct_matches()
    conf.torchrl_project = project
    conf.dvcs, conf.repo = TorchRLRepo.dvcs, str(project.history.repository.path)
    conf.branches = TorchRLRepo.branches = project.history.branches
    conf.results_dir, conf.html_dir = str(project.results), str(project.html)
    conf.env_dir, conf.benchmark_dir = str(root / conf.env_dir), str(root / conf.benchmark_dir)
    if source.kind == "pypi":
        # These commits exist nowhere else.
        conf.show_commit_url = "changes.html?commit="
    return project


def _check_settings(conf: Any) -> None:
    for key, (kind, words) in _SETTINGS.items():
        try:
            TypeAdapter(kind).validate_python(getattr(conf, key, {}), strict=True)
        except ValueError:
            raise UserError(_MUST_BE.format(key, words)) from None


def _choose_stack(conf: Any) -> None:
    """Applies an opt-in stack, which changes some pins and has benchmarks of its own."""
    conf.default_patterns = []
    if name := setting("TORCHRL_ASV_STACK"):
        stacks = getattr(conf, "stacks", {})
        if name not in stacks:
            raise UserError(
                f"TORCHRL_ASV_STACK={name!r} is not one of the stacks in {CONFIGURATION} "
                f"({', '.join(stacks) or 'there are none'}). Unset it for the main stack."
            )
        conf.matrix = {**conf.matrix, "req": {**conf.matrix["req"], **stacks[name]["req"]}}
        conf.default_patterns = list(filter(None, [stacks[name].get("bench")]))


def _added_simulators(conf: Any) -> dict[str, str]:
    """Returns the pins under "simulators" that the stack's own don't cover, by canonical name."""
    try:
        pins = TypeAdapter(dict[str, str]).validate_python(getattr(conf, "simulators", {}))
        added = {
            canonicalize_name(name, validate=True): str(Version(pin)) for name, pin in pins.items()
        }
    except ValueError:
        raise UserError(
            f'"simulators" in {CONFIGURATION} must give a version, in quotes, for each package. '
            'Write it as {"pettingzoo": "1.25.0"}.'
        ) from None
    own = {canonicalize_name(name) for name, pin in conf.matrix.get("req", {}).items() if pin}
    return {name: pin for name, pin in added.items() if name not in own}


def is_in_a_benchmark_folder(start: Path) -> bool:
    """Says whether the nearest asv.conf.json is ours. The user's own project may use asv too."""
    files = filter(Path.is_file, (folder / CONFIGURATION for folder in (start, *start.parents)))
    nearest = next(files, None)
    # Without its zeros, a file in UTF-16 is known too, and gets its own message.
    return bool(nearest and b"torchrl_asv" in nearest.read_bytes().replace(b"\0", b""))


def find_root(start: Path) -> Path:
    for folder in (start, *start.parents):
        if (folder / CONFIGURATION).is_file():
            return folder
    raise UserError(
        f"There is no {CONFIGURATION} in or above {start}. Run this in a clone of torchrl-asv, "
        "or lay out a new folder with `torchrl-asv quickstart DIR`."
    )


def load_configuration(root: Path) -> Any:
    try:
        return Config.load(os.fspath(root / CONFIGURATION))
    except UnicodeDecodeError:
        raise UserError(
            f"{root / CONFIGURATION} is in another encoding. Save it as UTF-8."
        ) from None
    except TypeError:
        raise UserError(_MUST_BE.format("version", "a number, without quotes")) from None
    except (util.UserError, ValueError) as error:
        raise UserError(f"Can't read {root / CONFIGURATION}: {error}") from None


def find_environment(conf: Any) -> TorchRLEnvironment:
    """Returns asv's first environment, whose stack may not be installed yet."""
    found = next(environment.get_environments(conf, None), None)
    if not isinstance(found, TorchRLEnvironment):
        raise UserError(f'Set "environment_type" to "torchrl" in {CONFIGURATION}.')
    return found


def create_environment(conf: Any) -> TorchRLEnvironment:
    found = find_environment(conf)
    found.create()
    return found


def enable_log() -> None:
    """Turns asv's log on. Each further call would print every line once more."""
    if not logging.getLogger().handlers:
        log.enable()
