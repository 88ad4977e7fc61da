"""How asv lists the suite: with no build, with one message for a mistake, and with a forecast."""

from typing import Any

from asv.benchmarks import Benchmarks
from asv.console import log

from torchrl_asv.asv_bridge.environment import Measuring
from torchrl_asv.build import stack
from torchrl_asv.errors import UserError
from torchrl_asv.report import plans
from torchrl_asv.suite import all_cases, spell_out

# A shorter run needs no forecast.
LONG_RUN_SECONDS = 120


class _Unbuilt:
    """An environment for `asv check`, which imports no TorchRL and so needs no build."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def install_project(self, *_: object) -> None:
        pass


def discover(
    conf: Any, repo: Any, environments: Any, commits: Any, regex: Any = None, check: bool = False
) -> Any:
    if not (environments and all(isinstance(env, Measuring) for env in environments)):
        raise UserError('Set "environment_type" to "torchrl" in asv.conf.json, or use -E existing.')
    Benchmarks.check_tree(conf.benchmark_dir)
    environments[0].create()
    # asv would show a traceback, and then try the same suite on other commits.
    suite = stack.discover(environments[0].stack)
    if check:
        Benchmarks._disc_benchmarks(conf, repo, list(map(_Unbuilt, environments)), commits, check)
    patterns, cases = [regex] if isinstance(regex, str) else regex or [], all_cases(suite)
    listing = [benchmark.dump() for benchmark in suite]
    chosen = Benchmarks(conf, listing, [spell_out(pattern, cases) for pattern in patterns])
    selection = chosen.benchmark_selection
    cases = [c for c in cases if c.name in chosen and c.index in (selection[c.name] or [0])]
    for env in environments:
        env.prepare_for(cases)
    is_long = len(commits) * plans.seconds_a_build(cases) > LONG_RUN_SECONDS
    # An existing environment has None for its commit.
    if conf.torchrl_command == "Run" and cases and is_long and all(commits):
        labels = map(conf.torchrl_project.history.repository.label, commits)
        log.info(plans.run_plan(list(labels), cases))
    return chosen
