"""The first job of a workflow fixes what is to be measured, by hash. It runs no measured code."""

import json

from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.project import setting
from torchrl_asv.resolve.ranges import by_hashes, parse_range
from torchrl_asv.search.backfill import choose_cases
from torchrl_asv.search.plan import shards_with_work
from torchrl_asv.workflows import runner
from torchrl_asv.workflows.measuring import patterns
from torchrl_asv.workflows.progress import NightlyProgress

# GitHub's limit for one matrix.
MAX_JOBS = 256


def plan_nightly() -> None:
    """Gives the range of new commits, which is empty if there are none."""
    _, project = common.open_project()
    range_ = NightlyProgress(project).next_range()
    say(f"To measure: {range_}" if range_ else "There are no new commits.")
    runner.set_outputs(range=range_)


def plan_backfill() -> None:
    """Checks RANGE, SHARDS and BENCH, and gives the range and the matrix."""
    text = runner.required("SHARDS")
    if not (text.isdecimal() and 1 <= int(text[:9]) <= MAX_JOBS):
        raise UserError(f"{text!r} shards can't be run. Give a number from 1 to {MAX_JOBS}.")
    conf, project = common.open_project()
    commits = parse_range(runner.required("RANGE"), project.history, say)
    if setting("BENCH"):
        choose_cases(common.suite_of(conf), patterns())
    shards = shards_with_work(len(commits), int(text))
    runner.set_outputs(range=by_hashes(commits), shards=json.dumps(list(map(str, shards))))
