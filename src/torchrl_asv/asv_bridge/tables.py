"""The table of `asv compare` and `asv continuous`: asv's columns and marks, for our findings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from asv import util
from asv.commands import compare
from asv.console import log
from asv_runner.console import color_print
from tabulate import tabulate

from torchrl_asv.errors import UserError
from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.store.asv_files import Benchmark, read_suite
from torchrl_asv.store.damage import sound_run
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.runs import Reading, result_files
from torchrl_asv.suite import Case, cases_of

# By mark, as asv has them.
_TITLES = {
    "-": "Benchmarks that have improved:",
    "*": "Benchmarks that have improved:",
    " ": "Benchmarks that have stayed the same:",
    "+": "Benchmarks that have got worse:",
    "!": "Benchmarks that have got worse:",
    "x": "Benchmarks that are not comparable:",
}


class Row(NamedTuple):
    case: Case
    base: Reading
    head: Reading
    # None if a side has no number, or the two numbers are not of the same kind.
    finding: Finding | None
    # Shown if the table has more than one.
    environment: str = ""

    @classmethod
    def of(cls, case: Case, base: Reading, head: Reading, threshold: float, stats: bool) -> "Row":
        """Returns the row of two stored readings. Without `stats` their intervals are left out."""
        if base.value is None or head.value is None or base.kind != head.kind:
            return cls(case, base, head, None)
        ends = (base, head) if stats else (Reading(base.value), Reading(head.value))
        estimate = Estimate.of_readings(*ends, case.noise_floor)
        return cls(case, base, head, finding_of(case, threshold, estimate))

    @property
    def mark(self) -> str:
        if self.finding:
            return {"slower": "+", "faster": "-"}.get(self.finding.verdict, " ")
        if bool(self.base.failed) != bool(self.head.failed):
            return "!" if self.head.failed else "*"
        return " " if None in (self.base.value, self.head.value) else "x"

    def cells(self, is_alone: bool) -> list[str]:
        values, ratio = [self.base.value, self.head.value], "n/a"
        if (found := self.finding) and found.ratio:
            values = [found.base_value, found.head_value]
            ratio = "~" * (found.verdict == "unknown") + f"{found.ratio:.2f}"
        texts = [
            util.human_value(math.nan if value is None and not r.failed else value, self.case.unit)
            for value, r in zip(values, (self.base, self.head), strict=True)
        ]
        return [
            self.mark,
            *texts,
            ratio,
            str(self.case) + f" [{self.environment}]" * (not is_alone),
        ]


def print_table(rows: list[Row], commits: list[str], names: Any, options: Any) -> None:
    """Prints rows between two commits. `names` has git's name for each, and `options` are asv's."""
    base, head = (f"[{c[:8]}]" + f" <{names[c]}>" * bool(names[c]) for c in commits)
    headers = ["Change", f"Before {base}", f"After {head}", "Ratio", "Benchmark (Parameter)"]
    rows = sorted(rows, key=lambda row: str(row.case))
    if options.sort == "ratio":
        rows.sort(key=lambda row: -row.finding.log_ratio if row.finding else 0)
    is_alone = len({row.environment for row in rows}) == 1
    tables: dict[str, list[list[str]]] = defaultdict(list)
    for row in (row for row in rows if not (options.only_changed and row.mark in " x*")):
        title = _TITLES[row.mark] if options.split else "All benchmarks:"
        tables[title].append(row.cells(is_alone))
    log.flush()
    for title in sorted(tables, key=[*_TITLES.values(), "All benchmarks:"].index):
        if not options.only_changed:
            color_print(f"\n{title}\n")
        print(tabulate(tables[title], headers, tablefmt="github", disable_numparse=True))


class Compare(compare.Compare):
    """`asv compare`, which judges stored numbers with the threshold of its --factor."""

    @classmethod
    def print_table(cls, conf: Any, *commits: str, **named: Any) -> None:
        options = SimpleNamespace(**named)
        base, head = (dict(_stored(conf, commit, options)) for commit in commits)
        for commit, side in zip(commits, (base, head), strict=True):
            if not side:
                raise UserError(f"Did not find results for commit {commit}")
        rows, either = [], base | head
        for key, (known, _) in either.items():
            (case, old), (other, new) = (side.get(key, (known, Reading())) for side in (base, head))
            row = Row.of(case, old, new, options.factor - 1, options.use_stats)
            finding = row.finding if case.version == other.version else None
            rows.append(row._replace(finding=finding, environment=key[0]))
        print_table(rows, list(commits), options.commit_names, options)


def _stored(conf: Any, commit: str, options: Any) -> Iterator[tuple[Any, tuple[Case, Reading]]]:
    """Yields each case that a commit has tried, in the version that it had then."""
    results = conf.torchrl_project.results
    paths = (path for path in result_files(results, commit) if path.parent.name == options.machine)
    suite = read_suite(results)
    for run in filter(None, (sound_run(path, log.warning) for path in paths)):
        if options.env_names is None or run.environment in options.env_names:
            for name in run.names:
                row = run.row(name)
                listed = suite.get(name, Benchmark(name=name, unit=""))
                readings = run.readings(name, row.version)
                for case in cases_of(
                    listed.replace(params=row.params, version=row.version, core=True)
                ):
                    if case.params in readings:
                        key = f"{run.machine}/{run.environment}", str(case)
                        yield key, (case, readings[case.params])
