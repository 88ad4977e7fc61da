"""A review: times the cases, tests and benchmarks that a diff leads to."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from torchrl_asv import suite
from torchrl_asv.build.builds import Build
from torchrl_asv.build.wheels import Files, Wheels
from torchrl_asv.commands import common
from torchrl_asv.commands.comparer import Comparer
from torchrl_asv.errors import UserError
from torchrl_asv.measure.comparison import describe
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.review import Choice, Code, Review
from torchrl_asv.own.cases import Own, cases_of
from torchrl_asv.report import review_wording
from torchrl_asv.review import tests
from torchrl_asv.review.account import account
from torchrl_asv.review.choice import Chooser
from torchrl_asv.review.diff import Diff, Edit, diff_of, edits_between
from torchrl_asv.review.plan import Planner
from torchrl_asv.review.reach import ReachMap, Tracer
from torchrl_asv.suite import Case
from torchrl_asv.versions.sources import Source
from torchrl_asv_runtime.own_code import OwnCode

# Of the benchmarks that a change adds or edits. Some of TorchRL's take minutes to set up.
MOST_BENCHMARKS, BENCHMARK_SECONDS = 3, 20


def review(comparer: Comparer, name: str | None, patterns: list[str]) -> Comparison:
    subject = comparer.subject
    sides = comparer.sides = comparer.sides.with_both_tensordicts(lambda: subject.resolver)
    wheels = Wheels(subject.project.index, subject.project.cache)
    diff = diff_of(
        [(sides.base, sides.head), (sides.base_tensordict, sides.head_tensordict)], wheels
    )
    against = None if sides.base is sides.head else sides.base.label
    kinds = {edit.key: "edited" if edit.overrides else edit.kind for edit in diff.edits}.values()
    common.say(review_wording.opening(name or sides.head.label, against, kinds))
    if not (diff.edits or patterns):
        result = Comparison(base=_unbuilt(sides.base), head=_unbuilt(sides.head), review=Review())
    elif subject.own:
        result = comparer.of_own_code(patterns)
        result.review = Review(len(kinds))
    else:
        with tempfile.TemporaryDirectory(prefix="trlasv-") as scratch:
            result = _Review(comparer, diff, wheels, Path(scratch)).run(patterns)
    result.review = replace(result.review or Review(), start=sides.start, commits=sides.commits)
    return result


def _unbuilt(source: Source) -> Version:
    return Version(source.label, source.commit, source.version, "")


@dataclass
class _Review:
    _comparer: Comparer
    _diff: Diff
    _wheels: Wheels
    _scratch: Path

    def run(self, patterns: list[str]) -> Comparison:
        comparer, subject = self._comparer, self._comparer.subject
        every, settings = comparer.suite_cases(), comparer.settings
        given = suite.select(every, patterns) if patterns else []
        planner = Planner(self._diff, every, ReachMap(subject.project.reach_map), given)
        subject.resolver.extension = planner.needs_extension()
        builds = comparer.build()
        tested: dict[Edit, Case] = {}
        reasons: dict[Edit, str] = {}
        with common.progress() as show:
            tracer = Tracer(subject.hosts, subject.project.cache, settings.timeout, show)
            cases, plan = planner.plan(*builds, tracer, settings.budget)
            if not (given or subject.hosts.get(builds[1]).cannot_import):
                tested, reasons = self._tests(planner.chooser, cases, builds, show)
                theirs = self._benchmarks(builds, show)
                cases, plan = (
                    cases + list(theirs),
                    replace(plan, chosen=(*plan.chosen, *theirs.values())),
                )
        result = Comparison(base=describe(builds[0]), head=describe(builds[1]))
        if cases := [*cases, *tested.values()]:
            comparer.announce(cases)
            result = comparer.compare(builds, cases)
        findings = dict(zip(cases, result.benchmarks, strict=True))
        result.review, result.benchmarks = account(plan, planner.chooser, findings, tested, reasons)
        return result

    def _tests(
        self,
        chooser: Chooser,
        cases: Sequence[Case],
        builds: tuple[Build, Build],
        show: Callable[[str], None],
    ) -> tuple[dict[Edit, Case], dict[Edit, str]]:
        """Returns a case of the base's tests for each function that no case times, or why none."""
        edited = (e for e in self._diff.edits if e.kind == "edited" and e.function[0] != "<")
        untimed = [edit for edit in edited if not chooser.is_timed(edit, cases)]
        reasons = {
            e: "its decorators differ, which no test times" for e in untimed if e.is_wrapped_anew
        }
        untimed = [edit for edit in untimed if edit not in reasons]
        # First those that not even a set-up runs.
        untimed.sort(key=lambda edit: bool(chooser.cases_of(edit).intersection(cases)))
        found: dict[Edit, Case] = {}
        reasons |= dict.fromkeys(untimed[tests.MOST_FUNCTIONS :], "too many functions were edited")
        for base, _ in self._diff.projects:
            own = [
                e for e in untimed[: tests.MOST_FUNCTIONS] if e.file.startswith(f"{base.package}/")
            ]
            files = self._wheels.read(base, "test") if own else {}
            names = {
                edit: [edit.function, *chooser.relatives.callers(edit)] for edit in own if files
            }
            if any((likely := tests.likely_tests(files, names)).values()):
                subject = self._comparer.subject
                folder = self._write(f"base-{base.package}", files)
                search = tests.Search(
                    subject.hosts, builds, folder, self._pytest, subject.timeout, show
                )
                found |= search.cases(likely)
                reasons |= search.reasons
        return found, reasons

    def _benchmarks(
        self, builds: tuple[Build, Build], show: Callable[[str], None]
    ) -> dict[Case, Choice]:
        """Returns the first case of each pytest-benchmark test that the change adds or edits."""
        found: dict[Case, Choice] = {}
        subject = self._comparer.subject
        for base, head in self._diff.projects:
            files = self._wheels.read(head, "benchmarks")
            edits = edits_between(self._wheels.read(base, "benchmarks"), files)
            own = [e for e in edits if e.kind != "deleted" and re.search(r"\btest\w*$", e.function)]
            folder = self._write(f"head-{head.package}", files if own else {})
            for file in dict.fromkeys(edit.file for edit in own[:MOST_BENCHMARKS]):
                show(f"Collecting: {file}")
                packages = list(map(str, self._pytest))
                code = OwnCode("pytest", str(folder / file), str(folder), packages=packages)
                with contextlib.suppress(UserError):
                    cases = cases_of(Own(code), [], subject.hosts, builds, subject.timeout)
                    for edit in own[:MOST_BENCHMARKS]:
                        name = f"{edit.file}::{edit.function.replace('.', '::')}"
                        for case in [c for c in cases if c.name.partition("[")[0] == name][:1]:
                            case = replace(case, timeout=min(subject.timeout, BENCHMARK_SECONDS))
                            found[case] = Choice(str(case), "benchmark", Code(file, edit.function))
        return found

    @cached_property
    def _pytest(self) -> list[Path]:
        """The folders that hold pytest, unless the stack has it."""
        subject = self._comparer.subject
        # Kept, since the cache may evict what nothing holds.
        self._lent = subject.with_pytest(subject.hosts.stack).lent
        return [entry.path for entry in self._lent]

    def _write(self, name: str, files: Files) -> Path:
        for file, data in files.items():
            (path := self._scratch / name / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return self._scratch / name
