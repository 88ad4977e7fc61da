"""The cases of the suite, and how patterns choose among them. Every layer speaks of cases."""

import ast
import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from torchrl_asv.errors import UserError
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.runs import case_name
from torchrl_asv_runtime.measures import COUNTS, MEASURES, Measure
from torchrl_asv_runtime.own_code import Kind
from torchrl_asv_runtime.workload import WORKERS_THRESHOLD

# The release against which stored times are measured.
DEFAULT_REFERENCE = "0.15.0"

# One case of each kind of env and collector.
ONE_OF_EACH_KIND = r"time_(rollout|collect)\(.CartPole-v1.(, 2)?(, .random.)?(, .cpu.)?\)"
# The same, with the counts and the overhead that belong to them.
ONE_OF_EACH_WITH_SERIES = ONE_OF_EACH_KIND.replace(
    "time_(rollout|collect)", r"(time|track)_(rollout|collect)\w*"
)
# The named selections, which `-b` takes as it takes a pattern.
CORE, ALL = "@core", "@all"
_SELECTIONS: dict[str, Callable[["Case"], object]] = {
    "@one-of-each": lambda case: re.search(ONE_OF_EACH_WITH_SERIES, str(case)),
    CORE: lambda case: case.is_core,
    ALL: lambda case: True,
}
_QUOTES = " '\"\u2018\u2019\u201c\u201d"
# As pasted, perhaps from Markdown or with the stack that `asv compare` adds.
_CASE_NAME = re.compile(
    r"[\s`^]*(?P<name>[\w.]+)\((?P<params>[^\\|*?()]+?),?\s*(?P<end>\))?( \[.*\])?[\s`$:]*"
)
# What a case takes over from its benchmark.
_TRAITS = (
    *("unit", "per", "noise_floor", "threshold", "uses_torchrl"),
    *("version", "timeout", "series", "timing", "needs_extension"),
)


@dataclass(frozen=True)
class Case:
    """One benchmark with one choice of parameters, which are Python literals as asv has them."""

    name: str
    params: tuple[str, ...]
    index: int
    param_names: tuple[str, ...] = ()
    # The rest is what the suite's Workload class says of it.
    unit: str = "seconds"
    per: str = "frame"
    noise_floor: float = 0
    threshold: float = 0.1
    in_process: bool = False
    uses_torchrl: bool = True
    version: str = ""
    # In seconds, where the class sets one of its own.
    timeout: float | None = None
    # For a series that is derived from a timing: its measure, and the timing's method.
    series: str | None = None
    timing: str | None = None
    # For a workload's timing: the release that it takes turns with when it is stored.
    reference: str | None = None
    # False for a plain asv class, which can't take turns.
    is_workload: bool = True
    # False if it can do without TorchRL's C++ extension.
    needs_extension: bool = True
    # Whether it runs when no benchmark is chosen.
    is_core: bool = True
    # For code that is not the suite's: the runtime's OwnCode as JSON, the head's if that differs,
    # and its kind.
    own: str | None = None
    head_own: str | None = None
    own_kind: Kind | None = None
    # The folders and arguments, as JSON, with which a host must first collect TorchRL's tests.
    preload: str | None = None
    # True if it may need all the memory, and if two copies of it might meet in one file.
    is_large: bool = False
    runs_alone: bool = False
    # True until a run has shown whether it has workers, which only a Workload class declares.
    may_have_workers: bool = False

    @property
    def id(self) -> str:
        return f"{self.name}-{self.index}" if self.params else self.name

    @property
    def is_on_gpu(self) -> bool:
        return "'cuda'" in self.params

    @property
    def is_script(self) -> bool:
        return self.own_kind == "script"

    @property
    def runs_at_once(self) -> bool:
        """Whether its two sides may work at the same time, on one core."""
        return self.in_process and not (self.runs_alone or self.is_on_gpu)

    @property
    def shares_cores(self) -> bool:
        """Whether other pairs may run beside it."""
        return self.runs_at_once and not self.is_large

    @property
    def is_count(self) -> bool:
        return any(self.series == measure.name for measure in COUNTS)

    @property
    def work(self) -> tuple[str, tuple[str, ...]]:
        """The work that is done: equal for a timing and the series derived from it."""
        owner, _, method = self.name.rpartition(".")
        return f"{owner}.{self.timing or method}", self.params

    @property
    def measure(self) -> Measure:
        """Its row in the table. A stored series of a later release's measure reads as a time."""
        return MEASURES.get(self.series or "time", MEASURES["time"])

    @property
    def is_timed(self) -> bool:
        """Whether its number comes from the runtime's stopwatch."""
        return bool(self.reference) or self.series == "overhead"

    def of_measure(self, name: str) -> "Case":
        """Returns the series that a timing has for another measure."""
        (owner, dot, method), measure = self.name.rpartition("."), MEASURES[name]
        derived = f"{owner}{dot}track_{method.removeprefix('time_')}_{name}"
        return replace(
            self,
            name=derived if method.startswith("time_") else f"{self.name} ({name})",
            series=name,
            timing=method,
            unit=measure.unit,
            per=self.per if "{per}" in measure.about else "",
            threshold=measure.threshold or self.threshold,
            noise_floor=measure.floor,
        )

    def with_workers(self) -> "Case":
        threshold = max(self.threshold, WORKERS_THRESHOLD)
        return replace(self, in_process=False, threshold=threshold, may_have_workers=False)

    @property
    def values(self) -> list[Any]:
        return list(map(_value, self.params))

    @property
    def arguments(self) -> dict[str, str]:
        return dict(zip(self.param_names, self.params, strict=True))

    def __str__(self) -> str:
        return case_name(self.name, self.params)


