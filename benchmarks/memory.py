"""The memory of a whole process tree. asv's own `peakmem_` would miss the workers."""

import gc

from torchrl_asv_runtime.case import Case
from torchrl_asv_runtime.counting import count_tensors_in_cycles
from torchrl_asv_runtime.workload import Workload, expect, grid, per

from . import tensordicts
from .support import pipelines
from .support.simulators import CARTPOLE, PONG


class _Memory(Workload):
    params = [pipelines.PIPELINES]
    param_names = ["pipeline"]
    unit = "bytes"
    needs_extension = False
    in_process = False
    # A fork shares pages with its host, and would seem to grow as it writes to them.
    cold = True

    def start(self, kind: str, simulator: str) -> None:
        self.pipeline = pipelines.pipeline(kind, simulator)
        self.pipeline.open()
        self.defer(self.pipeline.close)

    def run_frames(self, at_least: int) -> int:
        frames = 0
        while frames < at_least:
            frames += self.pipeline.verify(self.pipeline.work())
        return frames


class Peak(_Memory):
    """The most that a Pong pipeline holds at once, from its construction on: what must fit."""

    version = "1"
    needs = ("ale-py",)
    threshold = 0.05

    def setup(self, kind: str) -> None:
        from torchrl_asv_runtime.footprint import PeakWatcher

        self.watcher = PeakWatcher()
        self.watcher.start()
        self.defer(self.watcher.close)
        self.start(kind, PONG)

    def track_peak(self, kind: str) -> int:
        self.run_frames(300)
        return self.watcher.peak


class Growth(_Memory):
    """What a CartPole pipeline gains once it has settled. A leak ends a long training run."""

    version = "1"
    noise_floor = 250_000
    threshold = 0.5

    def setup(self, kind: str) -> None:
        self.start(kind, CARTPOLE)
        self.run_frames(1000)

    @per("1,000 steps")
    def track_growth(self, kind: str) -> float:
        from torchrl_asv_runtime.footprint import footprint

        gc.collect()
        before, frames = footprint(), self.run_frames(2000)
        gc.collect()
        return max(0, footprint() - before) * 1000 / frames


class Cycles(Workload):
    """Tensors that only the garbage collector can free. On a GPU they pile up until it runs."""

    version = "1"
    needs_extension = False
    params = [tensordicts.OPERATIONS]
    param_names = ["work"]
    unit = "tensors"
    in_process = False
    noise_floor = 0.1
    core = False

    @per("operation")
    def track_operation(self, work: str) -> float:
        from .support.operations import make_operation

        # Its input must go too: a tensordict that refers to itself shows only once it is dropped.
        prepared = [make_operation(work) for _ in range(2)]

        def use_and_drop() -> int:
            call, is_right = prepared.pop()
            expect("the result is right", bool(is_right(call())), True)
            return 1

        use_and_drop()
        return count_tensors_in_cycles(use_and_drop)

    @per("1,000 frames")
    @grid([*pipelines.PIPELINES, *pipelines.OTHERS])
    def track_pipeline(self, work: str) -> float:
        return 1000 * count_tensors_in_cycles(lambda: self.case.verify(self.case.work()))

    def setup(self, work: str) -> None:
        if work in tensordicts.OPERATIONS:
            # So that it skips here if this version lacks the operation.
            self.case = Case(tensordicts.Operation(), "time_call", (work,))
        else:
            self.case = pipelines.pipeline(work, CARTPOLE)
        self.case.open()
        self.defer(self.case.close)
