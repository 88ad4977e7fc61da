"""The simulators and networks of agents.py as TorchRL envs and actors. Import this in `setup`."""

from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import Compose, EnvBase, InitTracker, TransformedEnv
from torchrl.modules import LSTMModule, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from . import agents, compat
from .policies import HIDDEN_UNITS


class NoiseEnv(EnvBase):
    """NoiseSimulator as an env. Each agent is an entry of the batch, as LSTMModule needs."""

    def __init__(self, simulator: agents.NoiseSimulator) -> None:
        size = agents.ENVS * agents.AGENTS
        super().__init__(batch_size=torch.Size([size]))
        self.simulator = simulator
        unbounded, categorical = compat.find("Unbounded"), compat.find("Categorical")
        observation = unbounded(shape=(size, agents.FEATURES))
        self.observation_spec = compat.find("Composite")(observation=observation, shape=(size,))
        self.action_spec = categorical(agents.ACTIONS, shape=(size,))
        self.reward_spec = unbounded(shape=(size, 1))

    def _reset(self, tensordict: Any = None, **options: object) -> Any:
        return self._frame(self.simulator.reset(), ended=False)

    def _step(self, tensordict: Any) -> Any:
        observation, reward, ended = self.simulator.step(tensordict["action"])
        return self._frame(observation, ended).set("reward", reward[:, None])

    def _frame(self, observation: Any, ended: bool) -> Any:
        done = torch.full((*self.batch_size, 1), ended)
        contents = {"observation": observation, "done": done, "terminated": done.clone()}
        return TensorDict(contents, self.batch_size)

    def _set_seed(self, seed: int) -> None:
        torch.manual_seed(seed)


def make_actor(layers: list[Any], action_key: object = "action") -> Any:
    """Returns an actor that samples from the `logits` that its layers write."""
    return ProbabilisticActor(
        TensorDictSequential(*layers),
        in_keys=["logits"],
        out_keys=[action_key],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )


def mlp_actor(key: object, features: int, actions: int, action_key: object = "action") -> Any:
    network = torch.nn.Sequential(agents.make_encoder(features), agents.make_head(actions))
    return make_actor([TensorDictModule(network, in_keys=[key], out_keys=["logits"])], action_key)


class Learner:
    """A policy for NoiseEnv, and PPO for it."""

    def __init__(self, recurrent: bool) -> None:
        encoder, head = agents.make_encoder(agents.FEATURES), agents.make_head(agents.ACTIONS)
        self._encoder = TensorDictModule(encoder, in_keys=["observation"], out_keys=["features"])
        self._head = TensorDictModule(head, in_keys=["features"], out_keys=["logits"])
        sizes = {"input_size": HIDDEN_UNITS, "hidden_size": HIDDEN_UNITS}
        keys = {"in_key": "features", "out_key": "features"}
        self._memory = [LSTMModule(**sizes, **keys)] if recurrent else []
        self.actor = make_actor([self._encoder, *self._memory, self._head])

    def adapt(self, env: Any) -> Any:
        """Returns the env with a place for the LSTM's state, if there is one."""
        for lstm in self._memory:
            env = TransformedEnv(
                env, Compose(InitTracker(), compat.state_primer(lstm, env.batch_size))
            )
        return env

    def prepare_updates(self) -> None:
        network = torch.nn.Sequential(agents.make_encoder(agents.FEATURES), agents.make_head(1))
        critic = ValueOperator(network, in_keys=["observation"])
        actor = make_actor([self._encoder, *map(compat.for_sequences, self._memory), self._head])
        self._advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic)
        self._loss = ClipPPOLoss(actor, critic)
        self._optimizer = torch.optim.Adam(self._loss.parameters(), lr=1e-5)

    def update(self, batch: Any) -> Any:
        """Takes one step of PPO on a whole batch, advantages included, and returns the loss."""
        batch = batch.clone(False)
        with torch.no_grad():
            self._advantage(batch)
        with compat.sequence_mode():
            losses = self._loss(batch)
        loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        return loss.detach()

    def has_gradients(self) -> bool:
        gradients = [parameter.grad for parameter in self._loss.parameters()]
        return all(gradient is not None and bool(gradient.any()) for gradient in gradients)
