"""All stored runs and findings, arranged by machine and case for the pages and asv's graphs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from torchrl_asv.judge.lines import Line, lines_of
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.store.finding import Finding, name_of
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading, Run
from torchrl_asv.store.shipped import COUNTS_MACHINE, PREFIX, is_shipped
from torchrl_asv.suite import Case, all_cases
from torchrl_asv.versions.places import Place, Places


@dataclass(eq=False)
class Setup:
    """One machine with one stack. Numbers compare only within it, and a page shows one."""

    number: int
    machine: str
    description: Record
    places: Places
    cases: list[Case]
    # Branch by branch, oldest first.
    entries: list["Entry"] = field(default_factory=list)
    # By case, then by commit. A case that was tried and gave no number is not here.
    readings: dict[int, dict[str, Reading]] = field(default_factory=lambda: defaultdict(dict))
    # By commit: the version of tensordict that it ran with.
    tensordicts: dict[str, str | None] = field(default_factory=dict)
    # By case: the changes that blame has confirmed here, and all its paired runs. The case is None
    # if its benchmark has been changed or removed.
    confirmed: dict[int | None, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    checks: dict[int | None, list[Finding]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def lines(self) -> list[Line]:
        """The series along each branch and over the releases. Ask once all runs are added."""
        return lines_of(self.places, {self.cases[n]: own for n, own in self.readings.items()})

    @cached_property
    def versions(self) -> list[Place]:
        """Where it has a number, oldest first. A pull request is nobody's version."""
        return sorted({p for line in self.lines for p in line.places}, key=self.places.age)

    @cached_property
    def subjects(self) -> list[int]:
        """Its cases that measure TorchRL itself: no baseline, and no derived series."""
        own = ((number, self.cases[number]) for number in sorted(self.readings))
        return [number for number, case in own if case.uses_torchrl and not case.series]

    @cached_property
    def newest(self) -> Place | None:
        """The newest version on which one of its subjects has a number."""
        own = [self.readings[number] for number in self.subjects]
        return next((p for p in self.versions[::-1] if any(p.commit in r for r in own)), None)


@dataclass
class Entry:
    """A run with its place and the cases that it tried."""

    run: Run
    place: Place
    readings: dict[int, Reading]
    # By benchmark, for asv's feed.
    started_at: dict[str, int | None]


class Archive:
    """The cases, runs and findings that the site is made from."""

    def __init__(
        self,
        benchmarks: Iterable[Benchmark],
        places: Places,
        runs: Iterable[Run],
        confirmed: Iterable[Finding],
        checks: Iterable[Finding],
    ) -> None:
        self.places = places
        self.benchmarks = {b.name: b for b in sorted(benchmarks, key=lambda b: b.name)}
        # The pages know a case by its place in this list.
        self.cases = all_cases(self.benchmarks.values())
        self.numbers = {(case.name, case.params): n for n, case in enumerate(self.cases)}
        self.counts = {c.work: n for n, c in enumerate(self.cases) if c.series == "calls"}
        self._setups: dict[tuple[str, str], Setup] = {}
        for run in runs:
            self._add(run)
        named = {(name_of(c.name, c.values), c.version): n for n, c in enumerate(self.cases)}
        for kind, findings in (("confirmed", confirmed), ("checks", checks)):
            for found in findings:
                setup = self._setup(found.machine, found.environment, {"stack": found.environment})
                getattr(setup, kind)[named.get((found.case, found.version))].append(found)
        self.setups = list(self._setups.values())
        for setup in self.setups:
            setup.entries.sort(key=lambda e: (e.place.branch or "", e.place.rank, e.place.date))

    @property
    def usual(self) -> Setup | None:
        """The setup on which every page opens: the one that compares the newest version."""

        def precedence(setup: Setup) -> tuple[object, ...]:
            is_own = not setup.description["shipped"]
            most = max((len(setup.readings[number]) for number in setup.subjects), default=0)
            age = self.places.age(setup.newest) if setup.newest else ()
            return most > 1, age, most, is_own, len(setup.entries)

        return max(self.setups, key=precedence, default=None)

    def key(self, setup: Setup) -> str:
        """Returns what an address calls a setup."""
        return f"{setup.machine} {setup.description['stack']}"

    def name(self, setup: Setup) -> str:
        """Returns what a page calls a setup."""
        if setup.machine == COUNTS_MACHINE:
            return "upstream's commits, counted (shipped)"
        has_twin = sum(other.machine == setup.machine for other in self.setups) > 1
        stack = f", stack {setup.description['stack']}" * has_twin
        return setup.machine.removeprefix(PREFIX) + stack + " (shipped)" * is_shipped(setup.machine)

    def readings(self, run: Run) -> Iterator[tuple[int, Reading]]:
        for name in run.data.results.keys() & self.benchmarks.keys():
            for params, reading in run.readings(name, self.benchmarks[name].version).items():
                if (number := self.numbers.get((name, params))) is not None:
                    yield number, reading

    def _add(self, run: Run) -> None:
        about = run.data.params.model_dump(include={"cpu", "num_cpu", "ram", "stack", "torch"})
        setup = self._setup(run.machine, run.environment, about)
        place = self.places.place(run.commit, run.data.date // 1000)
        setup.tensordicts[place.commit] = run.notes.tensordict
        readings = dict(sorted(self.readings(run)))
        for number, reading in readings.items():
            if reading.value is not None:
                setup.readings[number][place.commit] = reading
        names = dict.fromkeys(self.cases[number].name for number in readings)
        started_at = {name: run.row(name).started_at for name in names}
        # A long history's turns and samples would fill the memory.
        run.data.results, run.notes.paired = {}, {}
        setup.entries.append(Entry(run, place, readings, started_at))

    def _setup(self, machine: str, environment: str, about: Record) -> Setup:
        if (key := (machine, environment)) not in self._setups:
            about |= {"machine": machine, "shipped": is_shipped(machine)}
            self._setups[key] = Setup(len(self._setups), machine, about, self.places, self.cases)
        return self._setups[key]


def rounded(reading: Reading) -> float:
    """Returns a value with the digits that mean something. More would double a site's size."""
    return float(f"{reading.value:.7g}" if reading.low is None else f"{reading.value:.4g}")


def figures(reading: Reading) -> list[float | str | None]:
    """Returns a value and its interval as a page gets them, and then how they were taken."""
    if reading.value is None:
        return [None] * 3
    value, low, high = rounded(reading), reading.low, reading.high
    low, high = low and min(value, float(f"{low:.3g}")), high and max(value, float(f"{high:.3g}"))
    return [value, low, high, *(reading.kind if reading.reference or reading.method else ())]
