"""The base of the workloads that draw batches from a collector."""

from collections.abc import Iterator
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


class OneBatch:
    """A collector that ends after each batch and is never shut down, so that `train` is a burst."""

    # In 0.2 a collector has None here, on which the Trainer fails.
    init_random_frames = 0

    def __init__(self, collector: Any, batches: Iterator[Any]) -> None:
        self._collector, self._batches = collector, batches

    def __iter__(self) -> Iterator[Any]:
        return islice(self._batches, 1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._collector, name)

    def shutdown(self) -> None:
        pass
