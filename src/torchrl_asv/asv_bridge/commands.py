"""Wraps asv's commands: applies the source first, and refuses bad input before any work."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from asv import util
from asv.console import log

from torchrl_asv.asv_bridge.configuration import adopt, say_in_log
from torchrl_asv.asv_bridge.continuous import continuous
from torchrl_asv.asv_bridge.existing import InstalledEnvironment, as_installed
from torchrl_asv.asv_bridge.find import find
from torchrl_asv.asv_bridge.gh_pages import gh_pages
from torchrl_asv.asv_bridge.publish import publish
from torchrl_asv.asv_bridge.tables import Compare
from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.resolve.ranges import with_releases_between
from torchrl_asv.store.damage import set_aside_damaged_lists
from torchrl_asv.store.limits import require_within_limits
from torchrl_asv.suite import CORE, as_regex
from torchrl_asv.versions.git import Repository

Stock = Callable[[Any, Namespace], Any]

# The others only read what is stored, and work offline.
_PULLING = ("Run", "Continuous", "Find", "Profile", "Publish", "GithubPages")


def wrap(command: Any) -> Stock:
    name, stock = command.__name__, command.run_from_conf_args

    def run_command(conf: Any, args: Namespace) -> Any:
        try:
            _apply_common_arguments(args)
            pull = name in _PULLING and not vars(args).get("no_pull")
            if _needs_no_history(args):
                # This one opens with no network.
                conf.repo, pull = "pypi", False
            project = adopt(conf, pull, say_in_log)
            require_within_limits(project.results)
            set_aside_damaged_lists(project.results, log.warning)
            if name in ("Run", "Continuous"):
                args.bench = args.bench or conf.default_patterns or [CORE]
            conf.torchrl_command = name
            return _run_command(name, stock, conf, args)
        except UserError as error:
            # Only now, because asv would catch its own kind on the way and try another commit.
            raise util.UserError(str(error)) from None
        except KeyboardInterrupt:
            raise util.UserError("Interrupted.") from None
        except BrokenPipeError:
            # As in `asv profile ... | head`. asv would fail again in reporting it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        except OSError as error:
            raise util.UserError(f"{error}. Check the free space and permissions.") from None

    return run_command


def _apply_common_arguments(args: Namespace) -> None:
    for name in ("bench", "benchmark"):
        if given := vars(args).get(name):
            vars(args)[name] = (
                as_regex(given) if isinstance(given, str) else [*map(as_regex, given)]
            )
    if cores := (vars(args).get("attribute") or {}).get("cpu_affinity"):
        if not set(cores) <= (allowed := os.sched_getaffinity(0)):
            raise UserError(f"--cpu-affinity names a core that is not one of {sorted(allowed)}.")
        # Every process inherits it, and the machine is named for that many cores.
        os.sched_setaffinity(0, cores)
    if specs := vars(args).get("env_spec"):
        args.env_spec = list(map(as_installed, specs))
    # asv builds in parallel across environments only, in processes that would keep the builds.
    if "parallel" in args:
        args.parallel = 1


def _needs_no_history(args: Namespace) -> bool:
    kinds = {spec.partition(":")[0] for spec in vars(args).get("env_spec") or []}
    is_installed = kinds == {InstalledEnvironment.tool_name}
    return is_installed and "set_commit_hash" in args and not args.set_commit_hash


def _run_command(name: str, stock: Stock, conf: Any, args: Namespace) -> Any:
    history = conf.torchrl_project.history
    match name:
        case "Run":
            args.range = _range_to_run(args.range, history.repository)
        case "Continuous":
            # What git knows by a name comes first, as in stock asv.
            args.branch = find_commit(
                args.branch or conf.branches[0], history, "revision", log.warning
            )
            args.base = find_commit(
                args.base or f"{args.branch}^", history, "revision", log.warning
            )
            return continuous(conf, args)
        case "Find":
            _commits(history.repository, args.range)
            return find(stock, conf, args)
        case "Profile":
            history.repository.resolve(args.revision or conf.branches[0])
            try:
                return stock(conf, args)
            except KeyError:
                raise UserError(
                    "There is no profile: the benchmark was skipped or failed."
                ) from None
        case "Compare":
            # A bare hash may name results whose commit has since been rebased away.
            for revision in (args.revision1, args.revision2):
                if set(revision) - set("0123456789abcdef"):
                    history.repository.resolve(revision)
            return _compare(conf, args)
        case "Publish":
            return publish(conf, args.html_dir, args.range)
        case "GithubPages":
            return gh_pages(stock, conf, args)
    status = stock(conf, args)
    # asv would take the environments that `asv setup` returns for an exit status.
    return None if name == "Setup" else status


# Taken before asv's commands are wrapped.
_compare = Compare.run_from_conf_args


def _range_to_run(spec: str | None, repository: Repository) -> str | list[str] | None:
    if spec == "TAGS":
        # asv would store these under the tags' names, where nothing finds them.
        return list(dict.fromkeys(reversed(repository.tags.values())))
    if spec == "HEAD":
        return [repository.resolve("HEAD")]
    if spec is None or spec in ("ALL", "EXISTING", "NEW") or spec.startswith("HASHFILE:"):
        return spec
    if warning := repository.cut_off(_commits(repository, spec)):
        log.warning(warning)
    return with_releases_between(spec, repository)


def _commits(repository: Repository, range_spec: str) -> list[str]:
    if commits := repository.commits(range_spec):
        return commits
    raise UserError(f"The range {range_spec!r} holds no commits. Write it as OLDER..NEWER.")
