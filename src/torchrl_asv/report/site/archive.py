"""All stored runs, arranged for the pages. Each run is read once."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from torchrl_asv.changes.rule import limits
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading, Run
from torchrl_asv.store.shipped import is_shipped
from torchrl_asv.store.superseding import superseded_runs
from torchrl_asv.suite import Case, all_cases
from torchrl_asv.versions.places import Place, Places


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
    # By case: the number of each run that tried it, with its figures or why it has none.
    timelines: dict[int, list[list[Any]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def machine(self) -> str:
        return str(self.description["machine"])


def figures(reading: Reading) -> list[float | str | None]:
    """Returns a value and its interval as a page could show them, and a paired time's reference."""
    value, low, high, _, _, reference, _ = reading
    rounded: list[float | str | None] = [
        value and float(f"{value:.7g}"),
        low and float(f"{low:.7g}"),
        high and float(f"{high:.7g}"),
    ]
    return [*rounded, reference] if reference else rounded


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
        self._main = next(iter(places.branches), "")
        # By setup and case: the sort keys of its best point and of its newest.
        self._merits: dict[int, dict[int, tuple[bool, bool, float]]] = defaultdict(dict)
        self._ages: dict[int, dict[int, tuple[bool, float, int]]] = defaultdict(dict)
        # By the case of TorchRL's own work: the case that counts its calls, if one does.
        self._subjects = {
            n: self.counts.get(case.work, -1)
            for n, case in enumerate(self.cases)
            if self.is_subject(n)
        }

    def add(self, run: Run) -> Record:
        """Takes a run in, and returns all that it holds, for a file of its own."""
        place, setup = self.places.place(run.commit, run.data.date // 1000), self._setup(run)
        setup.tensordicts[place.commit] = run.notes.tensordict
        values: dict[int, Reading] = {}
        shown = {}
        reasons: Record = {"skipped": defaultdict(list), "failed": defaultdict(list)}
        for number, reading in self._readings(run):
            if reading.value is None:
                kind, reason = "failed" if reading.failed else "skipped", reading.failed
                reasons[kind][reason := reason or reading.skipped].append(number)
                setup.timelines[number].append([len(self.runs), f"{kind}: {reason}"])
            else:
                values[number], shown[number] = reading, figures(reading)
                setup.timelines[number].append([len(self.runs), *shown[number]])
        self._note(setup, place, values)
        self.runs.append(
            asdict(place)
            | {kind: sum(map(len, cases.values())) for kind, cases in reasons.items()}
            | {"file": _file_name(run), "setup": setup.number, "measured": len(values)}
            | {"tensordict": run.notes.tensordict, "release": place.commit in self._releases}
        )
        return {
            "values": shown,
            "limits": {n: self._limits(n, values) for n in values if n in self._subjects},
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

    def limits(self, number: int, reading: Reading, calls: float | None) -> list[list[float]]:
        """Returns the figures by which the rule for change tells one version from another."""
        counted = (self.cases[self._subjects[number]], calls) if calls else None
        return limits(self.cases[number], reading, counted)

    def calls(self, setup: Setup, number: int, commit: str) -> float | None:
        return setup.values.get(self.counts.get(self.cases[number].work, -1), {}).get(commit)

    def _limits(self, number: int, values: dict[int, Reading]) -> list[list[float]]:
        calls = values[counted].value if (counted := self._subjects[number]) in values else None
        rows = self.limits(number, values[number], calls)
        return [[float(f"{figure:.4g}") for figure in row] for row in rows]

    def age(self, place: Place) -> tuple[bool, float, int]:
        """Returns a sort key in which newer is larger, and the main branch above any other."""
        is_main = place.branch == self._main
        return is_main, place.rank if is_main else 0, place.date

    def _note(self, setup: Setup, place: Place, values: dict[int, Reading]) -> None:
        commit, age, is_release = place.commit, self.age(place), place.commit in self._releases
        merits, ages = self._merits[setup.number], self._ages[setup.number]
        for number, reading in values.items():
            value = setup.values[number][commit] = reading.value or 0
            if reading.reference and reading.error:
                setup.paired[number][commit] = reading.reference, reading.error
            if is_release:
                setup.at_releases[number][commit] = reading
            # A pull request is not a version that anyone runs.
            if place.branch or is_release:
                # The best version is on the main branch and paired, if any is.
                merit = age[0], bool(reading.reference), -value
                if number not in merits or merit > merits[number]:
                    setup.best[number], merits[number] = Point(place, reading), merit
                if number not in ages or age > ages[number]:
                    setup.newest[number], ages[number] = Point(place, reading), age

    def _setup(self, run: Run) -> Setup:
        if (key := (run.machine, run.environment)) not in self.setups:
            params = run.data.params
            shown = {name: params.get(name) for name in ("cpu", "num_cpu", "ram", "stack", "torch")}
            self.setups[key] = Setup(len(self.setups), {"machine": run.machine, **shown})
            self.setups[key].description["shipped"] = is_shipped(run.machine)
            self.setups[key].variables = run.data.env_vars
        return self.setups[key]
