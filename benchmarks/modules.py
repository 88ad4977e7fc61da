"""Actors, exploration, and recurrent and multi-agent networks, on batches of 256."""

from typing import Any

from torchrl_asv_runtime.skips import require_device
from torchrl_asv_runtime.workload import DEVICES, Workload, expect, grid, per

from .support import compat

CALLS = 10
CELLS = ["LSTM", "GRU", "Python LSTM", "Python GRU"]


class _Module(Workload):
    needs_extension = False
    module: Any
    batch: Any

    def call_repeatedly(self) -> list[Any]:
        """Calls the module as a collector would."""
        import torch

        with torch.no_grad(), compat.random_actions():
            return [self.module(self.batch.clone(False)) for _ in range(CALLS)]


class Actor(_Module):
    """A probabilistic actor that draws an action and gives its probability."""

    version = "1"
    params = [["TanhNormal", "MaskedCategorical"], DEVICES]
    param_names = ["distribution", "device"]
    core = {"distribution": ["TanhNormal"]}

    CHOICES = 6

    def setup(self, distribution: str, device: str) -> None:
        import torch
        from torchrl.modules import MaskedCategorical, ProbabilisticActor

        from .support import networks

        require_device(device)
        actor, batch = networks.gaussian_actor(), networks.transitions().select("observation")
        if distribution == "MaskedCategorical":
            actor = ProbabilisticActor(
                networks.module(networks.FEATURES, self.CHOICES, ["observation"], "logits"),
                in_keys=["logits", "mask"],
                distribution_class=MaskedCategorical,
                return_log_prob=True,
            )
            batch["mask"] = torch.rand(len(batch), self.CHOICES).argsort() < self.CHOICES / 2
        self.module, self.batch = actor.to(device), batch.to(device)

    @per("batch")
    def time_act(self, *params: object) -> list[Any]:
        return self.call_repeatedly()

    def verify(self, outputs: list[Any]) -> int:
        first, last = outputs[0], outputs[-1]
        expect("actions are drawn anew", first["action"].equal(last["action"]), False)
        expect(
            "finite probabilities", int(compat.log_probability(last).isfinite().sum()), len(last)
        )
        mask, action = last.get("mask", None), last["action"]
        allowed = action.abs() <= 1 if mask is None else mask.gather(1, action[:, None])
        expect("every action is allowed", bool(allowed.all()), True)
        return len(outputs)


class Exploration(_Module):
    """A deterministic policy with an exploration module after it."""

    version = "1"
    params = [["EGreedy", "AdditiveGaussian", "OrnsteinUhlenbeckProcess"], DEVICES]
    param_names = ["noise", "device"]
    core = False

    def setup(self, noise: str, device: str) -> None:
        import torch

        from .support import networks

        require_device(device)
        actor, batch = networks.deterministic_actor().to(device), networks.transitions()
        batch["is_init"] = torch.zeros_like(batch["next", "done"])
        self.batch = batch.select("observation", "is_init").to(device)
        self.greedy = actor(self.batch.clone())["action"].detach()
        spec = networks.action_spec().expand(*self.greedy.shape).to(device)
        self.module = compat.exploring(actor, noise, spec=spec).to(device)

    @per("batch")
    def time_act(self, *params: object) -> list[Any]:
        return self.call_repeatedly()

    def verify(self, outputs: list[Any]) -> int:
        action = outputs[-1]["action"]
        expect("actions are noisy", bool((action != self.greedy).float().mean() > 0.9), True)
        expect("actions keep to their bounds", bool((action.abs() <= 1).all()), True)
        return len(outputs)


class Recurrent(_Module):
    """A recurrent module: one step as in collecting, and sequences with resets as in training."""

    version = "1"
    params = [CELLS, DEVICES]
    param_names = ["cell", "device"]
    core = {"cell": ["LSTM"]}

    SEQUENCES, STEPS = 8, 32
    VARIANTS: dict[str, dict[str, object]] = {
        "": {},
        "Python": {"python_based": True},
        "recomputed": {"recurrent_backend": "scan", "recurrent_recompute": "full"},
    }

    def setup(self, cell: str, device: str) -> None:
        from .support import networks

        require_device(device)
        sizes = {"input_size": networks.FEATURES, "hidden_size": networks.WIDTH}
        keys = {"in_key": "observation", "out_key": "features"}
        variant, _, name = cell.rpartition(" ")
        kind, options = compat.find(f"modules:{name}Module"), self.VARIANTS[variant]
        for option in options:
            compat.require_option(kind, option)
        self.module = kind(**sizes, **keys, **options).to(device)
        frames = networks.trajectories(self.SEQUENCES, self.STEPS).to(device)
        frames["is_init"] = frames["next", "done"]
        self.sequences = frames.select("observation", "is_init")
        self.batch = self.sequences.reshape(-1)
        self.from_zero = self.call_repeatedly()[0]["features"]
        self.reader = compat.for_sequences(self.module)

    @per("batch")
    def time_step(self, *params: object) -> list[Any]:
        return self.call_repeatedly()

    def verify_step(self, outputs: list[Any]) -> int:
        expect("states passed on", len(outputs[-1]["next"].keys()) > 0, True)
        expect("features", outputs[-1]["features"].shape, self.from_zero.shape)
        return len(outputs)

    @per("batch")
    @grid([*CELLS, "recomputed LSTM", "recomputed GRU"], DEVICES)
    def time_sequences(self, *params: object) -> Any:
        with compat.sequence_mode():
            features = self.reader(self.sequences.clone(False))["features"]
        features.square().mean().backward()
        return features

    def verify_sequences(self, features: Any) -> int:
        from .support.networks import verify_gradients

        verify_gradients(features.sum(), self.reader)
        has_no_memory = features.flatten(0, 1).isclose(self.from_zero, atol=1e-3).all(-1)
        starts = self.sequences["is_init"].squeeze(-1).clone()
        starts[:, 0] = True
        expect("the state is reset just where asked", has_no_memory.equal(starts.flatten()), True)
        return 1


class MultiAgent(Workload):
    """A forward and backward pass of MultiAgentMLP, with one network for all agents or one each."""

    version = "1"
    needs_extension = False
    params = [["shared", "separate"], DEVICES]
    param_names = ["weights", "device"]
    core = False

    AGENTS = 4

    def setup(self, weights: str, device: str) -> None:
        import torch

        from .support.networks import ACTIONS, BATCH_SIZE, FEATURES, WIDTH

        require_device(device)
        self.network = compat.find("modules:MultiAgentMLP")(
            *(FEATURES, ACTIONS, self.AGENTS),
            centralised=False,
            share_params=weights == "shared",
            num_cells=[WIDTH, WIDTH],
            device=device,
        )
        self.observations = (
            torch.randn(BATCH_SIZE, 1, FEATURES).repeat(1, self.AGENTS, 1).to(device)
        )
        self.is_shared = weights == "shared"

    @per("batch")
    def time_pass(self, *params: object) -> Any:
        actions = self.network(self.observations)
        actions.square().mean().backward()
        return actions

    def verify(self, actions: Any) -> int:
        from .support.networks import verify_gradients

        verify_gradients(actions.sum(), self.network)
        are_alike = actions[:, 0].allclose(actions[:, -1], atol=1e-5)
        expect("agents that see the same act alike", are_alike, self.is_shared)
        return 1
