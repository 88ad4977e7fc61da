"""`torchrl-asv compare`."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.build.wheels import Wheels
from torchrl_asv.commands import common, options, subject
from torchrl_asv.commands.common import say
from torchrl_asv.commands.sides import Sides, check_names, find_sides
from torchrl_asv.commands.subject import Subject
from torchrl_asv.measure import comparison
from torchrl_asv.measure.comparison import describe
from torchrl_asv.measure.reports import STILL_OPEN, Comparison, Version
from torchrl_asv.measure.review import Review
from torchrl_asv.own.cases import cases_of, time_imports
from torchrl_asv.report import review_wording, wording
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.page import comparison_page
from torchrl_asv.report.records import comparison_record
from torchrl_asv.report.terminal import print_comparison
from torchrl_asv.review.diff import Diff, diff_of
from torchrl_asv.review.plan import Planner
from torchrl_asv.review.reach import ReachMap, Tracer
from torchrl_asv.versions.links import CodeLinks
from torchrl_asv.versions.sources import Source


def compare(
    base: Annotated[
        str | None,
        typer.Argument(
            help="A commit, branch, tag, pull request or folder. Alone, it is compared with its "
            "merge base, on the cases that its diff reaches.",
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
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page with flame graphs.")
    ] = None,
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
    measured = Subject.open(names, script, pytest, arguments, python, timeout)
    project = measured.project
    sides = find_sides(project, names, base_tensordict, head_tensordict, onto)
    settings = comparison.Settings(
        *(measured.timeout, *limits, counts_only),
        profile=not no_profile,
        stop_at_regression=sides.is_review and not (patterns or budget or measured.code),
    )
    diff = None
    if sides.is_review:
        sides = sides.with_both_tensordicts(lambda: measured.resolver)
        both = (sides.base, sides.head), (sides.base_tensordict, sides.head_tensordict)
        diff = diff_of(both, Wheels(project.index, project.cache))
        against = None if sides.base is sides.head else sides.base.label
        say(review_wording.opening(base or sides.head.label, against, len(diff.edits)))
    if diff and not (diff.edits or patterns):
        result = Comparison(base=_unbuilt(sides.base), head=_unbuilt(sides.head), review=Review())
    else:
        result = _measure(
            measured, sides, None if measured.code else diff, patterns, settings, start
        )
    if result.review:
        result.review = replace(result.review, start=sides.start, commits=sides.commits)

    links = CodeLinks.of(project.history, project.tensordict_git, measured.conf.project_url)
    if json_file:
        common.write_json(json_file, comparison_record(result))
    if markdown:
        markdown.write_text(comparison_markdown(result, links), encoding="utf-8")
    if html:
        html.write_text(comparison_page(result, links), encoding="utf-8")
    print_comparison(result, common.output())
    is_unmeasured = strict and result.unmeasured and not result.regression
    raise typer.Exit(STILL_OPEN if is_unmeasured else result.exit_status)


def _unbuilt(source: Source) -> Version:
    return Version(source.label, source.commit, source.version, "")


def _measure(
    measured: Subject,
    sides: Sides,
    diff: Diff | None,
    patterns: list[str],
    settings: comparison.Settings,
    start: float,
) -> Comparison:
    conf, project, code = measured.conf, measured.project, measured.code
    comparable = [] if code else suite.comparable_cases(common.suite_of(conf))
    cases, planner, review, imports = [], None, None, None
    if not code and (patterns or not diff):
        cases = suite.select(comparable, patterns or conf.default_patterns)
        _announce(len(cases), settings)
        if not patterns:
            say("-b or --one-of-each chooses fewer cases, and so does naming only the head.")
    if diff:
        planner = Planner(diff, comparable, ReachMap(project.reach_map), cases)
    resolver, hosts = measured.resolver, measured.hosts
    if not code:
        resolver.prepare_for([*cases, *(planner.candidates() if planner else ())])
    project.keep_history()
    base, head = map(resolver.builds.make, sides.resolve(resolver, hosts.get))
    # On a slow machine they alone could use up a small budget.
    hosts.wait_for_imports(base, head)
    if code:
        cases = cases_of(code, patterns, hosts, (base, head), settings.timeout)
        if code.kind != "script":
            _announce(len(cases), settings)
        elif not settings.counts_only:
            say(wording.script_plan(str(cases[0]), settings))
            imports = time_imports(cases[0], hosts, (base, head), settings.timeout)
    if planner:
        with common.progress() as show:
            tracer = Tracer(hosts, project.cache, settings.timeout, show)
            cases, review = planner.plan(base, head, tracer, settings.budget)
        if not cases:
            return Comparison(base=describe(base), head=describe(head), review=review)
        if not patterns:
            _announce(len(cases), settings)
    spent = time.monotonic() - start
    if settings.budget_for(len(cases)) - spent <= comparison.SMALLEST_BUDGET_SECONDS / 2:
        if settings.is_limit:
            say(f"Building and importing took {wording.duration(spent)}. The budget starts here.")
    elif settings.budget or not planner:
        settings = replace(settings, spent=spent)
    with common.progress() as show:
        progress = _progress(show, len(cases))
        result = comparison.compare(hosts, (base, head), cases, settings, progress)
    return result.model_copy(update={"review": review, "imports": imports})


def _announce(cases: int, settings: comparison.Settings) -> None:
    for line in wording.plan(cases, settings):
        say(line)


def _progress(show: Callable[[str], None], cases: int) -> comparison.Progress:
    def show_pair(pair: int, case: suite.Case, still_open: int) -> None:
        stages = {0: "Counting", comparison.PROFILING: "Profiling"}
        show(f"{stages.get(pair, f'Pair {pair}, {still_open} of {cases} open')}: {case}")

    return show_pair
