"""Sustained time per frame of TorchRL's collectors."""

from functools import partial
from itertools import islice
from typing import Any

from torchrl_asv_runtime.skips import require_device, require_memory, require_workers
from torchrl_asv_runtime.workload import DEVICES, expect, per

from .support import compat, simulators
from .support.collecting import Collecting
from .support.simulators import CARTPOLE, CHEETAH, CHEETAH_STEP_LIMIT, PONG, make_env, verify_frames

FRAMES_PER_BATCH = 100
ENVS = [CARTPOLE, CHEETAH, PONG]
WORKER_COUNTS = [2, 4, 8]
POLICIES = ["random", "mlp"]


class _OnSimulator(Collecting):
    needs = simulators.BY_PARAMETER
    needs_extension = False

    def choose(self, name: str, policy: str, device: str = "cpu") -> Any:
        """Say which simulator is collected from. Returns a policy for it."""
        from .support.policies import make_policy

        require_device(device)
        self.name = name
        env = make_env(name)
        self.defer(env.close)
        return make_policy(policy, name, env, device)

    def start_workers(
        self, kind: str, factories: list[Any], actor: Any, device: str = "cpu", **options: object
    ) -> None:
        require_workers(len(factories))
        self.start(kind, factories, actor, FRAMES_PER_BATCH, device, num_threads=1, **options)

    def verify(self, batches: list[Any]) -> int:
        frames = 0
        for batch in batches:
            frames += verify_frames(self.name, batch, tuple(batch.batch_size))
            expect("the batch is full", batch.numel() >= FRAMES_PER_BATCH, True)
            if self.name == CARTPOLE:
                fallen = batch["observation"][..., 2].abs() > simulators.CARTPOLE_FALLEN_ANGLE
                expect("steps taken with no reset after a fall", int(fallen.sum()), 0)
            if self.name == CHEETAH:
                longest = int(batch["next", "step_count"].max())
                expect("episodes keep to the step limit", longest <= CHEETAH_STEP_LIMIT, True)
        return frames


class Single(_OnSimulator):
    """The collector that runs in the training process."""

    version = "1"
    since = "0.0.1a0"
    params = [ENVS, POLICIES, DEVICES]
    param_names = ["env", "policy", "device"]

    def setup(self, name: str, policy: str, device: str) -> None:
        actor = self.choose(name, policy, device)
        self.start("Collector", make_env(name), actor, FRAMES_PER_BATCH, device)

    def time_collect(self, *params: object) -> list[Any]:
        return self.take(1)


class MultiSync(_OnSimulator):
    """Workers that each fill a part of every batch, as on-policy training needs."""

    version = "1"
    since = "0.0.1a0"
    params = [ENVS, WORKER_COUNTS, POLICIES, DEVICES]
    param_names = ["env", "workers", "policy", "device"]
    in_process = False

    def setup(self, name: str, workers: int, policy: str, device: str) -> None:
        actor = self.choose(name, policy, device)
        self.start_workers("MultiSyncCollector", [partial(make_env, name)] * workers, actor, device)

    def time_collect(self, *params: object) -> list[Any]:
        return self.take(1)


class MultiAsync(_OnSimulator):
    """Workers that each deliver whole batches as soon as they have one."""

    version = "1"
    since = "0.0.1a0"
    params = [ENVS, WORKER_COUNTS, POLICIES, DEVICES]
    param_names = ["env", "workers", "policy", "device"]
    in_process = False
    runs_ahead = True

    def setup(self, name: str, workers: int, policy: str, device: str) -> None:
        actor, factories = self.choose(name, policy, device), [partial(make_env, name)] * workers
        self.start_workers("MultiAsyncCollector", factories, actor, device)

    def time_collect(self, name: str, workers: int, *params: object) -> list[Any]:
        # Batches arrive in waves of one a worker, so only whole waves give the true rate.
        return self.take(workers)


