"""Makes and keeps the reach map, by running cases under a tracer."""

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from torchrl_asv.build.builds import Build
from torchrl_asv.build.cache import Cache
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.side import NotMeasuredError, unless_skipped
from torchrl_asv.store.reach import Trace, Weight, read_traces, write_traces
from torchrl_asv.suite import Case

FILE = "reach.json.gz"
SHIPPED = Path(__file__).with_name(FILE)


def mappable(cases: Iterable[Case]) -> list[Case]:
    """Returns the cases that a review chooses from: the timings of TorchRL on the CPU."""
    return [c for c in cases if c.uses_torchrl and c.unit == "seconds" and not c.is_on_gpu]


@dataclass
class ReachMap:
    """The shipped traces, and over them those that this machine has made."""

    path: Path

    def get(self, case: Case) -> Trace | None:
        return self._traces.get((str(case), case.version))

    def add(self, traces: list[Trace]) -> None:
        new = {(trace.case, trace.version): trace for trace in traces}
        self._traces.update(new)
        kept = {(trace.case, trace.version): trace for trace in read_traces(self.path)}
        write_traces(self.path, (kept | new).values())

    @cached_property
    def _traces(self) -> dict[tuple[str, str], Trace]:
        return {(t.case, t.version): t for path in (SHIPPED, self.path) for t in read_traces(path)}


@dataclass
class Tracer:
    hosts: Hosts
    cache: Cache
    timeout: float
    show: Callable[[str], None]

    def trace_all(self, cases: Sequence[Case], build: Build) -> list[Trace]:
        traces: dict[Case, Trace] = {}

        def add(case: Case) -> None:
            traces[case] = self._trace(case, build)

        self.hosts.lanes.run_all(partial(add, case) for case in cases)
        return [traces[case] for case in cases]

    def _trace(self, case: Case, build: Build) -> Trace:
        """Returns what a case runs on a build, from the cache if it has been traced there."""

        def fill(folder: Path) -> None:
            self.show(f"Tracing: {case}")
            start = time.monotonic()
            alone = Pair(self.hosts, {"base": build}, self.timeout)
            found = unless_skipped("base", alone.ask(case, {"do": "trace"}, traced=True)["base"])
            weights = {name: Weight(*weight) for name, weight in found["weights"].items()}
            seconds, compiles = time.monotonic() - start, found["compiles"]
            write_traces(
                folder / FILE, [Trace(str(case), case.version, weights, seconds, compiles)]
            )

        key = hashlib.sha256(repr((build.path.name, str(case), case.version)).encode())
        try:
            entry = self.cache.get(f"trace-{key.hexdigest()[:20]}", fill)
        except NotMeasuredError as error:
            return Trace(str(case), case.version, absence=error.absences[0].kind)
        return read_traces(entry.path / FILE)[0]
