"""`torchrl-asv profile`."""

from dataclasses import replace
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.build.builds import Build
from torchrl_asv.build.extension import NOT_ASKED_FOR
from torchrl_asv.commands import common, options, subject
from torchrl_asv.commands.subject import Subject
from torchrl_asv.errors import UserError
from torchrl_asv.measure.comparison import describe
from torchrl_asv.measure.one_version import CaseProfile, VersionProfile, profile_case
from torchrl_asv.measure.pair import Pair
from torchrl_asv.own.cases import cases_of
from torchrl_asv.report import version_profile, wording
from torchrl_asv.report.page import profile_page
from torchrl_asv.report.terminal import print_lines
from torchrl_asv.resolve.names import find_source, find_tensordict


def profile(
    name: Annotated[str, typer.Argument(help="A version, as `compare` takes it.")],
    bench: Annotated[
        list[str] | None,
        typer.Option("--bench", "-b", metavar="REGEX", help="The cases to profile. Repeatable."),
    ] = None,
    json_file: common.JsonFile = None,
    html: common.HtmlFile = None,
    script: subject.ScriptFile = None,
    pytest: subject.Tests = None,
    python: subject.Python = None,
    timeout: subject.Timeout = None,
    arguments: subject.Passed = None,
) -> None:
    """Show where the time and the memory go, on one version."""
    if not (bench or script or pytest) or (script and script[1:]):
        raise UserError("Say what to profile: one --script FILE, --pytest PATH or -b REGEX.")
    patterns = subject.patterns_of(bench, False, bool(script or pytest))
    json_file, html = options.output_files(json=json_file, html=html)
    measured = Subject.open([name], script or [], pytest, arguments, python, timeout)
    source, cases = find_source(measured.names[0], measured.project.history), []
    if not measured.own:
        every = suite.comparable_cases(common.suite_of(measured.conf))
        cases = suite.select([c for c in every if c.unit == "seconds"], patterns, "timing")
        measured.resolver.prepare_for(cases)
    resolver, hosts, (given,) = measured.resolver, measured.hosts, measured.tensordicts
    tensordict = find_tensordict(given, measured.project.tensordicts) if given else None
    measured.project.keep_history()

    def build() -> Build:
        return resolver.builds.make(resolver.resolve(source, None, hosts.get, tensordict))

    def of_case(case: suite.Case) -> CaseProfile:
        show(f"Profiling: {case}")
        # With no other side, the case has the machine to itself.
        found = profile_case(
            Pair(hosts, {"head": build()}, measured.timeout), replace(case, is_large=True)
        )
        if found.absence and NOT_ASKED_FOR in found.absence.reason and not resolver.extension:
            resolver.extension = True
            return of_case(case)
        return found

    if measured.own:
        every = cases_of(measured.own, patterns, hosts, [build()], measured.timeout)
        cases = [case for case in every if case.unit == "seconds"]
    with common.progress() as show:
        result = VersionProfile(version=describe(build()), benchmarks=list(map(of_case, cases)))
    if json_file:
        common.write_json(json_file, {"schema": 1, **result.model_dump(mode="json")})
    if html:
        html.write_text(profile_page(result), encoding="utf-8")
    print_lines(console := common.output(), [wording.version(result.version)])
    for found in result.benchmarks:
        print_lines(
            console, [(found.case, "bold"), *map("  {}".format, version_profile.lines(found))]
        )
    if all(found.seconds is None for found in result.benchmarks):
        raise typer.Exit(common.COULD_NOT_MEASURE)