class IntoReplayBuffer(_OnSimulator):
    """Async workers that write Pong frames straight into a shared buffer, for off-policy runs."""

    version = "1"
    since = "0.6.0"
    params = [[2, 4, 8, 16], [1, 2]]
    param_names = ["collectors", "envs_each"]
    needs = ("ale-py",)
    in_process = False
    runs_ahead = True

    CAPACITY = 10_000

    def setup(self, collectors: int, envs_each: int) -> None:
        from .support.buffers import shared_buffer

        compat.require_shared_buffers()
        require_workers(collectors)
        # Two screens a frame.
        require_memory(self.CAPACITY * 2 * 210 * 160 * 3, shared=True)
        factories = [partial(simulators.make_serial_env, PONG, envs_each)] * collectors
        self.buffer, self.envs_each, self.delivered = shared_buffer(self.CAPACITY), envs_each, 0
        self.start_workers("MultiAsyncCollector", factories, None, replay_buffer=self.buffer)

    def time_collect(self, collectors: int, envs_each: int) -> list[Any]:
        return self.take(collectors)

    def verify(self, batches: list[Any]) -> int:
        frames = len(batches) * FRAMES_PER_BATCH
        self.delivered += frames
        written = self.buffer.write_count * self.envs_each
        expect("every frame was written", written >= self.delivered, True)
        return frames


class OverParallelEnv(_OnSimulator):
    """One collector over a ParallelEnv of Pong: each copy of the large observations shows."""

    version = "1"
    needs = ("ale-py",)
    in_process = False
    core = False

    WORKERS = 2

    def setup(self) -> None:
        from torchrl.envs import ParallelEnv

        require_workers(self.WORKERS)
        options = compat.options_for(ParallelEnv, num_threads=1)
        env = ParallelEnv(self.WORKERS, partial(make_env, PONG), **options)
        self.start("Collector", env, self.choose(PONG, "mlp"), FRAMES_PER_BATCH)

    def time_collect(self) -> list[Any]:
        return self.take(1)


class SlowBatch(_OnSimulator):
    """MultiSync on a simulator that sleeps, over a second a batch: idle waiting shows."""

    version = "1"
    params = [[4]]
    param_names = ["workers"]
    in_process = False
    threshold = 0.03
    warmup_bursts = 1

    def setup(self, workers: int) -> None:
        factories = [simulators.make_sleeping_env] * workers
        self.start_workers("MultiSyncCollector", factories, self.choose(CARTPOLE, "random"))

    def time_collect(self, *params: object) -> list[Any]:
        return self.take(1)


class DefaultThreads(Collecting):
    """MultiSync on pixels with torch's and TorchRL's own thread counts: oversubscription shows."""

    version = "1"
    needs = ("ale-py",)
    in_process = False
    single_thread = False
    needs_extension = False
    # torch chooses its thread count as it is imported.
    cold = True

    WORKERS = 2

    def setup(self) -> None:
        from .support.policies import make_pixel_policy

        require_workers(self.WORKERS)
        factories = [simulators.make_pixel_env] * self.WORKERS
        self.start("MultiSyncCollector", factories, make_pixel_policy(), FRAMES_PER_BATCH)

    def time_collect(self) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        stacks = batch["next", "pixels"].flatten(end_dim=-4)
        expect("stacked frames", stacks.shape, (FRAMES_PER_BATCH, *simulators.STACKED_PONG))
        return FRAMES_PER_BATCH


class PolicyServer(_OnSimulator):
    """Four envs that ask one central policy for their actions: the cost of batched inference."""

    version = "1"
    since = "0.12.0"
    params = [["threads", "processes"]]
    param_names = ["envs_in"]
    in_process = False
    runs_ahead = True

    ENVS = 4

    def setup(self, envs_in: str) -> None:
        compat.find("AsyncBatchedCollector")
        require_workers(self.ENVS if envs_in == "processes" else 0)
        # This collector's set_seed doesn't reach its envs.
        factories = [partial(simulators.make_seeded_env, CARTPOLE, i) for i in range(self.ENVS)]
        backend = {"threads": "threading", "processes": "multiprocessing"}[envs_in]
        actor = self.choose(CARTPOLE, "mlp")
        self.start("AsyncBatchedCollector", factories, actor, FRAMES_PER_BATCH, env_backend=backend)

    def time_collect(self, *params: object) -> list[Any]:
        # Up to one batch can be waiting in its queue. It stacks lazily, and the others don't.
        return [batch.contiguous() for batch in self.take(2)]


