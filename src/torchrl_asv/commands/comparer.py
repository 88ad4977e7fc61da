"""Builds two sides and compares cases on them, with the progress that a user sees."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from torchrl_asv import suite
from torchrl_asv.build.builds import Build
from torchrl_asv.build.extension import NOT_ASKED_FOR
from torchrl_asv.commands import common
from torchrl_asv.commands.common import say
from torchrl_asv.commands.sides import Sides
from torchrl_asv.commands.subject import Subject
from torchrl_asv.measure import comparison
from torchrl_asv.measure.reports import Comparison
from torchrl_asv.measure.settings import SMALLEST_BUDGET_SECONDS, Settings
from torchrl_asv.own.cases import cases_of
from torchrl_asv.processes.host import JobError
from torchrl_asv.report import plans, wording
from torchrl_asv.suite import Case


@dataclass
class Comparer:
    subject: Subject
    sides: Sides
    settings: Settings
    start: float = field(default_factory=time.monotonic)

    def suite_cases(self) -> list[Case]:
        return suite.comparable_cases(common.suite_of(self.subject.conf))

    def of_the_suite(self, patterns: list[str]) -> Comparison:
        cases = suite.select(self.suite_cases(), patterns or self.subject.conf.default_patterns)
        self.announce(cases)
        if not patterns:
            say("-b or --one-of-each chooses fewer cases, and so does naming only the head.")
        self.subject.resolver.prepare_for(cases)
        return self.compare(self.build(), cases)

    def of_own_code(self, patterns: list[str]) -> Comparison:
        subject, builds = self.subject, self.build()
        assert subject.own
        cases = cases_of(subject.own, patterns, subject.hosts, builds, self.settings.timeout)
        self.announce(cases)
        result = self.compare(builds, cases)
        found = dict(zip(cases, result.benchmarks, strict=True))
        if again := [c for c in cases if any(NOT_ASKED_FOR in a.reason for a in found[c].absences)]:
            subject.resolver.extension = True
            builds, self.start = self.build(), time.monotonic()
            found |= zip(again, self.compare(builds, again).benchmarks, strict=True)
            result.benchmarks = list(found.values())
        if cases[0].is_script and builds[0].path != builds[1].path:
            try:
                result.imports = subject.hosts.imports(builds[0]), subject.hosts.imports(builds[1])
            except JobError:
                return result
        return result

    def build(self) -> tuple[Build, Build]:
        resolver, hosts = self.subject.resolver, self.subject.hosts
        self.subject.project.keep_history()
        base, head = map(resolver.builds.make, self.sides.resolve(resolver, hosts.get))
        # On a slow machine they alone could use up a small budget.
        hosts.wait_for_imports(base, head)
        return base, head

    def announce(self, cases: Sequence[Case]) -> None:
        for line in plans.comparison(cases, self.settings):
            say(line)

    def compare(self, builds: tuple[Build, Build], cases: Sequence[Case]) -> Comparison:
        settings, spent = self.settings, time.monotonic() - self.start
        if settings.budget_for(cases) - spent <= SMALLEST_BUDGET_SECONDS / 2:
            if settings.is_limit:
                took = wording.duration(spent)
                say(f"Building and importing took {took}. The budget starts here.")
        elif settings.budget:
            settings = replace(settings, spent=spent)
        with common.progress() as show:

            def show_pair(pair: int, case: Case, still_open: int) -> None:
                stages = {0: "Counting", comparison.PROFILING: "Profiling"}
                show(f"{stages.get(pair, f'Timing, {still_open} of {len(cases)} open')}: {case}")

            return comparison.compare(self.subject.hosts, builds, cases, settings, show_pair)