def _value(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        # A plain asv class may take any object.
        return literal


def cases_of(entry: Benchmark) -> list[Case]:
    """Returns the cases of an entry in asv's benchmarks.json, in the order of its results."""
    traits = {key: getattr(entry, key) for key in _TRAITS}
    traits |= {"in_process": bool(entry.in_process), "is_workload": entry.in_process is not None}
    if traits["is_workload"] and (entry.type == "time" or entry.series == "first_use"):
        traits["reference"] = entry.reference or DEFAULT_REFERENCE
    cases = (
        Case(entry.name, params, index, tuple(entry.param_names), **traits)
        for index, params in enumerate(itertools.product(*entry.params))
    )
    return [case if _is_in(entry.core, case) else replace(case, is_core=False) for case in cases]


def _is_in(core: bool | dict[str, list[str]], case: Case) -> bool:
    if isinstance(core, bool):
        return core
    return all(case.arguments.get(name) in values for name, values in core.items())


def all_cases(benchmarks: Iterable[Benchmark]) -> list[Case]:
    return [case for benchmark in benchmarks for case in cases_of(benchmark)]


def workload_methods(benchmarks: Iterable[Benchmark]) -> list[Benchmark]:
    """Returns what Workload classes define themselves, without the series derived from it."""
    return [entry for entry in benchmarks if entry.in_process is not None and not entry.series]


def comparable_cases(benchmarks: Sequence[Benchmark]) -> list[Case]:
    """Returns the cases that can take turns."""
    return all_cases(workload_methods(benchmarks))


def as_regex(pattern: str) -> str:
    """Returns the regular expression for a `-b`, which may also be a case's name as we print it."""
    spellings = []
    with contextlib.suppress(re.error):
        spellings.append(re.compile(pattern).pattern)
    if match := _CASE_NAME.fullmatch(pattern):
        # A shell may have taken the quotes, and an editor changed them.
        values = (re.escape(value.strip(_QUOTES)) for value in match["params"].split(","))
        params = ", ".join(f"'?{value}'?" for value in values)
        name = re.escape(match["name"]) + rf"\({params}" + (r"\)" if match["end"] else "")
        return f"(?:{'|'.join([*spellings, name])})"
    if not spellings:
        raise UserError(
            f"The benchmark pattern {pattern!r} is not a regular expression, nor a case's name. "
            r"Write a literal bracket as \( or \)."
        )
    return pattern


def check_patterns(patterns: Iterable[str]) -> None:
    for pattern in patterns:
        as_regex(pattern)


def spell_out(pattern: str, cases: Sequence[Case]) -> str:
    """Returns the regular expression for a named selection, and any other pattern as it is."""
    if holds := _SELECTIONS.get(pattern.strip(_QUOTES).lower().replace("_", "-")):
        return f"^(?:{'|'.join(re.escape(str(case)) for case in cases if holds(case))})$"
    if pattern.startswith("@") and not any(re.search(as_regex(pattern), str(c)) for c in cases):
        raise UserError(f"There is no selection {pattern}. Give one of {', '.join(_SELECTIONS)}.")
    return pattern


def select(
    cases: Sequence[Case], patterns: Sequence[str], kind: str = "benchmark that can be compared"
) -> list[Case]:
    """Returns the cases that a pattern matches, as in asv, or else the core that runs TorchRL."""
    if not patterns:
        return [case for case in cases if case.uses_torchrl and case.is_core]
    regexes = {pattern: as_regex(spell_out(pattern, cases)) for pattern in patterns}
    for pattern in patterns:
        if not any(re.search(regexes[pattern], str(case)) for case in cases):
            names = ", ".join(dict.fromkeys(case.name.rpartition(".")[0] for case in cases))
            raise UserError(
                f"No {kind} matches {pattern!r}. A pattern is searched for "
                f"in names like {cases[0]}. The classes are: {names}."
            )
    return [c for c in cases if any(re.search(p, str(c)) for p in regexes.values())]
