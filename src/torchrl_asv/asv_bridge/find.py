"""`asv find`, which names its commit only if that differs from the one measured before it."""

import itertools
import re
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from asv.console import log

from torchrl_asv.asv_bridge.continuous import compare_commits
from torchrl_asv.asv_bridge.environment import Measuring, TorchRLEnvironment
from torchrl_asv.judge.series import Series
from torchrl_asv.measure.settings import Settings
from torchrl_asv.project import Project
from torchrl_asv.report import wording

_ANSWER = re.compile(r"Greatest (\w+) found: (\w+)")


class _HeldLog:
    """asv's log, less the line with the answer."""

    answer: re.Match[str] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(log, name)

    def info(self, message: str) -> None:
        if match := _ANSWER.match(message):
            self.answer = match
        else:
            log.info(message)


HELD_LOG = _HeldLog()


def find(stock: Callable[[Any, Namespace], Any], conf: Any, args: Namespace) -> Any:
    status = stock(conf, args)
    if not (answer := HELD_LOG.answer):
        return status
    env, project = getattr(Measuring, "latest", None), conf.torchrl_project
    line = project.history.repository.commits(args.range)
    named, *earlier = itertools.dropwhile(lambda commit: not commit.startswith(answer[2]), line)
    readings = env.readings if env else {}
    before = next((c for c in earlier if any(r.value for r in readings.get(c, {}).values())), "")
    if not readings:
        # With two commits or fewer, asv names one without measuring anything.
        log.info("The range is too short to search. Use `asv continuous` for two commits.")
    elif before and ("faster" if args.invert else "slower") in _verdicts(conf, env, before, named):
        log.info(_with_tensordict(answer, project, before, named))
    else:
        log.info(
            f"No {answer[1]} found: the likeliest commit could not be confirmed, so nobody is "
            "named. `torchrl-asv blame` searches more thoroughly."
        )
    return status


def _with_tensordict(answer: re.Match[str], project: Project, *ends: str) -> str:
    """Returns asv's answer, or one that names the move of tensordict at its commit."""
    old, new = map(project.matches.get, ends)
    if not (old and new) or old == new:
        return answer.string
    move = wording.tensordict_move(old.version, new.version)
    if project.history.repository.have_one_torchrl(*ends):
        return f"Greatest {answer[1]} found: {move}, with no change in torchrl"
    return f"{answer.string}, or {move}. `torchrl-asv blame` tells them apart."


def _verdicts(conf: Any, env: Any, before: str, commit: str) -> set[str]:
    """Returns the verdicts between two measured commits: by turns where they can take them."""
    assert isinstance(env, TorchRLEnvironment)
    old, new = env.readings[before], env.readings.get(commit, {})
    both = {c: {0: old[c].value, 1: new[c].value} for c in new}
    timed = [c for c, values in both.items() if None not in values.values() and not c.is_count]
    settings = Settings(conf.default_benchmark_timeout)
    if findings := compare_commits(env, before, commit, timed, settings):
        name = timed[0].series or ""
        return {finding.measures.get(name, finding).verdict for finding in findings.values()}
    gaps = (gap for case, values in both.items() for gap in Series(case, values).differing_gaps())
    return {"slower" if gap.log_ratio > 0 else "faster" for gap in gaps}
