"""Writing to replay buffers and sampling from them."""

from functools import cached_property
from typing import Any

from torchrl_asv_runtime.skips import require_memory, require_workers
from torchrl_asv_runtime.workload import Workload, expect, grid, per, split

from .support import compat
from .support.numbered import BATCH_SIZE, Numbered

STORAGES = ["list", "tensor", "memmap"]
LARGE = [1_000_000, 10_000_000]


class Slice(Workload):
    """SliceSampler, which looks through the whole buffer for its trajectories unless it caches."""

    version = "1"
    needs_extension = False
    since = "0.3.0"
    params = [LARGE, [10, 30, 50], ["end key", "trajectory key", "cached"]]
    param_names = ["capacity", "percent_full", "lookup"]

    SLICES = 4
    OPTIONS: dict[str, dict[str, object]] = {
        "end key": {"end_key": ("next", "done")},
        "trajectory key": {"traj_key": "trajectory"},
        "cached": {"end_key": ("next", "done"), "cache_values": True},
        "compiled": {"end_key": ("next", "done"), "compile": True},
    }

    def setup(self, capacity: int, percent_full: int, lookup: str) -> None:
        from .support import buffers

        require_memory(capacity * 200)
        self.length = 256 if capacity in LARGE else 4
        sampler = compat.find("SliceSampler")(num_slices=self.SLICES, **self.OPTIONS[lookup])
        steps = capacity * percent_full // 100
        ids = buffers.trajectory_ids(steps, 2 * self.length, 4 * self.length)
        # No trajectory may be shorter than a slice, so the cut-off one joins the one before.
        ids = ids.clamp(max=ids[-2 * self.length - 1])
        self.buffer = buffers.with_trajectories(capacity, ids, sampler, self.SLICES * self.length)

    @per("sample")
    def time_sample(self, *params: object) -> Any:
        return self.buffer.sample()

    @per("sample")
    @grid(LARGE, [30], ["compiled"])
    def time_sample_compiled(self, *params: object) -> Any:
        return self.buffer.sample()

    @per("sample")
    @grid([100], [100], ["end key", "trajectory key"])
    def time_sample_small(self, *params: object) -> Any:
        return self.buffer.sample()

    def verify(self, batch: Any) -> int:
        from .support.buffers import verify_slices

        verify_slices(batch, self.SLICES, self.length)
        return 1


class Buffer(Workload):
    """A full buffer under uniform sampling: what every off-policy step pays."""

    version = "1"
    needs_extension = False
    params = [STORAGES]
    param_names = ["storage"]

    CAPACITY, ADDED = 10_000, 20
    CLIPS, CLIP_LENGTH, CLIPS_SAMPLED, STACKED = 64, 16, 2, 4

    def setup(self, storage: str) -> None:
        from .support.buffers import transitions

        self.storage = storage
        self.buffer = self.filled_with(transitions(self.CAPACITY), batch_size=BATCH_SIZE)
        self.batch = transitions(BATCH_SIZE)
        self.items = self.batch[: self.ADDED].clone().unbind(0)

    def filled_with(self, contents: Any, **options: object) -> Any:
        from torchrl.data import TensorDictReplayBuffer

        from .support.buffers import make_storage

        storage = make_storage(self.storage, len(contents), self.temporary_folder())
        buffer = TensorDictReplayBuffer(storage=storage, **options)
        buffer.extend(contents)
        return buffer

    def time_add(self, storage: str) -> list[Any]:
        return [self.buffer.add(item) for item in self.items]

    def verify_add(self, indices: list[Any]) -> int:
        return self.verify_written(indices, self.ADDED)

    def time_extend(self, storage: str) -> Any:
        return self.buffer.extend(self.batch)

    def verify_extend(self, indices: Any) -> int:
        return self.verify_written(indices, BATCH_SIZE)

    def verify_written(self, indices: Any, count: int) -> int:
        expect("places written", len(set(map(int, indices))), count)
        stored = self.buffer[int(indices[-1])]["observation"]
        expect("it reads back", stored.equal(self.batch["observation"][count - 1]), True)
        return count

    @per("sample")
    def time_sample(self, storage: str) -> Any:
        # A list storage may stack lazily, which would leave the work to the first reader.
        return self.buffer.sample().contiguous()

    def verify_sample(self, batch: Any) -> int:
        expect("observations", batch["observation"].shape, self.batch["observation"].shape)
        return 1

    @cached_property
    def clip_buffer(self) -> Any:
        from torchrl.envs import CatFrames

        from .support.buffers import clips

        keys = ["pixels", ("next", "pixels")]
        stacked = ["stack", ("next", "stack")]
        transform = CatFrames(N=self.STACKED, dim=-3, in_keys=keys, out_keys=stacked)
        buffer = self.filled_with(
            clips(self.CLIPS, self.CLIP_LENGTH), batch_size=self.CLIPS_SAMPLED
        )
        buffer.append_transform(transform)
        return buffer

    @per("sample")
    def time_sample_stacked(self, storage: str) -> Any:
        return self.clip_buffer.sample().contiguous()

    def verify_sample_stacked(self, batch: Any) -> int:
        shape = (self.CLIPS_SAMPLED, self.CLIP_LENGTH, self.STACKED)
        # Some versions keep the one channel of each frame as a dimension of its own.
        stacks = batch["stack"].flatten(2, -3)
        expect("stacked frames", stacks.shape[:3], shape)
        last_frames = batch["pixels"][:, -self.STACKED :, 0]
        expect("a stack is of the last frames", stacks[:, -1].equal(last_frames), True)
        return 1


