"""Buffers that do more for a sample than to draw it: windows, stacks, weights and compilation."""

from typing import Any

from torchrl_asv_runtime.workload import expect, per

from .support import compat
from .support.compat.learning import require_stacking_sampler
from .support.numbered import BATCH_SIZE, Numbered

SAMPLES = 20


class Windows(Numbered):
    """Windows of 16 steps around random frames, with a burn-in, as recurrent Q-learning needs."""

    version = "1"
    since = "0.14.0"

    BURN_IN, LENGTH = 4, 12

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage

        unit = compat.find("data.replay_buffers:Sequence")(self.LENGTH, burn_in=self.BURN_IN)
        self.width = self.BURN_IN + self.LENGTH
        anchors = BATCH_SIZE // self.width
        self.fill(LazyTensorStorage(self.CAPACITY), sample_unit=unit, batch_size=anchors)
        self.frames["next", "done"][63::64] = True
        self.buffer.extend(self.frames)

    @per("sample")
    def time_sample(self) -> list[Any]:
        return [self.buffer.sample(return_info=True) for _ in range(SAMPLES)]

    def verify_sample(self, samples: list[Any]) -> int:
        for batch, info in samples:
            steps, ids = (batch[key].view(-1, self.width) for key in ("step", "trajectory"))
            is_real = info["validity_mask"].view_as(steps)
            moves = steps.diff()[is_real[:, 1:] & is_real[:, :-1]]
            expect("moves within a window", moves.unique().tolist(), [1])
            expect("each window is of one trajectory", bool((ids.diff() == 0).all()), True)
        return sum(self.verify(batch) for batch, _ in samples)


class FrameStacks(Numbered):
    """Single frames that are stored, and stacked by CatFrames and its own sampler when drawn."""

    version = "2"
    since = "0.7.0"

    STACKED, DRAWN = 4, 8

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage, ReplayBuffer
        from torchrl.envs import CatFrames

        from .support.buffers import SCREEN, numbered

        require_stacking_sampler()
        keys = {"in_keys": ["pixels"], "out_keys": ["stack"], "reset_key": "_reset"}
        stacker = CatFrames(self.STACKED, dim=-3, **keys)
        transform, sampler = stacker.make_rb_transform_and_sampler(
            self.DRAWN, traj_key="trajectory"
        )
        self.frames = numbered(self.CAPACITY)
        pixels = self.frames["step"].byte().view(-1, 1, 1, 1).expand(-1, *SCREEN)
        self.frames["pixels"], self.frames["next", "pixels"] = pixels, pixels + 1
        options = {"sampler": sampler, "transform": transform, "batch_size": self.DRAWN}
        self.buffer = ReplayBuffer(storage=LazyTensorStorage(self.CAPACITY), **options)
        self.buffer.extend(self.frames)

    @per("sample")
    def time_sample(self) -> Any:
        return self.buffer.sample()

    def verify_sample(self, batch: Any) -> int:
        stacks = batch["stack"].flatten(1, -3)[..., 0, 0]
        expect("stacks", stacks.shape, (self.DRAWN, self.STACKED))
        expect("a stack ends with its frame", stacks[:, -1].equal(batch["step"].byte()), True)
        expect("moves within a stack", stacks.diff().unique().tolist(), [1])
        return self.verify(batch, self.DRAWN)


class Reweighted(Numbered):
    """The ready-made prioritized buffers: a sample, and then new priorities for its frames."""

    version = "1"
    since = "0.10.0"
    params = [["PrioritizedReplayBuffer", "TensorDictPrioritizedReplayBuffer"]]
    param_names = ["buffer"]
    needs_extension = True

    def setup(self, buffer: str) -> None:
        from torchrl.data import LazyTensorStorage

        compat.require_extension()
        kind = compat.find(f"data:{buffer}")
        self.fill(LazyTensorStorage(self.CAPACITY), kind=kind, alpha=1.0, beta=1.0)
        self.favoured = 0

    @per("sample")
    def time_sample_and_update(self, buffer: str) -> list[Any]:
        batches = []
        for _ in range(SAMPLES):
            batch, info = self.buffer.sample(return_info=True)
            errors = 1 + 1e3 * (batch["step"] % 2 == self.favoured)
            if buffer == "PrioritizedReplayBuffer":
                self.buffer.update_priority(info["index"], errors)
            else:
                self.buffer.update_tensordict_priority(batch.set("td_error", errors))
            batches.append(batch)
        return batches

    def verify_sample_and_update(self, batches: list[Any]) -> int:
        share = (batches[-1]["step"] % 2 == self.favoured).float().mean()
        expect("frames with large errors are drawn most", bool(share > 0.7), True)
        # So that the next burst has other priorities to learn.
        self.favoured = 1 - self.favoured
        return sum(map(self.verify, batches))


class Compiled(Numbered):
    """Extending and sampling a buffer in one function under torch.compile."""

    version = "1"
    since = "0.7.0"

    def setup(self) -> None:
        import torch
        from torchrl.data import LazyTensorStorage

        compat.require_option(LazyTensorStorage, "compilable")
        self.fill(LazyTensorStorage(self.CAPACITY, compilable=True), compilable=True)
        self.pieces = [piece.clone() for piece in self.frames.split(BATCH_SIZE)]
        self.written = self.buffer.write_count

        def extend_and_sample(frames: Any) -> Any:
            self.buffer.extend(frames)
            return self.buffer.sample()

        self.round = torch.compile(extend_and_sample, backend=compat.BACKEND)

    @per("sample")
    def time_extend_and_sample(self) -> list[Any]:
        return [self.round(piece) for piece in self.pieces * 3]

    def verify_extend_and_sample(self, batches: list[Any]) -> int:
        self.written += len(batches) * BATCH_SIZE
        expect("frames written", self.buffer.write_count, self.written)
        return sum(map(self.verify, batches))
