"""The steps that run measured code on the history. Their jobs can write nothing but an artifact."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

import typer

from torchrl_asv import suite
from torchrl_asv.commands import common, options
from torchrl_asv.commands.backfill import BackfillRun, Request
from torchrl_asv.commands.blame import blame
from torchrl_asv.errors import UserError
from torchrl_asv.project import setting
from torchrl_asv.workflows import runner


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
    is_complete = not (bad and cases) or _blame(good, bad, cases, budget)
    # Even so if time ran out: a range that only grew would never be finished.
    runner.set_outputs(covered="true")
    # Upstream tags a release on a branch of its own, days after the night that covered its fork.
    for tag in common.open_project(pull=False)[1].history.repository.release_tags[-1:]:
        BackfillRun(Request(f"refs/tags/{tag}^!", patterns(), seconds / 4)).run()
    if not is_complete:
        raise UserError(
            "The budget ran out before blame had finished, so a regression may be unreported. "
            f"Run this yourself: torchrl-asv blame {good} {bad}"
        )


def _blame(good: str, bad: str, cases: list[suite.Case], budget: str) -> bool:
    """Runs blame, and returns whether it finished."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "blame.json")
        # It exits 2 if all the new commits are broken. They are stored as failed, and that is all.
        with contextlib.suppress(typer.Exit):
            names = [f"^{re.escape(str(case))}$" for case in cases]
            blame(good, bad, names, json_file=report, budget=budget)
        return bool(json.loads(report.read_bytes())["complete"])