class Prioritized(Workload):
    """Prioritized replay through the C++ segment trees, by transition and by slice."""

    version = "1"
    since = "0.10.0"
    params = [["transitions", "slices"]]
    param_names = ["sampled"]

    CAPACITY, SLICES = 100_000, 8
    # An item with this priority outweighs all the others together.
    OVERWHELMING = 1e10

    def setup(self, sampled: str) -> None:
        import torch

        from .support import buffers

        compat.require_extension()
        self.length = BATCH_SIZE // self.SLICES if sampled == "slices" else 1
        options: dict[str, object] = {"max_capacity": self.CAPACITY, "alpha": 0.7, "beta": 0.5}
        if sampled == "slices":
            options |= {"num_slices": self.SLICES, "traj_key": "trajectory"}
        sampler = "PrioritizedSliceSampler" if sampled == "slices" else "PrioritizedSampler"
        # Some of these are shorter than a slice, and must be passed over.
        ids = buffers.trajectory_ids(self.CAPACITY, 10, 200)
        self.buffer = buffers.with_trajectories(
            self.CAPACITY, ids, compat.find(sampler)(**options), BATCH_SIZE
        )
        self.buffer.update_priority(torch.arange(self.CAPACITY), torch.rand(self.CAPACITY) + 0.1)

        lengths = ids.bincount()
        self.updated = (lengths.cumsum(0) - lengths)[lengths > self.length][:BATCH_SIZE]
        self.priorities = torch.rand(BATCH_SIZE) + 0.1
        self.priorities[0] = self.OVERWHELMING

    @per("sample")
    def time_sample(self, sampled: str) -> Any:
        return self.buffer.sample()

    def verify_sample(self, batch: Any) -> int:
        from .support.buffers import verify_slices

        verify_slices(batch, BATCH_SIZE // self.length, self.length)
        return 1

    @per("update")
    def time_update(self, sampled: str) -> None:
        self.buffer.update_priority(self.updated, self.priorities)

    def verify_update(self, _: None) -> int:
        favourite = self.updated[self.priorities.argmax()]
        expect("the top priority is sampled", favourite in self.buffer.sample()["step"], True)
        self.priorities = self.priorities.roll(1)
        return 1


class Remote(Workload):
    """A batch of images from a buffer in another process over torch RPC, with every value read."""

    version = "1"
    needs_extension = False
    params = [STORAGES]
    param_names = ["storage"]
    in_process = False

    def setup(self, storage: str) -> None:
        from .support.remote import KEYS, RemoteBuffer

        require_workers(1)
        require_memory(10**9)
        self.keys, self.buffer = KEYS, RemoteBuffer(self.temporary_folder())
        self.defer(self.buffer.close)
        self.buffer.connect(storage)

    @per("sample")
    def time_sample(self, storage: str) -> Any:
        batch = self.buffer.sample(BATCH_SIZE)
        return batch, [batch[key].flatten(1).amax(1) for key in self.keys]

    def verify(self, output: Any) -> int:
        batch, largest = output
        expect("items", batch.numel(), BATCH_SIZE)
        for values in largest:
            expect("the items are those drawn", values.long().equal(batch["index"].flatten()), True)
        return 1


class ItemStorage(Numbered):
    """The storages that keep each frame by itself: stacked lazily, or compressed with zlib."""

    version = "1"
    since = "0.7.0"
    params = [["LazyStackStorage", "CompressedListStorage"]]
    param_names = ["storage"]

    CAPACITY, FRAMES = 256, 32

    def setup(self, storage: str) -> None:
        self.fill(compat.find(f"data:{storage}")(self.CAPACITY), batch_size=self.FRAMES)
        self.written = self.frames[: self.FRAMES]

    def time_extend(self, storage: str) -> Any:
        return self.buffer.extend(self.written)

    def verify_extend(self, indices: Any) -> int:
        expect("it reads back", int(self.buffer[int(indices[-1])]["step"]), self.FRAMES - 1)
        return self.FRAMES

    @per("sample")
    def time_sample(self, storage: str) -> Any:
        return self.buffer.sample().contiguous()

    def verify_sample(self, batch: Any) -> int:
        return self.verify(batch, self.FRAMES)


class Sampling(Numbered):
    """Other ways to draw a batch: by epochs, over envs, by groups, by streams, from given data."""

    version = "1"
    params = [
        ["without replacement", "two dimensions", "prompt groups", "streaming slices", "in place"]
    ]
    param_names = ["way"]

    GROUPS = 8

    def setup(self, way: str) -> None:
        from torchrl.data import LazyTensorStorage

        self.way = way
        if way == "in place":
            from .support.buffers import numbered

            self.fill(compat.find("data:TensorStorage")(numbered(self.CAPACITY).zero_()))
            return
        if way == "two dimensions":
            compat.require_option(LazyTensorStorage, "ndim")
            self.fill(LazyTensorStorage(self.CAPACITY, ndim=2), (self.GROUPS, -1))
            return
        name, options = {
            "without replacement": ("SamplerWithoutReplacement", {}),
            "prompt groups": ("PromptGroupSampler", {"num_groups": 8, "group_key": "trajectory"}),
            "streaming slices": (
                "StreamingSliceSampler",
                {"slice_len": 32, "traj_key": "trajectory"},
            ),
        }[way]
        sampler = compat.find(f"data.replay_buffers:{name}")(**options)
        self.fill(LazyTensorStorage(self.CAPACITY), sampler=sampler)

    @per("sample")
    def time_sample(self, way: str) -> list[Any]:
        return [self.buffer.sample() for _ in range(self.CAPACITY // BATCH_SIZE)]

    def verify_sample(self, batches: list[Any]) -> int:
        from .support.buffers import verify_slices

        steps = {step for batch in batches for step in batch["step"].tolist()}
        if self.way == "without replacement":
            expect("frames seen in an epoch", len(steps), self.CAPACITY)
        if self.way == "prompt groups":
            expect("groups", len(batches[0]["trajectory"].unique()), self.GROUPS)
        if self.way == "streaming slices":
            verify_slices(batches[0], self.GROUPS, BATCH_SIZE // self.GROUPS)
            # So that the next burst has new windows too.
            self.buffer.extend(self.frames)
        return sum(map(self.verify, batches))


class Ensemble(Numbered):
    """One batch from four buffers, as when offline data is mixed with an agent's own."""

    version = "1"
    since = "0.3.0"

    MEMBERS = 4

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage

        ensemble, members = compat.find("data:ReplayBufferEnsemble"), []
        for _ in range(self.MEMBERS):
            self.fill(LazyTensorStorage(self.CAPACITY))
            members.append(self.buffer)
        self.buffer = ensemble(*members, sample_from_all=True, batch_size=BATCH_SIZE)
        self.stored = [member[:]["observation"] for member in members]

    @per("sample")
    def time_sample(self) -> Any:
        return self.buffer.sample().contiguous()

    def verify_sample(self, batch: Any) -> int:
        expect("frames", batch.shape, (self.MEMBERS, BATCH_SIZE // self.MEMBERS))
        for row, stored in zip(batch, self.stored, strict=True):
            expect("a row is from its buffer", row["observation"].equal(stored[row["step"]]), True)
        return 1


class Prefetch(Numbered):
    """Sampling while threads draw the next batches."""

    version = "1"
    in_process = False
    runs_ahead = True

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage

        self.fill(LazyTensorStorage(self.CAPACITY), prefetch=2)

    @per("sample")
    def time_sample(self) -> list[Any]:
        return [self.buffer.sample() for _ in range(50)]

    def verify_sample(self, batches: list[Any]) -> int:
        return sum(map(self.verify, batches))


class NStep(Numbered):
    """Writing frames through MultiStepTransform, which sums the rewards of three steps."""

    version = "1"
    since = "0.4.0"

    CAPACITY = BATCH_SIZE

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage

        transform = compat.find("envs:MultiStepTransform")(n_steps=3, gamma=1.0)
        self.fill(LazyTensorStorage(self.CAPACITY), transform=transform)

    def time_extend(self) -> Any:
        return self.buffer.extend(self.frames)

    def verify_extend(self, indices: Any) -> int:
        expect("places written", len(indices), self.CAPACITY)
        frame = self.buffer[int(indices[100])]
        rewards = self.frames["next", "reward"][int(frame["step"]) :][:3]
        expect("rewards are summed", frame["next", "reward"].allclose(rewards.sum()), True)
        return self.CAPACITY


class Checkpoint(Numbered):
    """Saving a buffer of 1,024 frames to a folder, and loading it into another."""

    version = "1"
    since = "0.3.0"
    params = [["tensor", "memmap"]]
    param_names = ["storage"]
    # It waits for the disk.
    threshold = 0.1

    def setup(self, storage: str) -> None:
        from .support.buffers import make_storage

        compat.require_checkpoints()
        self.fill(make_storage(storage, self.CAPACITY, self.temporary_folder()))
        self.copy, self.folder = self.buffer, self.temporary_folder()
        self.fill(make_storage(storage, self.CAPACITY, self.temporary_folder()))
        self.save = self.sections.wrap("save", self.buffer.dumps)
        self.load = self.sections.wrap("load", self.copy.loads)

    @per("buffer")
    @split("save", "load")
    def time_save_and_load(self, storage: str) -> None:
        self.save(self.folder)
        self.load(self.folder)

    def verify_save_and_load(self, _: None) -> int:
        expect(
            "the loaded buffer is the saved one", bool((self.copy[:] == self.buffer[:]).all()), True
        )
        # So that the next burst has something else to save.
        self.frames["observation"] += 1
        self.buffer.extend(self.frames)
        return 1
