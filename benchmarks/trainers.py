"""The ready-made trainers of off-policy algorithms, on an env that costs nothing."""

from pathlib import Path
from typing import Any

from torchrl_asv_runtime.workload import expect, per

from .support import compat
from .support.collecting import Collecting, OneBatch

FRAMES, UPDATES = 16, 2


class _Ready(Collecting):
    needs_extension = False
    core = False

    def make_trainer(self, algorithm: str, **options: object) -> None:
        kind = compat.find(f"trainers.algorithms.{algorithm.lower()}:{algorithm}Trainer")
        import torch
        from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer
        from torchrl.envs import RewardSum, TransformedEnv
        from torchrl.objectives import SoftUpdate

        from .support import native, objectives

        self.loss, _ = objectives.make_loss(algorithm)
        actor = self.loss.get_stateful_net("actor_network")
        # The trainers log this key.
        env = TransformedEnv(native.CountingEnv(), RewardSum(["reward"], ["reward_sum"]))
        self.start("Collector", env, actor, FRAMES)
        self.trainer = kind(
            collector=OneBatch(self.collector, self.batches),
            total_frames=2**62,
            frame_skip=1,
            optim_steps_per_batch=UPDATES,
            loss_module=self.loss,
            optimizer=torch.optim.Adam(self.loss.parameters(), lr=1e-4),
            replay_buffer=TensorDictReplayBuffer(storage=LazyTensorStorage(1024), batch_size=64),
            target_net_updater=SoftUpdate(self.loss, eps=0.995),
            progress_bar=False,
            **options,
        )
        self.weights = self.copy_weights()

    def copy_weights(self) -> Any:
        return self.loss.actor_network_params.data.clone()


class Algorithm(_Ready):
    """Collect 16 frames and learn from two batches, with all the hooks that the trainer sets up."""

    version = "1"
    since = "0.11.0"
    params = [["SAC", "DDPG", "TD3", "IQL", "CQL"]]
    param_names = ["algorithm"]

    def setup(self, algorithm: str) -> None:
        self.make_trainer(algorithm)

    def time_train(self, algorithm: str) -> int:
        before = self.trainer.collected_frames
        self.trainer.train()
        return int(self.trainer.collected_frames - before)

    def verify(self, frames: int) -> int:
        expect("frames", frames, FRAMES)
        before, self.weights = self.weights, self.copy_weights()
        expect("the actor has learned", bool((before != self.weights).any()), True)
        expect("its weights are finite", bool(self.weights.isfinite().all()), True)
        return frames


class Resume(_Ready):
    """Saving SAC's trainer with its networks, optimizer, collector and buffer, and loading it."""

    version = "1"
    since = "0.14.0"
    # It waits for the disk.
    threshold = 0.1

    def setup(self) -> None:
        self.file = Path(self.temporary_folder(), "checkpoint")
        checkpoint = compat.find("checkpoint:Checkpoint")()
        self.make_trainer("SAC", checkpoint=checkpoint, save_trainer_file=self.file)
        self.trainer.train()
        self.weights = self.copy_weights()

    @per("checkpoint")
    def time_save_and_load(self) -> None:
        self.trainer.save_trainer(force_save=True)
        self.loss.actor_network_params.data.zero_()
        self.trainer.load_from_file(self.file)

    def verify(self, _: None) -> int:
        expect(
            "the saved weights are back", bool((self.copy_weights() == self.weights).all()), True
        )
        # So that the next burst has something else to save.
        self.loss.actor_network_params.data.neg_()
        self.weights = self.copy_weights()
        return 1
