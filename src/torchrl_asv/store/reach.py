"""The reach map: which functions each case runs, and how much they weigh in it."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from torchrl_asv.store.files import write_atomically


class Weight(NamedTuple):
    """What a function is to a case's timed work. All are 0 if it runs only outside that."""

    # Calls a second, in the busiest process. Work that is added to each call shows by this.
    rate: float
    # Of the time, with what it calls. Work that it does more slowly shows by this.
    share: float
    # The rate in a worker. No count can see what a function does only there.
    worker_rate: float


@dataclass(frozen=True)
class Trace:
    """One run of a case under the tracer."""

    case: str
    version: str
    # By FILE:FUNCTION.
    weights: dict[str, Weight] = field(default_factory=dict)
    # Of the whole run, which says what the case costs.
    seconds: float = 0
    # It runs under torch.compile, where most functions run only while they are compiled.
    compiles: bool = False
    # "skipped" or "failed", if it did not run.
    absence: str | None = None


def read_traces(path: Path) -> list[Trace]:
    """Reads a map. A missing file is an empty one."""
    if not path.exists():
        return []
    stored = json.loads(gzip.decompress(path.read_bytes()))
    names = stored["functions"]
    return [
        Trace(**trace | {"weights": {names[i]: Weight(*rest) for i, *rest in trace["weights"]}})
        for trace in stored["traces"]
    ]


def write_traces(path: Path, traces: Iterable[Trace]) -> None:
    numbers: dict[str, int] = {}
    entries = []
    for trace in traces:
        weights = [
            [numbers.setdefault(name, len(numbers)), *(float(f"{x:.2g}") or 0 for x in weight)]
            for name, weight in sorted(trace.weights.items())
        ]
        entries.append(vars(trace) | {"weights": weights, "seconds": round(trace.seconds, 1)})
    text = json.dumps({"functions": list(numbers), "traces": entries}, separators=(",", ":"))
    write_atomically(path, gzip.compress(text.encode(), mtime=0))
