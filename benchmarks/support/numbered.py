"""The base of the workloads that check every frame that they read from a buffer."""

from typing import Any

from torchrl_asv_runtime.workload import Workload, expect

BATCH_SIZE = 256


class Numbered(Workload):
    """A buffer whose frames hold their own number, so that whatever is read can be checked."""

    needs_extension = False
    core = False
    CAPACITY = 4 * BATCH_SIZE

    def fill(
        self, storage: Any, shape: tuple[int, ...] = (-1,), kind: Any = None, **options: object
    ) -> None:
        from torchrl.data import ReplayBuffer

        from .buffers import numbered

        self.frames = numbered(self.CAPACITY)
        self.buffer = (kind or ReplayBuffer)(
            storage=storage, **{"batch_size": BATCH_SIZE} | options
        )
        self.buffer.extend(self.frames.reshape(shape))

    def verify(self, batch: Any, size: int = BATCH_SIZE) -> int:
        expect("frames", batch.numel(), size)
        stored = self.frames["observation"][batch["step"]]
        expect("the frames are those stored", batch["observation"].equal(stored), True)
        return 1
