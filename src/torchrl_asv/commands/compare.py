"""`torchrl-asv compare`."""

from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.commands import common, options
from torchrl_asv.commands.common import say
from torchrl_asv.measure import comparison
from torchrl_asv.report.json_report import comparison_json
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.terminal import print_comparison
from torchrl_asv.resolve.names import find_source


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
        str | None, typer.Option(metavar="TIME", help="Start no new pair after this long: 10m.")
    ] = None,
    threshold: common.Threshold = None,
) -> None:
    """Time two versions in alternating bursts. Exits 1 on a regression, 2 if it can't measure."""
    patterns = common.patterns_of(bench, suite.ONE_OF_EACH_KIND if one_of_each else None)
    json_file, markdown = (path and options.output_file(path) for path in (json_file, markdown))
    limits = (
        None if budget is None else options.parse_budget(budget),
        None if threshold is None else options.parse_threshold(threshold),
    )
    conf, project = common.open_project()
    settings = comparison.Settings(conf.default_benchmark_timeout, *limits)
    sources = [find_source(name, project.history) for name in (base, head)]
    comparable = suite.comparable_cases(common.suite_of(conf))
    cases = suite.select(comparable, patterns or conf.default_patterns)
    resolver = configuration.create_environment(conf).resolver
    project.keep_history()
    base_build, head_build = map(resolver.builds.make, resolver.resolve_both(*sources))

    if not patterns:
        say(f"Comparing all {len(cases)} cases can take hours. -b or --one-of-each chooses fewer.")
    with common.progress() as show:

        def show_pair(pair: int, case: suite.Case, still_open: int) -> None:
            show(f"Pair {pair}, {still_open} of {len(cases)} open: {case}")

        result = comparison.compare(
            resolver.stack, base_build, head_build, cases, settings, show_pair
        )

    print_comparison(result, common.output())
    if json_file:
        common.write_json(json_file, comparison_json(result))
    if markdown:
        markdown.write_text(comparison_markdown(result), encoding="utf-8")
    raise typer.Exit(result.exit_status)