class _OnCounting(Collecting):
    """A collector on envs of plain torch, whose own cost is next to nothing."""

    needs_extension = False
    core = False
    # Of the episodes of four envs in one batch.
    LENGTHS = [4, 6, 9, 13]

    def start_alone(self, policy: Any, *transforms: Any, **options: object) -> None:
        from torchrl.envs import Compose, TransformedEnv

        from .support.native import CountingEnv

        env = CountingEnv(lengths=self.LENGTHS)
        env = TransformedEnv(env, Compose(*transforms)) if transforms else env
        self.start("Collector", env, policy, FRAMES_PER_BATCH, "cpu", **options)

    def verify_episodes(self, batch: Any) -> int:
        from .support.native import verify_episodes

        return verify_episodes(batch, FRAMES_PER_BATCH // len(self.LENGTHS))


class WeightUpdate(_OnCounting):
    """Sending a policy's new weights to two workers, as every round of learning ends."""

    version = "1"
    params = [["MultiSyncCollector", "MultiAsyncCollector"]]
    param_names = ["collector"]
    in_process = False

    # Batches that were begun before an update may still come after it.
    MOST_STALE_BATCHES = 20

    def setup(self, collector: str) -> None:
        from .support import native, networks

        require_workers(2)
        # Two policies, since the workers may share the memory of the one that they were given.
        self.policy, given = networks.deterministic_actor(), networks.deterministic_actor()
        self.start(collector, [native.CountingEnv] * 2, given, 4, num_threads=1)
        self.take(2)
        self.weights = compat.weights_for(self.collector, self.policy)
        self.learn()

    def learn(self) -> None:
        for weight in self.policy.parameters():
            weight.data.normal_(std=0.1)

    @per("update")
    def time_update(self, collector: str) -> None:
        self.collector.update_policy_weights_(self.weights)

    def verify(self, _: None) -> int:
        def is_new(batch: Any) -> bool:
            own = self.policy(batch.select("observation"))["action"]
            return bool(own.allclose(batch["action"], atol=1e-5))

        arrived = any(map(is_new, islice(self.batches, self.MOST_STALE_BATCHES)))
        expect("the workers act with the new weights", arrived, True)
        self.learn()
        return 1


class Preemption(_OnCounting):
    """MultiSync with one slow worker, which is cut short as soon as the other is done."""

    version = "1"
    in_process = False

    def setup(self) -> None:
        from .support.native import CountingEnv

        require_workers(2)
        factories = [CountingEnv, partial(CountingEnv, sleep=0.02)]
        options = {"num_threads": 1, "preemptive_threshold": 0.5}
        policy = compat.find("RandomPolicy")(CountingEnv().action_spec)
        self.start("MultiSyncCollector", factories, policy, FRAMES_PER_BATCH, "cpu", **options)
        # The first batch is never cut short.
        self.take(1)

    def time_collect(self) -> list[int]:
        # In some versions the last batch's signal now and then stops both workers at once.
        sizes: list[int] = []
        while sum(sizes) < FRAMES_PER_BATCH / 2:
            sizes.append(int((next(self.batches)["collector", "traj_ids"] >= 0).sum()))
        return sizes

    def verify(self, sizes: list[int]) -> int:
        expect("the slow worker was cut short", max(sizes) < FRAMES_PER_BATCH, True)
        return sum(sizes)


class PostProcessed(_OnCounting):
    """A collector that splits each batch into padded trajectories, or sums rewards over steps."""

    version = "1"
    params = [["split", "n-step"]]
    param_names = ["processing"]

    def setup(self, processing: str) -> None:
        self.is_split = processing == "split"
        n_step = None if self.is_split else compat.find("data:MultiStep")(gamma=1.0, n_steps=3)
        self.start_alone(None, split_trajs=self.is_split, postproc=n_step)

    def time_collect(self, processing: str) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        from .support.native import REWARD

        if self.is_split:
            expect("frames", int(batch["collector", "mask"].sum()), FRAMES_PER_BATCH)
            expect("most ends in a row", int(batch["next", "done"].sum(1).max()), 1)
        else:
            expect("rewards are summed", bool(batch["next", "reward"].max() >= 3 * REWARD), True)
        return FRAMES_PER_BATCH


class ExtendingBuffer(_OnCounting):
    """A collector in the training process that writes each batch to a replay buffer itself."""

    version = "1"
    since = "0.8.0"

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage, ReplayBuffer

        compat.require_option(compat.find("Collector"), "extend_buffer")
        self.buffer = ReplayBuffer(storage=LazyTensorStorage(FRAMES_PER_BATCH, ndim=2))
        self.start_alone(None, replay_buffer=self.buffer, extend_buffer=True)

    def time_collect(self) -> None:
        next(self.batches)

    def verify(self, _: None) -> int:
        frames = self.verify_episodes(self.buffer[:])
        # So that only a new batch can pass the next check.
        self.buffer[:]["observation"].zero_()
        return frames


class RecurrentPolicy(_OnCounting):
    """A collector that carries the state of an LSTM from step to step, across partial resets."""

    version = "1"

    def setup(self) -> None:
        from tensordict.nn import TensorDictSequential
        from torchrl.envs import InitTracker
        from torchrl.modules import LSTMModule

        from .support.networks import ACTIONS, FEATURES, WIDTH, module

        lstm = LSTMModule(FEATURES, WIDTH, in_key="observation", out_key="features")
        policy = TensorDictSequential(lstm, module(WIDTH, ACTIONS, ["features"], "action"))
        self.start_alone(policy, InitTracker(), compat.state_primer(lstm, (len(self.LENGTHS),)))

    def time_collect(self) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        has_state, goes_on = batch["recurrent_state_h"].flatten(2).any(-1), ~batch["is_init"]
        expect("the state is carried on", bool(has_state[goes_on.squeeze(-1)].all()), True)
        return self.verify_episodes(batch)


class WholeEpisodes(_OnCounting):
    """A collector that delivers eight complete episodes at a time, however its batches fall."""

    version = "1"
    since = "0.12.0"

    EPISODES = 8

    def setup(self) -> None:
        compat.require_option(compat.find("Collector"), "trajs_per_batch")
        self.start_alone(None, trajs_per_batch=self.EPISODES)

    def time_collect(self) -> list[Any]:
        return self.take(4)

    def verify(self, batches: list[Any]) -> int:
        frames = 0
        for batch in batches:
            last = batch["next", "observation"][..., 0][batch["next", "done"].squeeze(-1)]
            expect("episodes", len(last), self.EPISODES)
            expect("they have every step", int(batch["collector", "mask"].sum()), int(last.sum()))
            frames += int(last.sum())
        return frames


class CompiledPolicy(_OnCounting):
    """A collector whose policy is under torch.compile: its guards are checked at every step."""

    version = "1"
    since = "0.6.0"

    def setup(self) -> None:
        from .support.networks import deterministic_actor

        compat.require_option(compat.find("Collector"), "compile_policy")
        self.policy = deterministic_actor()
        self.start_alone(self.policy, compile_policy={"backend": compat.BACKEND})

    def time_collect(self) -> Any:
        return next(self.batches)

    def verify(self, batch: Any) -> int:
        own = self.policy(batch.select("observation"))["action"]
        expect("it acts as it does uncompiled", own.allclose(batch["action"], atol=1e-5), True)
        return self.verify_episodes(batch)
