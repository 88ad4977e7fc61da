"""`torchrl-asv compare`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv.commands import common, options, subject
from torchrl_asv.commands.comparer import Comparer
from torchrl_asv.commands.review import review
from torchrl_asv.commands.sides import check_names, find_sides
from torchrl_asv.commands.subject import Subject
from torchrl_asv.measure.reports import STILL_OPEN
from torchrl_asv.measure.settings import Settings
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.page import comparison_page
from torchrl_asv.report.records import comparison_record
from torchrl_asv.report.terminal import print_comparison
from torchrl_asv.versions.links import CodeLinks


def compare(
    base: Annotated[
        str | None,
        typer.Argument(
            help="A commit, branch, tag, pull request, folder, `installed` or `latest`. Alone, "
            "it is compared with its merge base, on the cases that its diff reaches.",
            show_default=False,
        ),
    ] = None,
    head: Annotated[
        str | None, typer.Argument(help="The same, for the version under test.", show_default=False)
    ] = None,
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
        bool, typer.Option("--counts-only", help="Only take the counts, in seconds.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also exit 3 if nothing measured some edited code.")
    ] = False,
    base_tensordict: Annotated[
        str | None, typer.Option(metavar="NAME", help="A version, commit or folder for the base.")
    ] = None,
    head_tensordict: Annotated[
        str | None, typer.Option(metavar="NAME", help="The same for the head.")
    ] = None,
    html: common.HtmlFile = None,
    onto: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="Where it is to be merged, if not main.")
    ] = None,
    no_profile: Annotated[
        bool, typer.Option("--no-profile", help="Don't profile the changes.")
    ] = False,
    script: subject.ScriptFile = None,
    pytest: subject.Tests = None,
    python: subject.Python = None,
    timeout: subject.Timeout = None,
    arguments: subject.Passed = None,
) -> None:
    """Compare two versions. Exits 1 on a regression, 2 if it can't measure, 3 if unsure."""
    start = time.monotonic()
    names = [name for name in (base, head) if name is not None]
    check_names(names, head_tensordict, onto)
    patterns = subject.patterns_of(bench, one_of_each, bool(script or pytest))
    json_file, markdown, html = options.output_files(json=json_file, markdown=markdown, html=html)
    limits = (
        None if budget is None else options.parse_budget(budget),
        None if threshold is None else options.parse_threshold(threshold),
    )
    if script and script[1:] and len(names) == 1:
        names, base_tensordict = names * 2, base_tensordict or head_tensordict
        head_tensordict = head_tensordict or base_tensordict
    measured = Subject.open(names, script or [], pytest, arguments, python, timeout)
    project, (old, new) = (
        measured.project,
        measured.tensordicts if len(names) == 2 else (None, None),
    )
    sides = find_sides(
        project, measured.names, base_tensordict or old, head_tensordict or new, onto
    )
    settings = Settings(
        *(measured.timeout, *limits, counts_only),
        profile=not no_profile,
        stop_at_regression=sides.is_review and not (patterns or budget or measured.own),
    )
    comparer = Comparer(measured, sides, settings, start)
    if sides.is_review:
        result = review(comparer, base, patterns)
    else:
        result = (comparer.of_own_code if measured.own else comparer.of_the_suite)(patterns)

    links = CodeLinks.of(project.history, project.tensordict_git, measured.conf.project_url)
    if json_file:
        common.write_json(json_file, comparison_record(result))
    if markdown:
        markdown.write_text(comparison_markdown(result, links), encoding="utf-8")
    if html:
        html.write_text(comparison_page(result, links), encoding="utf-8")
    print_comparison(result, common.output())
    is_unmeasured = strict and result.unreached and not result.regression
    raise typer.Exit(STILL_OPEN if is_unmeasured else result.exit_status)
