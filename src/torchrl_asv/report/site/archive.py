"""All stored runs, arranged for the pages. Each run is read once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from torchrl_asv.changes.rule import limits
from torchrl_asv.history.places import Place, Places
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading, Run
from torchrl_asv.store.superseding import superseded_runs
from torchrl_asv.suite import Case, all_cases


class Point(NamedTuple):
    place: Place
    reading: Reading


@dataclass
class Setup:
    """One machine with one stack. Times compare only within it."""

    number: int
    description: Record
    # By case, then by commit.
    values: dict[int, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    at_releases: dict[int, dict[str, Reading]] = field(default_factory=lambda: defaultdict(dict))
    best: dict[int, Point] = field(default_factory=dict)
    newest: dict[int, Point] = field(default_factory=dict)
    # By case, then by commit: a paired time's reference and standard error.
    paired: dict[int, dict[str, tuple[str, float]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    # Those of asv's matrix, which tell two setups of one machine and stack apart.
    variables: dict[str, str] = field(default_factory=dict)
    # What the rule for change has found, once it has been asked.
    changes: list[Any] | None = None
    # By commit: the version of tensordict that it ran with.
    tensordicts: dict[str, str | None] = field(default_factory=dict)


def figures(reading: Reading) -> list[float | str | None]:
    """Returns a value and its interval as a page could show them, and a paired time's reference."""
    rounded = [number and float(f"{number:.7g}") for number in reading[:3]]
    return [*rounded, *filter(None, [reading.reference])]


def _file_name(run: Run) -> str:
    """Returns a name that is the same in every publish, for a page that has stayed open."""
    return hashlib.sha256(f"{run.machine}/{run.path.name}".encode()).hexdigest()[:16]


class Archive:
    """The cases, runs and values that the pages are made from."""

    def __init__(self, benchmarks: Iterable[Record], places: Places) -> None:
        self.places = places
        self.benchmarks = sorted((Benchmark(**b) for b in benchmarks), key=lambda b: b.name)
        # The pages know a case by its place in this list.
        self.cases: list[Case] = all_cases(self.benchmarks)
        self.numbers = {(case.name, case.params): n for n, case in enumerate(self.cases)}
        self.counts = {c.work: n for n, c in enumerate(self.cases) if c.series == "calls"}
        self.setups: dict[tuple[str, str], Setup] = {}
        self.runs: list[Record] = []
        self._releases = {place.commit for place in places.releases}

    def add(self, run: Run) -> Record:
        """Takes a run in, and returns all that it holds, for a file of its own."""
        place, setup = self.places.place(run.commit, run.data.date // 1000), self._setup(run)
        setup.tensordicts[place.commit] = run.notes.tensordict
        values: dict[int, Reading] = {}
        age = self.age(place)
        reasons: Record = {"skipped": defaultdict(list), "failed": defaultdict(list)}
        for number, reading in self._readings(run):
            if reading.value is None:
                kind = "failed" if reading.failed else "skipped"
                reasons[kind][reading.failed or reading.skipped].append(number)
            else:
                values[number] = reading
                self._note(setup, number, Point(place, reading), age)
        self.runs.append(
            asdict(place)
            | {kind: sum(map(len, cases.values())) for kind, cases in reasons.items()}
            | {"file": _file_name(run), "setup": setup.number, "measured": len(values)}
            | {"tensordict": run.notes.tensordict, "release": place.commit in self._releases}
        )
        return {
            "values": {number: figures(reading) for number, reading in values.items()},
            "limits": {n: self._limits(n, values) for n in values if self.is_subject(n)},
            **reasons,
            "shared": run.notes.shared_with,
            "kernel": run.notes.kernel,
            "superseded": [
                {"case": number, "figures": figures(reading), "tensordict": old.notes.tensordict}
                for old in superseded_runs(run)
                for number, reading in self._readings(old)
            ],
        }

    def _readings(self, run: Run) -> Iterator[tuple[int, Reading]]:
        for benchmark in self.benchmarks:
            for params, reading in run.readings(benchmark.name, benchmark.version).items():
                if (number := self.numbers.get((benchmark.name, params))) is not None:
                    yield number, reading

    def is_subject(self, number: int) -> bool:
        """Says whether a case measures TorchRL itself: no baseline, and no derived series."""
        return self.cases[number].uses_torchrl and not self.cases[number].series

    def _limits(self, number: int, values: dict[int, Reading]) -> list[list[float]]:
        case = self.cases[number]
        counted = self.counts.get(case.work, -1)
        calls = values.get(counted, Reading()).value
        rows = limits(case, values[number], (self.cases[counted], calls) if calls else None)
        return [[float(f"{figure:.4g}") for figure in row] for row in rows]

    def age(self, place: Place) -> tuple[bool, float, int]:
        """Returns a sort key in which newer is larger, and the main branch above any other."""
        is_main = place.branch == next(iter(self.places.branches), "")
        return is_main, place.rank if is_main else 0, place.date

    def _note(self, setup: Setup, number: int, point: Point, age: tuple[bool, float, int]) -> None:
        place, value = point.place, point.reading.value or 0
        setup.values[number][place.commit] = value
        if point.reading.reference and point.reading.error:
            setup.paired[number][place.commit] = point.reading.reference, point.reading.error
        is_release = place.commit in self._releases
        if is_release:
            setup.at_releases[number][place.commit] = point.reading
        # A pull request is not a version that anyone runs.
        if place.branch or is_release:
            if number not in setup.best or self._merit(point) > self._merit(setup.best[number]):
                setup.best[number] = point
            if number not in setup.newest or age > self.age(setup.newest[number].place):
                setup.newest[number] = point

    def _merit(self, point: Point) -> tuple[bool, bool, float]:
        """Returns a sort key for the best version: on the main branch and paired, if any is."""
        return self.age(point.place)[0], bool(point.reading.reference), -(point.reading.value or 0)

    def _setup(self, run: Run) -> Setup:
        if (key := (run.machine, run.environment)) not in self.setups:
            params = run.data.params
            shown = {name: params.get(name) for name in ("cpu", "num_cpu", "ram", "stack", "torch")}
            self.setups[key] = Setup(len(self.setups), {"machine": run.machine, **shown})
            self.setups[key].variables = run.data.env_vars
        return self.setups[key]
