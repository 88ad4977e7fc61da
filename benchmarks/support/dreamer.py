"""A small DreamerV3, as losses with their batches. Import this inside `setup`: it imports torch."""

from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule, TensorDictSequential
from torchrl import modules

from . import compat, networks
from .networks import ACTIONS, BATCH_SIZE, FEATURES, WIDTH, module

CLASSES, BINS, STEPS, HORIZON = 4, 41, 8, 5
LATENT = {"state": CLASSES * CLASSES, "belief": WIDTH}
_INPUTS = sum(LATENT.values())
_SIZES = {
    "hidden_dim": WIDTH,
    "rnn_hidden_dim": WIDTH,
    "num_categoricals": CLASSES,
    "num_classes": CLASSES,
}


def _next(*keys: str) -> list[Any]:
    return [("next", key) for key in keys]


def _prior(out_keys: list[Any]) -> Any:
    prior = compat.find("modules:RSSMPriorV3")
    network = prior(action_shape=torch.Size([ACTIONS]), action_dim=ACTIONS, **_SIZES)
    return TensorDictModule(network, [*LATENT, "action"], out_keys)


def world_model_loss(loss: Any) -> tuple[Any, Any]:
    posterior = TensorDictModule(
        compat.find("modules:RSSMPosteriorV3")(obs_embed_dim=WIDTH, **_SIZES),
        _next("belief", "encoded_latents"),
        _next("posterior_logits", "state"),
    )
    model = TensorDictSequential(
        module(FEATURES, WIDTH, _next("pixels"), *_next("encoded_latents")),
        modules.RSSMRolloutV3(_prior(_next("prior_logits", *LATENT)), posterior),
        module(_INPUTS, FEATURES, _next(*LATENT), *_next("reco_pixels")),
        module(_INPUTS, BINS, _next(*LATENT), *_next("reward_logits")),
    )
    batch = networks.trajectories(BATCH_SIZE // STEPS, STEPS)
    batch.rename_key_(*_next("observation", "pixels"))
    batch.update({key: torch.zeros(*batch.shape, size) for key, size in LATENT.items()})
    # With free bits, a prior that is near the posterior gets no gradient.
    return loss(model, num_reward_bins=BINS, free_bits=0.0), batch


def actor_loss(loss: Any) -> tuple[Any, Any]:
    """Only the actor learns, from rollouts that the world model imagines."""
    from .native import CountingEnv

    reward = module(_INPUTS, 1, list(LATENT), "reward")
    model = modules.WorldModelWrapper(_prior(["_", *LATENT]), reward).requires_grad_(False)
    imagined = compat.find("envs:DreamerEnv")(
        model, *((size,) for size in LATENT.values()), device=torch.get_default_device()
    )
    real = CountingEnv()
    latent = {key: compat.find("Unbounded")((size,)) for key, size in LATENT.items()}
    real.observation_spec = compat.find("Composite")(latent)
    imagined.set_specs_from_env(real)
    gaussian = TensorDictSequential(
        module(_INPUTS, 2 * ACTIONS, list(LATENT), "both"),
        TensorDictModule(NormalParamExtractor(), ["both"], ["loc", "scale"]),
    )
    actor = modules.ProbabilisticActor(
        gaussian, in_keys=["loc", "scale"], distribution_class=modules.TanhNormal
    )
    critic = module(_INPUTS, 1, list(LATENT), "state_value").requires_grad_(False)
    starts = {key: torch.randn(BATCH_SIZE, size) for key, size in LATENT.items()}
    made = loss(actor, critic, imagined, imagination_horizon=HORIZON)
    return made, TensorDict(starts, [BATCH_SIZE])
