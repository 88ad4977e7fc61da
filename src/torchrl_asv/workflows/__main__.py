"""Runs one step of a workflow. Its input comes in variables, never in a command line."""

import typer

from torchrl_asv.commands.common import run
from torchrl_asv.workflows import (
    action,
    alerts,
    measuring,
    planning,
    pull_request,
    runner,
    site,
    storing,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for step in (
    storing.fetch_results,
    planning.plan_nightly,
    planning.plan_backfill,
    measuring.measure_nightly,
    measuring.measure_shard,
    storing.pack,
    storing.store,
    site.publish_site,
    alerts.alert,
    pull_request.resolve_pull_request,
    action.fetch_change,
    action.measure_change,
    pull_request.report_pull_request,
    pull_request.resolve_run,
    pull_request.report_run,
):
    app.command()(step)

app.callback()(runner.authorize_sources)
run(app)
