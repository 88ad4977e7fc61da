"""asv's graphs, lists and feed, drawn from the archive and the site's own changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

from asv import graph
from asv.commands import publish

from torchrl_asv.report.site.archive import Archive, Entry, Setup
from torchrl_asv.report.site.changes import Listed
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case

# Two positions on a graph, and the value at each.
Jump = tuple[int, int, float, float]


def method_of(case: Case, reading: Reading) -> str:
    """Returns what keeps a number's line apart from those that don't compare with it."""
    differences = {
        "typical burst": case.is_timed and not reading.method,
        "unpaired": case.unit == "seconds" and not reading.reference,
    }
    return ", ".join(word for word, applies in differences.items() if applies) or "standard"


class _Results:
    """What a publish asks of asv's Results: one run's numbers of one method."""

    def __init__(
        self, entry: Entry, method: str, values: dict[int, float], numbers: dict[str, list[int]]
    ) -> None:
        data, self._values, self._numbers = entry.run.data, values, numbers
        self.commit_hash, self.date, self.started_at = data.commit_hash, data.date, entry.started_at
        self.params, self.env_vars = data.params.dump() | {"method": method}, data.env_vars

    def get_result_keys(self, benchmarks: object) -> Iterable[str]:
        return self.started_at

    def get_result_value(self, key: str, params: object) -> list[float | None]:
        return list(map(self._values.get, self._numbers[key]))

    def get_result_stats(self, key: str, params: object) -> list[None]:
        """Returns no weights. Only asv's own step detection would use them."""
        return [None]


