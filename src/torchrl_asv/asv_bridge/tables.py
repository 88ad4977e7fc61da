"""Feeds asv's table of differences case by case, so that ours is the word on what differs."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from asv.commands.compare import Compare
from asv.results import Results, iter_results_for_machine_and_hash

from torchrl_asv.store.runs import Params, Run

_stock_print_table = Compare.print_table


class Cell(NamedTuple):
    """One case on one side, in the form of an entry of asv's result sets."""

    name: str
    params: list[list[str]]
    values: list[Any]
    stats: list[dict[str, float] | None]
    samples: list[list[float] | None]
    version: str
    machine: str
    environment: str

    @property
    def key(self) -> tuple[str, Params, str]:
        return self.name, tuple(value for (value,) in self.params), self.environment

    def decided(self, value: Any, has_changed: bool) -> "Cell":
        """Returns it with a value and with an interval that leaves asv only that verdict."""
        low, high = (value, value) if has_changed else (-math.inf, math.inf)
        spread = {k: v for k, v in (self.stats[0] or {}).items() if k.startswith("q_")}
        stats = {"q_25": 0, "q_75": 0, **spread, "ci_99_a": low, "ci_99_b": high}
        return self._replace(values=[value], stats=[stats], samples=[None])


def cells(results: Results, results_dir: str) -> Iterator[Cell]:
    run = Run.read(Path(results_dir, results._filename))
    for name in results.get_all_result_keys():
        grid, version = results.get_result_params(name), results.benchmark_version.get(name)
        getters = results.get_result_value, results.get_result_stats, results.get_result_samples
        columns = [getter(name, grid) for getter in getters]
        readings = run.readings(name, version)
        for params, value, stats, samples in zip(itertools.product(*grid), *columns, strict=False):
            reference = params in readings and readings[params].reference
            # asv compares no two versions, and would test samples as if there were no pairs.
            own, kept = (f"{version} beside {reference}", None) if reference else (version, samples)
            alone = [[param] for param in params]
            yield Cell(name, alone, [value], [stats], [kept], own, run.machine, run.environment)


def print_table(conf: Any, base: str, head: str, **options: Any) -> tuple[bool, bool]:
    """Prints asv's table, in which a paired time and an unpaired one are not comparable."""
    if "resultset_1" not in options:
        sides = [dict(_stored(conf, commit, options)) for commit in (base, head)]
        for one, other in itertools.permutations(sides):
            # A failure or a skip has no reference, and must still be seen beside a number.
            for key in one.keys() & other.keys():
                if is_missing(one[key]) and other[key].version.startswith(f"{one[key].version} "):
                    one[key] = one[key]._replace(version=other[key].version)
        options |= {"resultset_1": sides[0].values(), "resultset_2": sides[1].values()}
    worsened, improved = _stock_print_table(conf, base, head, **options)
    return worsened, improved


def is_missing(cell: Cell) -> bool:
    return cell.values[0] is None or cell.values[0] != cell.values[0]


def _stored(conf: Any, commit: str, options: dict[str, Any]) -> Iterable[tuple[object, Cell]]:
    for results in iter_results_for_machine_and_hash(conf.results_dir, options["machine"], commit):
        if options["env_names"] is None or results.env_name in options["env_names"]:
            yield from ((cell.key, cell) for cell in cells(results, conf.results_dir))


def install() -> None:
    Compare.print_table = staticmethod(print_table)
