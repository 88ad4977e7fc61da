"""The steps that run measured code on the history. Their jobs can write nothing but an artifact."""

import re

from torchrl_asv import suite
from torchrl_asv.commands import common, options
from torchrl_asv.commands.backfill import BackfillRun, Request
from torchrl_asv.commands.blame import blame
from torchrl_asv.commands.common import say
from torchrl_asv.commands.programs import report_of
from torchrl_asv.errors import UserError
from torchrl_asv.project import Project, setting
from torchrl_asv.report.wording import plural
from torchrl_asv.store import logs
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.progress import NightlyProgress

# How many nights the blame of one range may take.
MOST_NIGHTS = 3


def patterns() -> list[str]:
    bench = setting("BENCH")
    return common.patterns_of([bench] if bench else None, None)


def measure_shard() -> None:
    """Backfills one SHARD of RANGE within BUDGET."""
    request = Request(
        runner.required("RANGE"),
        patterns() or [suite.ONE_OF_EACH_WITH_SERIES],
        options.parse_budget(runner.required("BUDGET")),
        options.parse_shard(runner.required("SHARD")),
    )
    BackfillRun(request).run()


def measure_nightly() -> None:
    """Backfills RANGE within BUDGET, blames it in as long again, and adds the newest release."""
    range_, budget = runner.required("RANGE"), runner.required("BUDGET")
    seconds = options.parse_budget(budget)
    backfill = BackfillRun(Request(range_, patterns(), seconds))
    backfill.run()
    good, _, bad = range_.partition("..")
    # Counts can't see waiting, so some cases get a paired run even if nothing seems to have moved.
    cases = backfill.timings_to_confirm("" if patterns() else suite.ONE_OF_EACH_KIND)
    _, project = common.open_project(pull=False)
    if nights := NightlyProgress(project).nights_spent(bad):
        cases = _unsearched(project, range_, cases)
        say(f"Resuming the blame of an earlier night, with {plural(len(cases), 'case')} left.")
    names = [f"^{re.escape(str(case))}$" for case in cases]
    is_complete = (
        not (bad and names) or report_of(blame, good, bad, names, budget=budget)["complete"]
    )
    # In the end new commits come first, or one search could hold them up for ever.
    moves_on = is_complete or nights + 1 >= MOST_NIGHTS
    runner.set_outputs(**{"covered" if moves_on else "unfinished": "true"})
    # Upstream tags a release on a branch of its own, days after the night that covered its fork.
    for tag in project.history.repository.release_tags[-1:]:
        BackfillRun(Request(f"refs/tags/{tag}^!", patterns(), seconds / 4)).run()
    if not moves_on:
        runner.add_summary("Blame ran out of time. The next night goes on with it.")
    elif not is_complete:
        raise UserError(
            f"Blame has not finished in {MOST_NIGHTS} nights, so a regression may be unreported. "
            f"Run this yourself: torchrl-asv blame {good} {bad}"
        )


def _unsearched(project: Project, range_: str, cases: list[suite.Case]) -> list[suite.Case]:
    """Returns the cases with no check in the range. Blame stores those as it finishes a case."""
    commits = set(project.history.repository.commits(range_))
    checks = logs.checks(project.results).read()
    done = [(c.name, c.params, c.version) for c in checks if c.commit in commits]
    return [case for case in cases if (case.name, case.values, case.version) not in done]
