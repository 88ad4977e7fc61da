"""`asv find`, which names its commit only if that differs from the one measured before it."""

import itertools
import re
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from asv.commands import find as stock_find
from asv.console import log

from torchrl_asv.asv_bridge.continuous import compare_commits
from torchrl_asv.asv_bridge.results import SearchResults
from torchrl_asv.build.stack import discover
from torchrl_asv.changes.rule import Series
from torchrl_asv.measure.comparison import Settings
from torchrl_asv.report import wording
from torchrl_asv.suite import Case, cases_of, comparable_cases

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


def find(stock: Callable[[Any, Namespace], Any], conf: Any, args: Namespace) -> Any:
    SearchResults.visited.clear()
    stock_find.log = held = _HeldLog()
    status = stock(conf, args)
    if held.answer:
        kind, named = held.answer.groups()
        line = conf.torchrl_project.history.repository.commits(args.range)
        earlier = itertools.dropwhile(lambda commit: not commit.startswith(named), line)
        since = [SearchResults.visited[c] for c in earlier if c in SearchResults.visited]
        if len(since) < 2:
            # With two commits or fewer, asv names one without measuring anything.
            log.info(
                "Nobody is named: the range is too short. Use `asv continuous` for two commits."
            )
        elif _is_confirmed(conf, since, "faster" if args.invert else "slower"):
            log.info(_with_tensordict(held.answer, conf, since))
        else:
            log.info(
                f"No {kind} found: the likeliest commit could not be confirmed, so nobody is "
                "named. `torchrl-asv blame` searches more thoroughly."
            )
    return status


def _with_tensordict(answer: re.Match[str], conf: Any, visited: list[SearchResults]) -> str:
    """Returns asv's answer, or one that names the move of tensordict at its commit."""
    project, earlier = conf.torchrl_project, next(r for r in visited[1:] if r.numbers)
    ends = [earlier.commit_hash, visited[0].commit_hash]
    old, new = map(project.matches.get, ends)
    if not (old and new) or old == new:
        return answer.string
    move = wording.tensordict_move(old.version, new.version)
    if project.history.repository.have_one_torchrl(*ends):
        return f"Greatest {answer[1]} found: {move}, with no change in torchrl"
    return f"{answer.string}, or {move}. `torchrl-asv blame` tells them apart."


def _is_confirmed(conf: Any, visited: list[SearchResults], verdict: str) -> bool:
    """Says whether the first commit differs from the nearest earlier one that gave a number."""
    after = visited[0]
    before = next((results for results in visited[1:] if results.numbers), None)
    if before is None or after.environment is None:
        return False
    cases = [
        c for c in cases_of(after.benchmark) if c.index in before.numbers.keys() & after.numbers
    ]
    works = {case.work for case in cases if not case.is_count}
    listed = comparable_cases(discover(after.environment.stack)) if works else []
    if in_turns := [case for case in listed if case.work in works]:
        settings = Settings(conf.default_benchmark_timeout)
        ends = before.commit_hash, after.commit_hash
        return any(
            o.verdict == verdict
            for o in compare_commits(after.environment, *ends, in_turns, settings)
        )

    def differs(case: Case) -> bool:
        series = Series(case, {0: before.numbers[case.index], 1: after.numbers[case.index]})
        return any((gap.log_ratio > 0) == (verdict == "slower") for gap in series.differing_gaps())

    return any(map(differs, cases))
