"""Gives asv's regression list and list view our changes, in place of its own step detection."""

from collections.abc import Callable, Sequence
from typing import Any

from asv.graph import GraphSet
from asv.plugins import regressions

from torchrl_asv.asv_bridge.graphs import points_of
from torchrl_asv.report.site.graphs import Jump

# From a graph's parameters, its benchmark and the index of a case, to that case's changes.
Jumps = Callable[[dict[str, Any], str, int], Sequence[Jump]]


class _Level(tuple[int, int, float, float, float]):
    """What asv calls a step: two positions, the value, its minimum and its error."""

    # The change that ends it: two positions and two values.
    jump: tuple[int, int, float, float] | None = None


def use(jumps: Jumps, positions: dict[str, int]) -> None:
    """Makes the next publish take its changes from `jumps`, at the commits' `positions`."""

    def detect_steps(graphs: Any, pool: object = None, dots: object = None) -> None:
        for _, graph in graphs:
            name = graph.benchmark_name
            graph._steps = []
            for index in range(graph.n_series or 1):
                points = points_of(graph, index)
                own = [
                    (positions[j.before], positions[j.commit], j.old, j.new)
                    for j in jumps(graph.params, name, index)
                ]
                graph._steps.append(_levels(points, [j for j in own if points.keys() >= {*j[:2]}]))

    GraphSet.detect_steps = detect_steps


def _levels(points: dict[int, float], jumps: list[tuple[int, int, float, float]]) -> list[_Level]:
    if not points:
        return []
    levels, start = [], min(points)
    for jump in sorted(jumps):
        levels.append(_Level((start, jump[0] + 1, jump[2], jump[2], 0)))
        levels[-1].jump, start = jump, jump[1]
    last = points[max(points)]
    return [*levels, _Level((start, max(points) + 1, last, last, 0))]


def _slowdowns(levels: list[_Level], threshold: float) -> tuple[Any, ...]:
    """Returns the last value, the best before a slowdown, and the slowdowns, mended ones too."""
    jumps = [j for level in levels if (j := level.jump) and j[3] > (1 + threshold) * j[2]]
    return (levels[-1][2], min(j[2] for j in jumps), jumps) if jumps else (None, None, None)


def install() -> None:
    regressions.detect_regressions = _slowdowns
