"""asv's graphs, lists and feed, drawn from the archive and the site's own changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

from asv import graph
from asv.commands import publish

from torchrl_asv.report.blame_wording import project_text
from torchrl_asv.report.site.archive import Archive, Entry, rounded
from torchrl_asv.report.site.changes import Listed
from torchrl_asv.report.site.data import Story
from torchrl_asv.report.site.entries import cause, state
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case
from torchrl_asv.versions.places import UPSTREAM

# Two positions on a graph, and the value at each.
Jump = tuple[int, int, float, float]


def method_of(case: Case, reading: Reading) -> str:
    """Returns what keeps a number's line apart from those that don't compare with it."""
    differences = {
        "earlier method": case.is_timed and not reading.method,
        "timed alone": case.unit == "seconds" and not reading.reference,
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
        self, archive: Archive, stories: list[Story], branches: dict[str, str], at: dict[str, int]
    ) -> None:
        self.archive, self.branches, self._positions = archive, branches, at
        self.numbers: dict[str, list[int]] = defaultdict(list)
        for number, case in enumerate(archive.cases):
            self.numbers[case.name].append(number)
        # asv can place only the commits of its own repository.
        self.stories = [s for s in stories if any(map(_is_held, s.setup.entries))]
        entries = [e for story in self.stories for e in story.setup.entries if _is_held(e)]
        values: dict[str, dict[int, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        for at_entry, entry in enumerate(entries):
            for number, reading in entry.readings.items():
                if reading.value is not None:
                    method = method_of(archive.cases[number], reading)
                    values[method][at_entry][number] = rounded(reading)
        # Also those with no number, since asv's page asks for each benchmark under each method.
        self.results = [
            _Results(entry, method, values[method][at_entry], self.numbers)
            for method in values
            for at_entry, entry in enumerate(entries)
        ]
        # By machine, stack and case: the changes that no graph has taken yet, with their ratios.
        self._changes: dict[tuple[object, ...], dict[Listed, float]] = defaultdict(dict)
        for story in self.stories:
            setup = story.setup
            for change in (c for c in story.changes if c.case is not None and not c.is_detail):
                shown, ratio, calls = change.case, change.finding.ratio or 1, change.finding.calls
                # Where only counts are stored, the calls that explain a change have to show it.
                if shown not in setup.readings and calls and change.finding.explained:
                    shown = archive.counts.get(archive.cases[shown or 0].work)
                    ratio = calls.head / calls.base
                self._changes[setup.machine, setup.description["stack"], shown][change] = ratio
        # By benchmark: the case and the machine that its thumbnail shows.
        self.thumbnails: dict[str, str] = {}
        # By case and the commit that the regression list shows: what to say beside each row.
        self._notes: dict[str, list[Record]] = defaultdict(list)
        self._commits = {position: commit for commit, position in at.items()}

    def jumps(
        self, params: dict[str, Any], number: int, points: dict[int, float]
    ) -> Iterator[Jump]:
        """Yields a case's changes on one graph, each between the nearest points around it."""
        changes = self._changes[params["machine"], params.get("stack") or None, number]
        for change in [c for c in changes if c.place.branch == self.branches[params["branch"]]]:
            at, start = (self._positions.get(p.commit, -1) for p in (change.place, change.before))
            # Unless it took turns, a change is of one method's numbers.
            if not (change.finding.pairs or {start, at} <= points.keys()):
                continue
            start = at - 1 if change.is_confirmed else start
            earlier = max((x for x in points if x <= start), default=None)
            later = min((x for x in points if x >= at), default=None)
            if earlier is not None and later is not None:
                ratio = changes.pop(change)
                old = points[earlier] or points[later] / ratio
                self._note(params, number, self._commits[later], change, ratio)
                yield earlier, later, old, old * ratio

    def additions(self) -> Record:
        """Returns what our script in asv's page needs, once asv has published."""
        machines = [
            {"key": self.archive.key(own), "name": self.archive.name(own)} | own.description
            for own in sorted(
                (story.setup for story in self.stories), key=lambda s: s is not self.archive.usual
            )
        ]
        return {"thumbnails": self.thumbnails, "notes": self._notes, "setups": machines}

    def _note(
        self, params: dict[str, Any], number: int, commit: str, change: Listed, ratio: float
    ) -> None:
        if (finding := change.finding).verdict != "slower":
            return
        at = f"at {finding.label}" if commit != finding.commit else None
        time = f"calls, with {finding.ratio:.2f}× the time" if number != change.case else None
        evidence = "confirmed" if change.is_confirmed else "suspected"
        self._notes[f"{self.archive.cases[number]} {commit[:8]}"].append(
            {key: params.get(key) for key in ("machine", "stack")}
            | {"ratio": ratio, "project": project_text(finding), "move": cause(change)}
            | {"since": state(change), "remark": ", ".join(filter(None, [evidence, at, time]))}
        )


def _is_held(entry: Entry) -> bool:
    return entry.place.branch != UPSTREAM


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
