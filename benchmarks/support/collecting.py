"""The base of the workloads that draw batches from a collector."""

from itertools import islice
from typing import Any

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.workload import Workload, expect

from . import compat


class Collecting(Workload):
    def start(
        self, kind: str, env: Any, policy: Any, frames: int, device: str = "cpu", **options: object
    ) -> None:
        """Start an endless collector, with this many frames to a batch."""
        collector = compat.find(kind)
        options = compat.options_for(collector, device=device, **options)
        self.collector = collector(
            env, policy=policy, frames_per_batch=frames, total_frames=-1, **options
        )
        self.defer(self.collector.shutdown)
        self.collector.set_seed(SEED)
        self.batches = iter(self.collector)

    def take(self, count: int) -> list[Any]:
        batches = list(islice(self.batches, count))
        expect("batches", len(batches), count)
        return batches