class Plot:
    """What one publish draws. `branches` has the real name for each that asv is told."""

    def __init__(
        self, archive: Archive, changes: list[Listed], branches: dict[str, str], at: dict[str, int]
    ) -> None:
        self.archive, self.branches, self._positions = archive, branches, at
        self.numbers: dict[str, list[int]] = defaultdict(list)
        for number, case in enumerate(archive.cases):
            self.numbers[case.name].append(number)
        values: dict[str, dict[int, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        for at_entry, entry in enumerate(archive.entries):
            for number, reading in entry.readings.items():
                if reading.value is not None:
                    method = method_of(archive.cases[number], reading)
                    values[method][at_entry][number] = reading.value
        # Also those with no number, since asv's page asks for each benchmark under each method.
        self.results = [
            _Results(entry, method, values[method][at_entry], self.numbers)
            for method in list(values) or ["standard"]
            for at_entry, entry in enumerate(archive.entries)
        ]
        self._changes: dict[int | None, list[tuple[Listed, float]]] = defaultdict(list)
        for change in changes:
            own, calls = change.case, change.finding.calls
            self._changes[own].append((change, change.finding.ratio or 1))
            # Where only counts are stored, the calls that explain a change have to show it.
            is_plotted = any(own in setup.readings for setup in archive.setups)
            if own is not None and not is_plotted and calls and change.finding.explained:
                counted = archive.counts.get(archive.cases[own].work)
                self._changes[counted].append((change, calls.head / calls.base))
        # By benchmark: the case and the machine that its thumbnail shows.
        self.thumbnails: dict[str, str] = {}

    def jumps(
        self, params: dict[str, Any], number: int, points: dict[int, float]
    ) -> Iterator[Jump]:
        """Yields a case's changes on one graph, each between the nearest points around it."""
        for change, ratio in self._changes[number]:
            if change.place.branch == self.branches[params["branch"]] and self._shows(
                params, change
            ):
                at = self._positions[change.place.commit]
                start = at - 1 if change.is_confirmed else self._positions[change.before.commit]
                earlier, later = [x for x in points if x <= start], [x for x in points if x >= at]
                # A suspected change is of one method's numbers.
                if earlier and later and (change.is_confirmed or {start, at} <= points.keys()):
                    old = points[earlier[-1]] or points[later[0]] / ratio
                    yield earlier[-1], later[0], old, old * ratio

    def _shows(self, params: dict[str, Any], change: Listed) -> bool:
        def is_its(setup: Setup) -> bool:
            return all(
                params.get(key) == setup.description.get(key) for key in ("machine", "stack")
            )

        if change.setup:
            return is_its(change.setup)
        # A machine that has only run blame has no graph of its own to show the change in.
        machines = {setup.machine for setup in self.archive.setups if change.case in setup.readings}
        return change.finding.machine == params["machine"] or change.finding.machine not in machines


class Publish(publish.Publish):
    plot: ClassVar[Plot]

    @staticmethod
    def iter_results(*_: object) -> list[_Results]:
        return Publish.plot.results


class _Step(tuple[int, int, float, float, float]):
    """What asv calls a step: two positions, the value, its minimum and its error."""

    # The change that ends it.
    jump: Jump | None = None


class _Graph(graph.Graph):
    def get_data(self) -> list[tuple[int, Any, None]]:
        return [(x, row[0] if self.scalar_series else row, None) for x, row in self._rows]

    def points(self, index: int) -> dict[int, float]:
        """Returns the values of one case, by the commits' positions."""
        return {x: row[index] for x, row in self._rows if row[index] is not None}

    def detect_steps(self, pool: object = None) -> None:
        self._steps: list[list[_Step]] = [[] for _ in range(self.n_series or 1)]
        for index, number in enumerate(Publish.plot.numbers[self.benchmark_name]):
            if points := self.points(index):
                start = min(points)
                for jump in sorted(set(Publish.plot.jumps(self.params, number, points))):
                    self._steps[index].append(
                        step := _Step((start, jump[0] + 1, *[jump[2]] * 2, 0))
                    )
                    step.jump, start = jump, jump[1]
                end, last = max(points.items())
                self._steps[index].append(_Step((start, end + 1, last, last, 0)))

    @cached_property
    def _rows(self) -> list[tuple[int, list[Any]]]:
        """The points, less the empty ones at the ends. A commit has one, so none is averaged."""
        rows = sorted((x, own[-1] if own else [None]) for x, own in self.data_points.items())
        filled = [at for at, (_, row) in enumerate(rows) if row.count(None) < len(row)]
        return rows[filled[0] : filled[-1] + 1] if filled else []


class Graphs(graph.GraphSet):
    def __init__(self) -> None:
        super().__init__()
        # asv would spell a graph's path out anew for every point.
        self._by_params: dict[object, _Graph] = {}

    def get_graph(self, benchmark_name: str, params: dict[str, Any]) -> _Graph:
        if (key := (benchmark_name, *sorted(params.items()))) not in self._by_params:
            new = self._by_params[key] = _Graph(benchmark_name, params)
            self._graphs[new.path] = new
            self._groups.setdefault(benchmark_name, []).append(new)
        return self._by_params[key]

    def get_summary_graphs(self, dots: object = None) -> Iterator[Any]:
        """Yields each benchmark's longest line of one case. asv's would blend them all."""
        plot = Publish.plot
        main = next(iter(plot.branches))
        for name, graphs in self._groups.items():
            lines = [
                (points, own.params, plot.archive.cases[number])
                for own in graphs
                for index, number in enumerate(plot.numbers[name])
                if (points := own.points(index))
            ]
            alone = graph.Graph(name, {})
            if lines:
                points, params, case = max(lines, key=lambda e: (e[1]["branch"] == main, len(e[0])))
                words = ", ".join(map(str, case.values)), params["machine"]
                plot.thumbnails[name] = " on ".join(filter(None, words))
                for position, value in points.items():
                    alone.add_data_point(position, value)
            yield graph.make_summary_graph([alone])


def slowdowns(steps: list[_Step], threshold: float) -> tuple[Any, ...]:
    """Returns the last value, the best before a slowdown, and the slowdowns, fixed ones too."""
    jumps = [j for step in steps if (j := step.jump) and j[3] > (1 + threshold) * j[2]]
    return (steps[-1][2], min(j[2] for j in jumps), jumps) if jumps else (None, None, None)
