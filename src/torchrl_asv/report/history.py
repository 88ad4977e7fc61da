"""Stored numbers as flat rows, for programs."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store.asv_files import SUITE_FILE, Benchmark, read_suite
from torchrl_asv.store.records import Record
from torchrl_asv.store.runs import Run, case_name, result_files


def history_rows(root: Path) -> list[Record]:
    """Returns the rows of one source's results, or of all under a folder, oldest commit first."""
    lists = (root.glob(f"{above}{SUITE_FILE}") for above in ("", "*/", "results/*/"))
    if not (sources := [path.parent for found in lists for path in sorted(found)]):
        raise UserError(f"{root} holds no results. Name a folder such as results/pypi.")
    rows: list[Record] = []
    for source in sources:
        suite = read_suite(source)
        for run in map(Run.read, result_files(source)):
            rows += ({"source": source.resolve().name} | row for row in _rows(run, suite))
    return sorted(rows, key=lambda row: row["date"])


def _rows(run: Run, suite: dict[str, Benchmark]) -> Iterator[Record]:
    for name in run.names:
        version, benchmark = run.row(name).version, suite.get(name, Benchmark(unit="", per=""))
        for params, reading in run.readings(name, version).items():
            yield {
                "commit": run.commit,
                "date": datetime.fromtimestamp(run.data.date / 1000, UTC),
                "tensordict": run.notes.tensordict,
                "machine": run.machine,
                "environment": run.environment,
                "case": case_name(name, params),
                "name": name,
                "version": version,
                "unit": benchmark.unit,
                "per": benchmark.per if benchmark.in_process is not None else "",
            } | reading._asdict()
