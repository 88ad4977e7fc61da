"""`torchrl-asv compare`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.commands import common, options
from torchrl_asv.commands.common import say
from torchrl_asv.errors import UserError
from torchrl_asv.measure import comparison
from torchrl_asv.report import wording
from torchrl_asv.report.json_report import comparison_json
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.terminal import print_comparison
from torchrl_asv.resolve.names import find_source, find_tensordict

STILL_UNKNOWN = 3


def compare(
    base: Annotated[str, typer.Argument(help="A commit, branch, tag, pull request or folder.")],
    head: Annotated[str, typer.Argument(help="The same, for the version under test.")],
    bench: common.Bench = None,
    one_of_each: common.OneOfEach = False,
    json_file: common.JsonFile = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a comment for a pull request.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Stop after this long: 10m.")
    ] = None,
    threshold: common.Threshold = None,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Only count the calls, which takes seconds.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 3 if a case stays unknown.")
    ] = False,
    base_tensordict: Annotated[
        str | None, typer.Option(metavar="NAME", help="A version, commit or folder for the base.")
    ] = None,
    head_tensordict: Annotated[
        str | None, typer.Option(metavar="NAME", help="The same for the head.")
    ] = None,
) -> None:
    """Time two versions in turns. Exits 1 on a regression, 2 if it can't measure."""
    start = time.monotonic()
    patterns = common.patterns_of(bench, suite.ONE_OF_EACH_KIND if one_of_each else None)
    json_file, markdown = (path and options.output_file(path) for path in (json_file, markdown))
    if json_file and json_file == markdown and not json_file.is_relative_to("/dev"):
        raise UserError(f"--json and --markdown both name {markdown}. Give each its own file.")
    limits = (
        None if budget is None else options.parse_budget(budget),
        None if threshold is None else options.parse_threshold(threshold),
    )
    conf, project = common.open_project()
    settings = comparison.Settings(conf.default_benchmark_timeout, *limits, counts_only)
    old, new = (find_source(name, project.history) for name in (base, head))
    tensordicts = [
        None if name is None else find_tensordict(name, project.tensordicts)
        for name in (base_tensordict, head_tensordict)
    ]
    comparable = suite.comparable_cases(common.suite_of(conf))
    cases = suite.select(comparable, patterns or conf.default_patterns)
    for line in wording.plan(len(cases), settings):
        say(line)
    if not patterns:
        say("-b or --one-of-each chooses fewer cases.")
    environment = configuration.create_environment(conf)
    environment.prepare_for(cases)
    project.keep_history()
    resolver, hosts = environment.resolver, environment.hosts
    specs = resolver.resolve_both(old, new, hosts.get, *tensordicts)
    old_build, new_build = map(resolver.builds.make, specs)
    # On a slow machine they alone could use up a small budget.
    hosts.wait_for_imports(old_build, new_build)
    spent = time.monotonic() - start
    if settings.budget_for(len(cases)) - spent > comparison.SMALLEST_BUDGET_SECONDS / 2:
        settings = replace(settings, spent=spent)
    elif settings.is_limit:
        say(f"Building and importing took {wording.duration(spent)}. The budget starts here.")

    with common.progress() as show:

        def show_pair(pair: int, case: suite.Case, still_open: int) -> None:
            stage = f"Pair {pair}, {still_open} of {len(cases)} open" if pair else "Counting"
            show(f"{stage}: {case}")

        result = comparison.compare(
            resolver.stack, old_build, new_build, cases, settings, show_pair, hosts
        )

    if json_file:
        common.write_json(json_file, comparison_json(result))
    if markdown:
        markdown.write_text(comparison_markdown(result), encoding="utf-8")
    print_comparison(result, common.output())
    is_open = strict and result.unknown and not result.regressions
    raise typer.Exit(STILL_UNKNOWN if is_open else result.exit_status)
