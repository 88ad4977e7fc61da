"""Each loss module, with a batch for it. Import this inside `setup`: it imports torch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule, TensorDictSequential
from torchrl import modules

from . import compat, dreamer, networks
from .networks import ACTIONS, BATCH_SIZE, FEATURES, mlp, module, transitions

Made = tuple[Any, Any]


def _dqn(loss: Any) -> Made:
    actor = modules.QValueActor(mlp(FEATURES, ACTIONS), spec=compat.find("OneHot")(ACTIONS))
    return loss(actor, action_space="one_hot", delay_value=True), _discrete_transitions()


def _distributional_dqn(loss: Any) -> Made:
    atoms, spec = 11, compat.find("OneHot")(ACTIONS)
    network = mlp(FEATURES, (atoms, ACTIONS))
    actor = modules.DistributionalQValueActor(network, torch.linspace(-5, 5, atoms), spec=spec)
    return loss(actor, gamma=0.99, delay_value=True), _discrete_transitions()


def _qmix(loss: Any) -> Made:
    agents, keys = 3, {"in_keys": [("agents", "chosen_action_value"), "observation"]}
    names = [("agents", key) for key in ("action", "action_value", "chosen_action_value")]
    local = TensorDictSequential(
        TensorDictModule(mlp(FEATURES, ACTIONS), [("agents", "observation")], [names[1]]),
        modules.QValueModule(action_value_key=names[1], out_keys=names, action_space="categorical"),
    )
    mixer = modules.QMixer((FEATURES,), networks.WIDTH, agents, torch.get_default_device())
    batch = transitions()
    for side in (batch, batch["next"]):
        seen = {"observation": torch.randn(BATCH_SIZE, agents, FEATURES)}
        side["agents"] = TensorDict(seen, [BATCH_SIZE, agents])
    batch[names[0]] = torch.randint(ACTIONS, (BATCH_SIZE, agents))
    mixer = TensorDictModule(mixer, **keys, out_keys=["chosen_action_value"])
    return loss(local, mixer, action_space="categorical", delay_value=True), batch


def _discrete_actor() -> Any:
    return modules.ProbabilisticActor(
        module(FEATURES, ACTIONS, ["observation"], "logits"),
        in_keys=["logits"],
        distribution_class=modules.OneHotCategorical,
    )


def _discrete_iql(loss: Any) -> Made:
    critic = module(FEATURES, ACTIONS, ["observation"], "state_action_value")
    parts = _discrete_actor(), critic, networks.state_value()
    # It takes the argmax of an action, which torch refuses for booleans.
    batch = _discrete_transitions()
    return loss(*parts, action_space="one_hot"), batch.set("action", batch["action"].long())


def _discrete_sac(loss: Any) -> Made:
    actor = _discrete_actor()
    critic = module(FEATURES, ACTIONS, ["observation"], "action_value")
    compat.require_option(loss, "action_space")
    return loss(actor, critic, action_space="one_hot", num_actions=ACTIONS), _discrete_transitions()


def _discrete_transitions() -> Any:
    return transitions().set("action", compat.find("OneHot")(ACTIONS).rand((BATCH_SIZE,)))


def _deterministic(loss: Any, **options: object) -> Made:
    for option in options:
        compat.require_option(loss, option)
    return loss(networks.deterministic_actor(), networks.action_value(), **options), transitions()


def _stochastic(loss: Any, outputs: int = 1) -> Made:
    return loss(networks.gaussian_actor(), networks.action_value(outputs=outputs)), transitions()


def _with_state_value(loss: Any) -> Made:
    parts = networks.gaussian_actor(), networks.action_value(), networks.state_value()
    return loss(*parts), transitions()


def _on_policy(loss: Any) -> Made:
    actor, batch = networks.gaussian_actor(), transitions()
    with torch.no_grad(), compat.random_actions():
        actor(batch)
    batch["advantage"], batch["value_target"] = torch.randn(2, BATCH_SIZE, 1)
    return loss(actor, networks.state_value()), batch


def _unclipped_ppo(loss: Any) -> Made:
    """Has no advantages in its batch, so that the loss estimates and standardizes its own."""
    actor, batch = networks.gaussian_actor(), networks.trajectories(4, BATCH_SIZE // 4)
    with torch.no_grad(), compat.random_actions():
        actor(batch)
    return loss(actor, networks.state_value(), normalize_advantage=True), batch


def _cloning(loss: Any, make_actor: Callable[[], Any] = networks.gaussian_actor) -> Made:
    return loss(make_actor()), transitions()


def _diffusion(loss: Any) -> Made:
    score = mlp(FEATURES + ACTIONS + 1, ACTIONS)
    return loss(modules.DiffusionActor(ACTIONS, score_network=score)), transitions()


def _gail(loss: Any) -> Made:
    judge = TensorDictSequential(
        module(FEATURES + ACTIONS, 1, ["observation", "action"], "score"),
        TensorDictModule(torch.nn.Sigmoid(), ["score"], ["d_logits"]),
    )
    batch, own = transitions(), transitions()
    batch["collector_observation"], batch["collector_action"] = own["observation"], own["action"]
    return loss(judge, use_grad_penalty=True), batch


def _rnd(loss: Any) -> Made:
    target = mlp(FEATURES, FEATURES).requires_grad_(False)
    return loss(mlp(FEATURES, FEATURES), target), transitions()


def _fql(loss: Any) -> Made:
    flow = modules.FlowMatchingPolicy(mlp(FEATURES + ACTIONS + 1, ACTIONS), ACTIONS)
    actor = modules.OneStepPolicy(mlp(FEATURES + ACTIONS, ACTIONS), ACTIONS)
    return loss(flow, actor, networks.action_value()), transitions()


def _transitive_q(loss: Any) -> Made:
    gaussian = TensorDictSequential(
        module(2 * FEATURES, 2 * ACTIONS, ["observation", "goal"], "both"),
        TensorDictModule(NormalParamExtractor(), in_keys=["both"], out_keys=["loc", "scale"]),
    )
    actor = modules.ProbabilisticActor(
        gaussian, in_keys=["loc", "scale"], distribution_class=modules.IndependentNormal
    )
    keys = ["observation", "goal", "action"]
    critic = module(2 * FEATURES + ACTIONS, 1, keys, "state_action_value")
    # A row has an anchor, a subgoal and two goals, each so many steps after the anchor.
    batch = networks.trajectories(BATCH_SIZE, 4).exclude("next")
    batch["step_offset"] = torch.tensor([0, 3, 8, 8]).repeat(BATCH_SIZE, 1)
    return loss(actor, critic), batch


def _dreamer_value(loss: Any) -> Made:
    bins = 41
    decoder = compat.find("modules:SymExpTwoHot")(bins)
    critic = TensorDictSequential(
        module(2 * FEATURES, bins, ["state", "belief"], "state_value_logits"),
        TensorDictModule(decoder, ["state_value_logits"], ["state_value"]),
    )
    sizes = {"state": FEATURES, "belief": FEATURES, "lambda_target": 1}
    batch = TensorDict({key: torch.randn(BATCH_SIZE, n) for key, n in sizes.items()}, [BATCH_SIZE])
    return loss(critic, value_loss="two_hot", discount_loss=False, num_value_bins=bins), batch


_LOSSES: dict[str, tuple[str, Callable[[Any], Made]]] = {
    "DQN": ("objectives:DQNLoss", _dqn),
    "DDPG": ("objectives:DDPGLoss", _deterministic),
    "SAC": ("objectives:SACLoss", _stochastic),
    "discrete SAC": ("objectives:DiscreteSACLoss", _discrete_sac),
    "TD3": ("objectives:TD3Loss", partial(_deterministic, bounds=(-1, 1))),
    "REDQ": ("objectives:REDQLoss", _stochastic),
    "old REDQ": ("objectives.deprecated:REDQLoss_deprecated", _stochastic),
    "CQL": ("objectives:CQLLoss", _stochastic),
    "IQL": ("objectives:IQLLoss", _with_state_value),
    "A2C": ("objectives:A2CLoss", _on_policy),
    "PPO": ("objectives:ClipPPOLoss", _on_policy),
    "REINFORCE": ("objectives:ReinforceLoss", _on_policy),
    "TQC": ("objectives:TQCLoss", partial(_stochastic, outputs=3)),
    "FQL": ("objectives:FQLLoss", _fql),
    "transitive Q": ("objectives:TransitiveQLoss", _transitive_q),
    "DreamerV3 value": ("objectives:DreamerV3ValueLoss", _dreamer_value),
    "KL PPO": ("objectives:KLPENPPOLoss", _on_policy),
    "CrossQ": ("objectives:CrossQLoss", _stochastic),
    "TD3+BC": ("objectives:TD3BCLoss", partial(_deterministic, bounds=(-1, 1))),
    "discrete CQL": ("objectives:DiscreteCQLLoss", _dqn),
    "discrete IQL": ("objectives:DiscreteIQLLoss", _discrete_iql),
    "distributional DQN": ("objectives:DistributionalDQNLoss", _distributional_dqn),
    "QMIX": ("objectives.multiagent:QMixerLoss", _qmix),
    "unclipped PPO": ("objectives:PPOLoss", _unclipped_ppo),
    "SAC with a value network": ("objectives:SACLoss", _with_state_value),
    "BC": ("objectives:BCLoss", _cloning),
    "diffusion BC": ("objectives:DiffusionBCLoss", _diffusion),
    "GAIL": ("objectives:GAILLoss", _gail),
    "RND": ("objectives:RNDLoss", _rnd),
    "DT": ("objectives:DTLoss", partial(_cloning, make_actor=networks.deterministic_actor)),
    "online DT": ("objectives:OnlineDTLoss", _cloning),
    "DreamerV3 model": ("objectives:DreamerV3ModelLoss", dreamer.world_model_loss),
    "DreamerV3 actor": ("objectives:DreamerV3ActorLoss", dreamer.actor_loss),
}


def make_loss(name: str, device: str = "cpu") -> Made:
    """Returns a loss module and its batch."""
    location, make = _LOSSES[name]
    with torch.device(device):
        loss, batch = make(compat.find(location))
    if hasattr(loss, "make_value_estimator") and loss.default_value_estimator:
        loss.make_value_estimator()
    return compat.loss_on(device, loss), batch.to(device)
