"""The loss modules, on batches of 256 and with networks so small that TorchRL is the cost."""

from typing import Any

from torchrl_asv_runtime.skips import require_device
from torchrl_asv_runtime.workload import DEVICES, Workload, expect, per

from .support import compat

LOSSES = [
    *("DQN", "DDPG", "SAC", "discrete SAC", "TD3", "REDQ", "CQL", "IQL", "A2C", "PPO"),
    *("REINFORCE", "old REDQ", "TQC", "FQL", "transitive Q", "DreamerV3 value"),
    *("KL PPO", "CrossQ", "TD3+BC", "discrete CQL", "discrete IQL", "distributional DQN", "QMIX"),
    *("unclipped PPO", "SAC with a value network", "BC", "diffusion BC", "GAIL", "RND"),
    *("DT", "online DT", "DreamerV3 model", "DreamerV3 actor"),
]


class _Loss(Workload):
    param_names = ["loss", "device"]
    needs_extension = False

    def setup(self, name: str, device: str) -> None:
        from .support import networks, objectives

        require_device(device)
        self.loss, self.batch = objectives.make_loss(name, device)
        self.forward, self.networks = self.loss, networks

    def forward_and_backward(self) -> Any:
        output = self.forward(self.batch.clone(False))
        # Some losses return the batch too.
        total = self.networks.total(output[0] if isinstance(output, tuple) else output)
        total.backward()
        return total

    def verify(self, total: Any) -> int:
        self.networks.verify_gradients(total, self.loss)
        return 1


class Eager(_Loss):
    """One forward and backward pass of a loss: most of what a gradient step costs."""

    version = "1"
    params = [LOSSES, DEVICES]
    core = {"loss": ["DQN", "SAC", "PPO"]}

    @per("batch")
    def time_pass(self, *params: object) -> Any:
        return self.forward_and_backward()


class Compiled(_Loss):
    """The same under torch.compile: the guards and graph breaks that TorchRL leaves in it."""

    version = "1"
    params = [["DQN", "PPO"], DEVICES]
    core = False

    def setup(self, name: str, device: str) -> None:
        super().setup(name, device)
        self.forward = compat.compiled(self.loss)

    @per("batch")
    def time_pass(self, *params: object) -> Any:
        return self.forward_and_backward()


class TargetUpdate(Workload):
    """Moving the target critics of SAC toward the trained ones, as every gradient step does."""

    version = "1"
    needs_extension = False
    params = [["soft", "hard"], DEVICES]
    param_names = ["update", "device"]
    core = {"update": ["soft"]}

    UPDATES, KEPT = 20, 0.99

    def setup(self, update: str, device: str) -> None:
        from torchrl.objectives import HardUpdate, SoftUpdate

        from .support.objectives import make_loss

        require_device(device)
        loss, _ = make_loss("SAC", device)
        if update == "soft":
            self.updater, self.kept = SoftUpdate(loss, eps=self.KEPT), self.KEPT**self.UPDATES
        else:
            self.updater, self.kept = HardUpdate(loss, value_network_update_interval=0), 0
        targets = loss.target_qvalue_network_params
        self.weights = [
            (weight.data, targets[key].data)
            for key, weight in loss.qvalue_network_params.items(True, True)
        ]
        self.part_them()

    def part_them(self) -> None:
        for weight, target in self.weights:
            target.copy_(weight + 1)

    @per("update")
    def time_update(self, *params: object) -> None:
        for _ in range(self.UPDATES):
            self.updater.step()

    def verify(self, _: None) -> int:
        error = max((target - weight - self.kept).abs().max() for weight, target in self.weights)
        expect("the targets have moved as far as they should", bool(error < 1e-4), True)
        self.part_them()
        return self.UPDATES
