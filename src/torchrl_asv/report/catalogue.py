"""The page that lists the suite, made from the suite itself."""

import itertools
from collections.abc import Iterable

from torchrl_asv.report.markdown import code, table
from torchrl_asv.store.asv_files import Benchmark
from torchrl_asv.suite import workload_methods

INTRODUCTION = """\
# The benchmarks

Made by `torchrl-asv catalogue > docs/benchmarks.md`. A test fails when it is out of date.

Lower is better in every series. A method `time_x` brings the series `track_x_calls`,
`track_x_operators` and `track_x_overhead` where they are listed. "From" is the first release on
which the class is meant to give numbers. Some of its cases may begin later.
"By default" is what [the core selection](running.md#choosing-benchmarks) takes of it.
[What the workloads do](workloads.md) has the details."""


def catalogue(benchmarks: list[Benchmark]) -> str:
    blocks = [INTRODUCTION]
    methods = sorted(workload_methods(benchmarks), key=lambda benchmark: benchmark.name)
    for name, group in itertools.groupby(methods, lambda b: b.name.rpartition(".")[0]):
        own = list(group)
        rows = [_row(method, benchmarks) for method in own]
        blocks += [
            f"## {code(name)}",
            f"{own[0].about} From {own[0].since}. By default: {_core(own[0])}.",
            table(("Method", "Unit", "Parameters", "Other series"), rows),
        ]
    return "\n\n".join(blocks) + "\n"


def _core(method: Benchmark) -> str:
    if isinstance(method.core, bool):
        return "all" if method.core else "none"
    return "; ".join(f"{axis} {', '.join(map(code, kept))}" for axis, kept in method.core.items())


def _row(method: Benchmark, benchmarks: Iterable[Benchmark]) -> list[str]:
    workload, _, name = method.name.rpartition(".")
    series = [
        b.series
        for b in benchmarks
        if b.series and b.name.startswith(f"{workload}.") and b.timing == name
    ]
    axes = (
        f"{axis}: {', '.join(map(code, values))}"
        for axis, values in zip(method.param_names, method.params, strict=True)
    )
    unit = f"{method.unit} per {method.per}" if method.per else method.unit
    return [code(name), unit, "; ".join(axes), ", ".join(series)]
