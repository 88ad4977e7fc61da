"""Feeds asv's graphs from the archive, so that a publish reads and averages no result again."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from asv import graph
from asv.commands.publish import Publish
from asv.plugins import regressions

from torchrl_asv.report.site.archive import Archive
from torchrl_asv.store.asv_files import MACHINE_FILE, SUITE_FILE, read_machine, write_json
from torchrl_asv.store.runs import Run

_stock_get_graph, _stock_summary = graph.GraphSet.get_graph, graph.make_summary_graph


class _Results:
    """What a publish asks of asv's Results."""

    def __init__(self, run: Run, plotted: "GraphData") -> None:
        self.commit_hash, self.date = run.commit, run.data.date
        self.params, self.env_vars = dict(run.data.params), run.data.env_vars
        rows = (
            (b, run.row(b.name)) for b in plotted.archive.benchmarks if b.name in run.data.results
        )
        self.started_at = {b.name: row.started_at for b, row in rows if row.version == b.version}
        self._numbers, self._setup = (
            plotted.numbers,
            plotted.archive.setups[run.machine, run.environment],
        )

    def get_result_keys(self, benchmarks: object) -> Iterable[str]:
        return self.started_at

    def get_result_value(self, key: str, params: object) -> list[float | None]:
        values, commit = self._setup.values, self.commit_hash
        return [values[n].get(commit) if n in values else None for n in self._numbers[key]]

    def get_result_stats(self, key: str, params: object) -> list[None]:
        """Returns no weights. Only asv's own step detection would use them."""
        return [None]


class GraphData:
    """The runs of one publish, as asv's graphs need them."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.numbers: dict[str, list[int]] = {}
        for number, case in enumerate(archive.cases):
            self.numbers.setdefault(case.name, []).append(number)
        self._results: list[_Results] = []
        self._machines: dict[str, Path] = {}
        # By benchmark: the case and the machine that its thumbnail shows.
        self.thumbnails: dict[str, str] = {}

    def noting(self, runs: Iterable[Run]) -> Iterator[Run]:
        """Passes runs on to whoever adds them to the archive, and keeps what asv will ask for."""
        for run in runs:
            yield run
            self._results.append(_Results(run, self))
            self._machines[run.machine] = run.path.with_name(MACHINE_FILE)

    def use(self, folder: Path) -> None:
        """Makes the next publish draw these. `folder` gets the lists that asv reads by itself."""
        write_json(folder / SUITE_FILE, {b.name: b for b in self.archive.benchmarks}, api_version=2)
        for name, path in self._machines.items():
            write_json(folder / name / MACHINE_FILE, read_machine(path))
        Publish.iter_results = regressions.iter_results = staticmethod(lambda *_: self._results)
        graph.GraphSet.get_graph, graph.Graph.get_data = _get_graph, _get_data
        graph.make_summary_graph = self._thumbnail

    def _thumbnail(self, graphs: list[Any]) -> Any:
        """Returns the longest line of one case. asv's would blend cases and machines."""
        name = graphs[0].benchmark_name
        main = next(iter(self.archive.places.branches))
        lines = [
            (line, own.params, self.archive.cases[number])
            for own in graphs
            for index, number in enumerate(self.numbers[name])
            if (line := points_of(own, index))
        ]
        alone = graph.Graph(name, {})
        if lines:
            line, params, case = max(lines, key=lambda e: (e[1]["branch"] == main, len(e[0])))
            self.thumbnails[name] = " on ".join(
                filter(None, [", ".join(map(str, case.values)), params["machine"]])
            )
            for position, value in line.items():
                alone.add_data_point(position, value)
        return _stock_summary([alone])


def points_of(one: Any, index: int) -> dict[int, float]:
    """Returns the values of one case of a graph, by the commits' positions."""
    if one.scalar_series:
        return {x: value for x, value, _ in one.get_data() if value is not None}
    return {x: row[index] for x, row, _ in one.get_data() if row[index] is not None}


def _get_graph(graphs: Any, benchmark_name: str, params: dict[str, Any]) -> Any:
    # asv spells a graph's path out anew for every point.
    known = vars(graphs).setdefault("_by_params", {})
    if (key := (benchmark_name, *params.items())) not in known:
        known[key] = _stock_get_graph(graphs, benchmark_name, params)
    return known[key]


def _get_data(one: Any) -> list[tuple[int, Any, None]]:
    """Returns a graph's points, less the empty ones at its ends. A commit has one result in it."""
    if "_data" not in vars(one):
        one.n_series = one.n_series or 1
        rows = sorted((x, own[-1] if own else [None]) for x, own in one.data_points.items())
        filled = [at for at, (_, row) in enumerate(rows) if row.count(None) < len(row)]
        rows = rows[filled[0] : filled[-1] + 1] if filled else []
        one._data = [(x, row[0] if one.scalar_series else row, None) for x, row in rows]
    return list(one._data)
