"""Wraps asv's commands: applies the source first, and refuses bad input before any work."""

import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import Any

from asv import environment, util
from asv.commands import Command, find, run
from asv.console import log

from torchrl_asv.asv_bridge import discovery, existing
from torchrl_asv.asv_bridge.configuration import adopt, say_in_log
from torchrl_asv.asv_bridge.continuous import continuous
from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.find import find as confirmed_find
from torchrl_asv.asv_bridge.gh_pages import gh_pages
from torchrl_asv.asv_bridge.publish import publish
from torchrl_asv.asv_bridge.results import RecordedResults, SearchResults
from torchrl_asv.errors import UserError
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.resolve.ranges import with_releases_between
from torchrl_asv.store.damage import set_aside_damaged_lists, set_aside_damaged_runs
from torchrl_asv.store.limits import require_within_limits
from torchrl_asv.suite import CORE, as_regex
from torchrl_asv.versions.git import Repository

Stock = Callable[[Any, Namespace], Any]

# The others only read what is stored, and work offline.
_PULLING = ("Run", "Continuous", "Find", "Profile", "Publish", "GithubPages")
_STOCK_RANGES = (None, "ALL", "EXISTING", "NEW")


def install() -> None:
    run.Results, find.Results = RecordedResults, SearchResults
    for command in util.iter_subclasses(Command):
        command.run_from_conf_args = staticmethod(_wrap(command))

    stock_environments = environment.get_environments

    def get_environments(conf: Any, *args: Any, **kwargs: Any) -> Iterable[Any]:
        # asv lists the environments once more to match names, so the last one listed is in use.
        for found in stock_environments(conf, *args, **kwargs):
            if isinstance(found, TorchRLEnvironment):
                RecordedResults.environments[found.name] = found
            elif isinstance(found, environment.ExistingEnvironment) and "torchrl_project" in vars(
                conf
            ):
                existing.prepare(found, conf)
            yield found

    environment.get_environments = get_environments


def _wrap(command: Any) -> Stock:
    name, stock = command.__name__, command.run_from_conf_args

    def run_command(conf: Any, args: Namespace) -> Any:
        try:
            _apply_common_arguments(args)
            pull = name in _PULLING and not vars(args).get("no_pull")
            if existing.needs_no_history(args):
                # This one opens with no network.
                conf.repo, pull = "pypi", False
            project = adopt(conf, pull, say_in_log)
            require_within_limits(project.results)
            set_aside_damaged_lists(project.results, log.warning)
            if name in ("Run", "Continuous"):
                args.bench = args.bench or conf.default_patterns or [CORE]
            return _COMMANDS.get(name, _as_is)(stock, conf, args, project.history.repository)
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
    # asv builds in parallel across environments only, in processes that would keep the builds.
    if "parallel" in args:
        args.parallel = 1


def _as_is(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    return stock(conf, args)


def _run(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    if args.range == "TAGS":
        # asv would store these under the tags' names, where nothing finds them.
        args.range = list(dict.fromkeys(reversed(repository.tags.values())))
    elif args.range == "HEAD":
        args.range = [repository.resolve("HEAD")]
    elif args.range not in _STOCK_RANGES and not args.range.startswith("HASHFILE:"):
        if warning := repository.cut_off(_commits(repository, args.range)):
            log.warning(warning)
        args.range = with_releases_between(args.range, repository)
    with discovery.announcing_the_run():
        return stock(conf, args)


def _continuous(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    def commit_of(name: str) -> str:
        # What git knows by that name comes first, as in stock asv.
        return find_commit(name, conf.torchrl_project.history, "revision", log.warning)

    args.branch = commit_of(args.branch or conf.branches[0])
    args.base = commit_of(args.base or f"{args.branch}^")
    return continuous(conf, args)


def _find(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    _commits(repository, args.range)
    return confirmed_find(stock, conf, args)


def _profile(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    repository.resolve(args.revision or conf.branches[0])
    try:
        return stock(conf, args)
    except KeyError:
        raise UserError("There is no profile: the benchmark was skipped or failed.") from None


def _compare(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    # A bare hash may name results whose commit has since been rebased away.
    for name in (args.revision1, args.revision2):
        if set(name) - set("0123456789abcdef"):
            repository.resolve(name)
    set_aside_damaged_runs(conf.torchrl_project.results, log.warning)
    return stock(conf, args)


def _publish(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    return publish(stock, conf, args)


def _setup(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> None:
    # asv would take the environments that this returns for an exit status.
    stock(conf, args)


def _gh_pages(stock: Stock, conf: Any, args: Namespace, repository: Repository) -> Any:
    return gh_pages(stock, conf, args)


def _commits(repository: Repository, range_spec: str) -> list[str]:
    if commits := repository.commits(range_spec):
        return commits
    raise UserError(f"The range {range_spec!r} holds no commits. Write it as OLDER..NEWER.")


_COMMANDS = {
    "Run": _run,
    "Continuous": _continuous,
    "Find": _find,
    "Profile": _profile,
    "Compare": _compare,
    "Publish": _publish,
    "Setup": _setup,
    "GithubPages": _gh_pages,
}
