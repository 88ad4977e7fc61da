"""The summaries that end `backfill` and `blame`: by commit, and short enough for one screen."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from torchrl_asv.measure.culprit import CaseFindings
from torchrl_asv.report import blame_wording
from torchrl_asv.report.wording import plural
from torchrl_asv.suite import Case

MOST_COMMITS, MOST_CASES = 6, 2

# A line that names a commit, and the log ratio of each case there.
Group = tuple[str, Mapping[Case, float]]


def by_commit(groups: Sequence[Group]) -> Iterator[str]:
    """Yields the commits with the largest moves, in the order given, each with its largest."""
    largest = sorted(groups, key=lambda group: -max(map(abs, group[1].values())))[:MOST_COMMITS]
    for headline, moves in (group for group in groups if group in largest):
        cases = sorted(moves, key=lambda case: -abs(moves[case]))
        rest = len(cases) - MOST_CASES
        yield headline + f" ({len(cases)} cases, the largest first)" * (rest > 0)
        yield from (f"  {math.expm1(moves[case]):+8.1%}  {case}" for case in cases[:MOST_CASES])
    if rest := len(groups) - len(largest):
        yield f"And {plural(rest, 'smaller one')}. After `asv publish`, the site has all."


def blame_command(before: str, commit: str, case: Case) -> str:
    """Returns the command that confirms one case's difference between two versions."""
    name, params = case.work
    timing = Case(name, params, case.index)
    # In double quotes, which a case's single ones don't end, unless a shell would act on it there.
    pattern = shlex.quote(str(timing)) if set(str(timing)) & set('"$`!\\') else f'"{timing}"'
    return f"torchrl-asv blame {shlex.quote(before)} {shlex.quote(commit)} -b {pattern}"


def blame_groups(results: Sequence[CaseFindings]) -> list[Group]:
    groups: dict[str, dict[Case, float]] = defaultdict(dict)
    changes = (change for result in results for change in result.changes)
    for change in sorted(changes, key=lambda change: change.date):
        assert change.outcome.estimate
        subject = "" if change.cause.project == "tensordict" else f": {change.subject[:70]}"
        headline = f"{blame_wording.culprit(change)}{subject}"
        groups[headline][change.outcome.case] = math.log(change.outcome.estimate.ratio)
    return list(groups.items())
