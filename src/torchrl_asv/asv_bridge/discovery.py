"""How asv lists the suite: with no build, with one message for a mistake, and with a forecast."""

import contextlib
from collections.abc import Iterator
from typing import Any

from asv.benchmarks import Benchmarks
from asv.console import log

from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.build.stack import discover
from torchrl_asv.report import wording
from torchrl_asv.suite import Case, all_cases, spell_out

# A shorter run needs no forecast.
LONG_RUN_SECONDS = 120

_stock_list, _stock_discover = Benchmarks._disc_benchmarks, Benchmarks.discover


class _Unbuilt:
    """An environment for listing the suite, which imports no TorchRL and so needs no build."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def install_project(self, *_: object) -> None:
        pass


def _list(conf: Any, repo: Any, environments: list[Any], commits: Any, check: bool) -> Any:
    if environments and isinstance(env := environments[0], TorchRLEnvironment):
        Benchmarks.check_tree(conf.benchmark_dir)
        env.create()
        # asv would show a traceback, and then try the same suite on other commits.
        suite = discover(env.stack)
        if not check:
            return suite
    return _stock_list(conf, repo, list(map(_Unbuilt, environments)), commits, check)


def _discover(
    conf: Any, repo: Any, environments: Any, commits: Any, regex: Any = None, check: bool = False
) -> Any:
    listing = list(_stock_discover(conf, repo, environments, commits, check=check).values())
    patterns, cases = [regex] if isinstance(regex, str) else regex or [], all_cases(listing)
    chosen = Benchmarks(conf, listing, [spell_out(pattern, cases) for pattern in patterns])
    for env in environments:
        if isinstance(env, TorchRLEnvironment):
            env.prepare_for(selected := _selected(chosen))
            env.operator_counts = {case.id for case in selected if case.series == "operators"}
    return chosen


def _selected(chosen: Any) -> list[Case]:
    selection = chosen.benchmark_selection
    return [c for c in all_cases(chosen.values()) if c.index in (selection[c.name] or [0])]


@contextlib.contextmanager
def announcing_the_run() -> Iterator[None]:
    """Says what a long run will take, as soon as asv has chosen its commits and its cases."""
    stock, original = Benchmarks.discover, vars(Benchmarks)["discover"]

    def announce(conf: Any, repo: Any, environments: Any, commits: Any, **options: Any) -> Any:
        chosen = stock(conf, repo, environments, commits, **options)
        cases = _selected(chosen)
        is_long = len(commits) * wording.seconds_a_build(cases) > LONG_RUN_SECONDS
        # An existing environment has None for its commit.
        if cases and is_long and all(commits):
            labels = map(conf.torchrl_project.history.repository.label, commits)
            log.info(wording.run_plan(list(labels), cases))
        return chosen

    Benchmarks.discover = announce
    try:
        yield
    finally:
        Benchmarks.discover = original


def install() -> None:
    Benchmarks._disc_benchmarks = staticmethod(_list)
    Benchmarks.discover = staticmethod(_discover)
