"""Sustained time per frame of TorchRL's collectors."""

from functools import partial
from itertools import islice
from typing import Any

from .support import compat
from .support.process import SEED
from .support.simulators import CARTPOLE, CHEETAH, CHEETAH_STEP_LIMIT, PONG, make_env, verify_frames
from .support.skips import require_device, require_workers
from .support.workload import DEVICES, Workload, expect

FRAMES_PER_BATCH = 100
ENVS = [CARTPOLE, CHEETAH, PONG]
WORKER_COUNTS = [2, 4, 8]
POLICIES = ["random", "mlp"]


class _Collecting(Workload):
    def start(self, collector: Any) -> None:
        self.collector = collector
        self.defer(collector.shutdown)
        collector.set_seed(SEED)
        self.batches = iter(collector)

    def start_on(self, kind: str, name: str, workers: int, policy: str, device: str) -> None:
        """Start a collector of a simulator. With no workers, it runs in this process."""
        from .support.policies import make_policy

        require_device(device)
        require_workers(workers)
        self.name = name
        env = make_env(name)
        actor = make_policy(policy, name, env, device)
        options = {"frames_per_batch": FRAMES_PER_BATCH, "total_frames": -1, "device": device}
        if workers:
            env.close()
            factories = [partial(make_env, name)] * workers
            self.start(compat.find(kind)(factories, actor, num_threads=1, **options))
        else:
            self.start(compat.find(kind)(env, actor, **options))

    def take(self, count: int) -> list[Any]:
        self.expected_batches = count
        return list(islice(self.batches, count))

    def verify(self, batches: list[Any]) -> int:
        expect("batches", len(batches), self.expected_batches)
        frames = 0
        for batch in batches:
            frames += verify_frames(self.name, batch, tuple(batch.batch_size))
            expect("the batch is full", batch.numel() >= FRAMES_PER_BATCH, True)
            if self.name == CHEETAH:
                longest = int(batch["next", "step_count"].max())
                expect("episodes keep to the step limit", longest <= CHEETAH_STEP_LIMIT, True)
        return frames


class Single(_Collecting):
    """The collector that runs in the training process."""

    version = "1"
    params = [ENVS, POLICIES, DEVICES]
    param_names = ["env", "policy", "device"]

    def setup(self, name: str, policy: str, device: str) -> None:
        self.start_on("Collector", name, 0, policy, device)

    def time_collect(self, *params: object) -> list[Any]:
        return self.take(1)


class MultiSync(_Collecting):
    """Workers that each fill a part of every batch, as on-policy training needs."""

    version = "1"
    params = [ENVS, WORKER_COUNTS, POLICIES, DEVICES]
    param_names = ["env", "workers", "policy", "device"]
    in_process = False
    twin = Single

    def setup(self, name: str, workers: int, policy: str, device: str) -> None:
        self.start_on("MultiSyncCollector", name, workers, policy, device)

    def time_collect(self, *params: object) -> list[Any]:
        return self.take(1)


class MultiAsync(_Collecting):
    """Workers that each deliver whole batches as soon as they have one."""

    version = "1"
    params = [ENVS, WORKER_COUNTS, POLICIES, DEVICES]
    param_names = ["env", "workers", "policy", "device"]
    in_process = False
    twin = Single
    runs_ahead = True

    def setup(self, name: str, workers: int, policy: str, device: str) -> None:
        self.start_on("MultiAsyncCollector", name, workers, policy, device)

    def time_collect(self, name: str, workers: int, *params: object) -> list[Any]:
        # Batches arrive in waves of one a worker, so only whole waves give the true rate.
        return self.take(workers)
