"""Changing what a buffer holds: restoring it, relabelling frames, and writing them in groups."""

from torchrl_asv_runtime.workload import expect, per

from .support import compat
from .support.compat.learning import save_with_torch
from .support.numbered import Numbered


class BufferState(Numbered):
    """Restoring a buffer from the `state_dict` of another, as resuming a run does."""

    version = "1"
    params = [["list", "tensor", "memmap"]]
    param_names = ["storage"]

    CHECKED = 16

    def setup(self, storage: str) -> None:
        from torchrl.data import TensorDictReplayBuffer

        from .support.buffers import make_storage

        save_with_torch()
        self.CAPACITY = 256 if storage == "list" else 100_000
        sampler, made = compat.find("data.replay_buffers:SamplerWithoutReplacement"), []
        for _ in range(2):
            stored = make_storage(storage, self.CAPACITY, self.temporary_folder())
            self.fill(
                stored, kind=TensorDictReplayBuffer, sampler=sampler(), batch_size=self.CHECKED
            )
            made.append(self.buffer)
        self.copy, self.blank = made[0], self.frames.clone().zero_()

    @per("buffer")
    def time_restore(self, storage: str) -> None:
        self.copy.load_state_dict(self.buffer.state_dict())

    def verify_restore(self, _: None) -> int:
        self.verify(self.copy.sample(), self.CHECKED)
        # So that the next burst has to restore it again.
        self.copy.extend(self.blank)
        return 1


class Relabel(Numbered):
    """New rewards for 256 frames: by their places, or only where those are not yet reused."""

    version = "1"
    since = "0.14.0"
    params = [["set_at_", "update_if_present"]]
    param_names = ["method"]

    UPDATES, REWARD = 50, ("next", "reward")

    def setup(self, method: str) -> None:
        from torchrl.data import LazyTensorStorage, RoundRobinWriter

        compat.require_option(RoundRobinWriter, "track_generations")
        writer = RoundRobinWriter(track_generations=True)
        self.fill(LazyTensorStorage(self.CAPACITY), writer=writer)
        batch, info = self.buffer.sample(return_info=True)
        self.index, self.generation = info["index"], info["index_generation"]
        self.rewards = batch[self.REWARD]

    @per("update")
    def time_update(self, method: str) -> None:
        for _ in range(self.UPDATES):
            self.rewards = self.rewards + 1
            if method == "set_at_":
                self.buffer.set_at_(self.REWARD, self.rewards, self.index)
            else:
                patch = {self.REWARD: self.rewards}
                self.buffer.update_if_present(
                    index=self.index, generation=self.generation, patch=patch
                )

    def verify_update(self, _: None) -> int:
        stored = self.buffer[self.index][self.REWARD]
        expect("the new rewards read back", stored.equal(self.rewards), True)
        return self.UPDATES


class GroupAdvantage(Numbered):
    """Writing trajectories through GRPO's MCAdvantage, which ranks them in groups of four."""

    version = "1"
    since = "0.14.0"

    GROUP, STEPS = 4, 64

    def setup(self) -> None:
        from torchrl.data import LazyTensorStorage, ReplayBuffer

        from .support.buffers import numbered

        kind = compat.find("objectives.llm:MCAdvantage")
        compat.require_option(kind, "trajectory_return")
        transform = kind(self.GROUP, prompt_key="group", trajectory_return="sum")
        self.buffer = ReplayBuffer(storage=LazyTensorStorage(self.CAPACITY), transform=transform)
        self.frames = numbered(self.CAPACITY)
        self.frames["group"] = self.frames["trajectory"] // self.GROUP
        self.frames["next", "done"][self.STEPS - 1 :: self.STEPS] = True

    def time_extend(self) -> None:
        self.buffer.extend(self.frames.clone(False))

    def verify_extend(self, _: None) -> int:
        stored, shape = self.buffer[:], (-1, self.GROUP, self.STEPS)
        expect("frames", len(stored), self.CAPACITY)
        returns = stored["next", "reward"].view(shape).sum(-1)
        ranked = (returns - returns.mean(1, True)) / returns.std(1, keepdim=True)
        is_right = stored["advantage"].view(shape).allclose(ranked[..., None], atol=1e-3)
        expect("the advantages are the standardized returns", is_right, True)
        self.buffer.empty()
        return self.CAPACITY
