"""All stored runs, arranged by machine and case for the pages and for asv's graphs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from torchrl_asv.judge.lines import Line, lines_of
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.finding import Finding, name_of
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading, Run
from torchrl_asv.store.shipped import is_shipped
from torchrl_asv.suite import Case, all_cases
from torchrl_asv.versions.places import Place, Places


@dataclass(eq=False)
class Setup:
    """One machine with one stack. Times compare only within it."""

    number: int
    machine: str
    description: Record
    places: Places
    cases: list[Case]
    # By case, then by commit. A case that was tried and gave no number is not here.
    readings: dict[int, dict[str, Reading]] = field(default_factory=lambda: defaultdict(dict))
    # By commit: the version of tensordict that it ran with.
    tensordicts: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[Line]:
        """The series along each branch and over the releases. Ask once all runs are added."""
        return lines_of(self.places, {self.cases[n]: own for n, own in self.readings.items()})

    def versions(self, number: int) -> list[Place]:
        """Returns where a case has a number, oldest first. A pull request is nobody's version."""
        places = map(self.places.place, self.readings.get(number, ()))
        own = (place for place in places if place.branch or place in self.places.releases)
        return sorted(own, key=self.places.age)

    def best(self, number: int) -> Place:
        """Returns the version with the lowest number of the newest's kind, on the main branch."""

        def merit(place: Place) -> tuple[bool, bool, float]:
            reading = self.readings[number][place.commit]
            return self.places.age(place)[0], reading.kind == kind, -(reading.value or 0)

        kind = self.readings[number][self.versions(number)[-1].commit].kind
        return max(self.versions(number), key=merit)


@dataclass
class Entry:
    """A run with its place, its setup and the cases that it tried."""

    run: Run
    place: Place
    setup: Setup
    readings: dict[int, Reading]
    # By benchmark, for asv's feed.
    started_at: dict[str, int | None]


class Archive:
    """The cases, runs and values that the site is made from."""

    def __init__(
        self, benchmarks: Iterable[Benchmark], places: Places, runs: Iterable[Run]
    ) -> None:
        self.places = places
        self.benchmarks = sorted(benchmarks, key=lambda benchmark: benchmark.name)
        # The pages know a case by its place in this list.
        self.cases = all_cases(self.benchmarks)
        self.numbers = {(case.name, case.params): n for n, case in enumerate(self.cases)}
        self.counts = {c.work: n for n, c in enumerate(self.cases) if c.series == "calls"}
        self._named = {(name_of(c.name, c.values), c.version): n for n, c in enumerate(self.cases)}
        self._setups: dict[tuple[str, str], Setup] = {}
        self.entries = list(map(self._add, runs))
        self.setups = list(self._setups.values())

    def number_of(self, finding: Finding) -> int | None:
        """Returns a finding's case, or None if its benchmark has been changed or removed."""
        return self._named.get((finding.case, finding.version))

    def is_subject(self, number: int) -> bool:
        """Says whether a case measures TorchRL itself: no baseline, and no derived series."""
        return self.cases[number].uses_torchrl and not self.cases[number].series

    def readings(self, run: Run) -> Iterator[tuple[int, Reading]]:
        for benchmark in self.benchmarks:
            for params, reading in run.readings(benchmark.name, benchmark.version).items():
                if (number := self.numbers.get((benchmark.name, params))) is not None:
                    yield number, reading

    def _add(self, run: Run) -> Entry:
        place, setup = self.places.place(run.commit, run.data.date // 1000), self._setup(run)
        setup.tensordicts[place.commit] = run.notes.tensordict
        readings = dict(self.readings(run))
        for number, reading in readings.items():
            if reading.value is not None:
                setup.readings[number][place.commit] = reading
        started_at = {
            name: run.row(name).started_at for name in {self.cases[n].name for n in readings}
        }
        # A long history's turns and samples would fill the memory.
        run.data.results, run.notes.paired = {}, {}
        return Entry(run, place, setup, readings, started_at)

    def _setup(self, run: Run) -> Setup:
        if (key := (run.machine, run.environment)) not in self._setups:
            about = run.data.params.model_dump(include={"cpu", "num_cpu", "ram", "stack", "torch"})
            about |= {"machine": run.machine, "shipped": is_shipped(run.machine)}
            self._setups[key] = Setup(
                len(self._setups), run.machine, about, self.places, self.cases
            )
        return self._setups[key]


def figures(reading: Reading) -> list[float | str | None]:
    """Returns a value and its interval as a page could show them, and the kind of a time."""
    rounded: list[float | str | None] = [f and float(f"{f:.7g}") for f in reading[:3]]
    return [*rounded, *reading.kind] if any(reading.kind) else rounded
