"""`torchrl-asv blame`."""

import time
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.asv_bridge.machine import load_machine
from torchrl_asv.build.extension import NOT_ASKED_FOR
from torchrl_asv.commands import common, options, subject
from torchrl_asv.commands.common import COULD_NOT_MEASURE, say
from torchrl_asv.commands.subject import Subject
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.reports import CaseSearch
from torchrl_asv.measure.side import NotMeasuredError, unless_skipped
from torchrl_asv.own.cases import cases_of
from torchrl_asv.processes.deadline import Deadline
from torchrl_asv.report.blame_terminal import print_blame
from torchrl_asv.report.blame_wording import culprit, size
from torchrl_asv.report.records import blame_record, finding_record
from torchrl_asv.report.wording import plural
from torchrl_asv.resolve.names import find_commit
from torchrl_asv.resolve.ranges import line_between
from torchrl_asv.search.blame import Blame, further_searches
from torchrl_asv.search.journal import Journal
from torchrl_asv.search.probe import SearchContext
from torchrl_asv.search.stored import StoredResults
from torchrl_asv.store import logs
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record
from torchrl_asv.suite import Case
from torchrl_asv.versions.links import Links


def blame(
    good: Annotated[str, typer.Argument(help="The older end: a commit, branch or tag.")],
    bad: Annotated[str, typer.Argument(help="The newer end, which may be a pull request too.")],
    bench: common.Bench = None,
    one_of_each: common.OneOfEach = False,
    json_file: common.JsonFile = None,
    budget: common.Budget = None,
    threshold: common.Threshold = None,
    script: subject.ScriptFile = None,
    tests: subject.Tests = None,
    python: subject.Python = None,
    timeout: subject.Timeout = None,
    arguments: subject.Passed = None,
) -> None:
    """Name each commit that made a benchmark slower or faster, and the project behind it."""
    patterns = subject.patterns_of(bench, one_of_each, bool(script or tests))
    json_file = json_file and options.output_file(json_file)
    deadline = Deadline(None if budget is None else options.parse_budget(budget))
    smallest = None if threshold is None else options.parse_threshold(threshold)
    if script and script[1:]:
        raise UserError("blame searches the history of one script. Give --script once.")
    measured = Subject.open([good, bad], script or [], tests, arguments, python, timeout)
    conf, project = measured.conf, measured.project
    history = project.history
    ends = (find_commit(name, history) for name in measured.names)
    timeline = project.timeline(line_between(next(ends), next(ends), history.repository, say))
    listing, cases = [], []
    if not measured.own:
        listing = common.suite_of(conf)
        cases = suite.select(suite.comparable_cases(listing), patterns or conf.default_patterns)
    if len(timeline.stretches) == 1:
        common.output().print("No change: all these commits have one build.")
        if json_file:
            common.write_json(json_file, blame_record([], deadline.elapsed))
        return

    environment = configuration.find_environment(conf)
    if measured.own:
        cases = _own_cases(measured, patterns, timeline.commits)
    place = {"machine": load_machine().machine, "environment": environment.name}
    counts = [case for case in suite.all_cases(listing) if case.series == "calls"]
    stored = StoredResults(project, place["machine"], environment.name, counts, timeline)
    journal = Journal(project.journals, place, timeline.commits[0], timeline.commits[-1], cases)
    results = list(map(CaseSearch, cases))

    def stamped(finding: Finding) -> Record:
        return finding_record(finding.replace(**place, measured=round(time.time())))

    def keep(change: Finding) -> None:
        say(f"Found {culprit(change)} for {change.case}: {size(change)}")
        if measured.is_pinned:
            logs.changes(project.results).add([stamped(change)])

    builds = plural(len(timeline.stretches), "build")
    verb = "Resuming the search of" if journal.is_resumed else "Searching"
    say(f"{verb} {builds} for {plural(len(cases), 'case')}.")
    if not (patterns or measured.own):
        say("The core selection can take days. -b or --one-of-each chooses fewer.")
    with deadline.enforced(), common.progress() as show:
        if not measured.own:
            measured.resolver.prepare_for(cases)
        project.keep_history()
        context = SearchContext(measured.resolver, measured.hosts, journal, measured.timeout, show)
        search = Blame(context, timeline, Links.of(history, conf.project_url), smallest, len(cases))
        stored.refresh()
        for result in results:
            search.investigate(result, () if result.timing else _hints(stored, result.case), keep)
            # The loop comes to these too.
            results += further_searches(result)
            if measured.is_pinned:
                logs.checks(project.results).add(map(stamped, result.checks))

    if json_file:
        common.write_json(json_file, blame_record(results, deadline.elapsed))
    print_blame(results, common.output())
    if measured.is_pinned and any(result.changes for result in results):
        common.output().print("Next, to see it on the site: asv publish && asv preview")
    if not deadline.has_struck:
        journal.close()
    if not any(result.overall and result.overall.ratio for result in results):
        raise typer.Exit(COULD_NOT_MEASURE)


def _own_cases(measured: Subject, patterns: list[str], commits: list[str]) -> list[Case]:
    """Returns the cases of the user's code, as the two ends of the range list them."""
    resolver, hosts, builds = measured.resolver, measured.hosts, []
    assert measured.own
    for commit in (commits[0], commits[-1]):
        try:
            source = resolver.history.source(commit)
            builds.append(resolver.builds.make(resolver.resolve(source, host_for=hosts.get)))
        except BuildError:
            if commit == commits[-1] and not builds:
                raise
    cases = cases_of(measured.own, patterns, hosts, builds, measured.timeout)
    for case in cases:
        try:
            run = Pair(hosts, {"head": builds[-1]}, measured.timeout).ask(case, {"do": "time"})
            unless_skipped("head", run["head"])
        except NotMeasuredError as error:
            resolver.extension |= NOT_ASKED_FOR in error.absences[0].reason
    return cases


def _hints(stored: StoredResults, case: Case) -> list[int]:
    """Returns where backfill saw the calls move, since they may move back before the end."""
    own = (series for series in stored.series() if series.case.work == case.work)
    return [
        end for series in own for gap in series.differing_gaps() for end in (gap.start, gap.end)
    ]
