"""RLlib's local sampler on the simulators and networks of agents.py.

Import this inside `setup`, after `require_rllib`.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.vector.utils import batch_space
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from torchrl_asv_runtime.process import SEED
from torchrl_asv_runtime.sections import Sections
from torchrl_asv_runtime.workload import expect

from . import agents
from .policies import HIDDEN_UNITS


class Actor(TorchRLModule):
    """The network of TorchRL's side. Like TorchRL's actors, it samples its own actions."""

    def setup(self) -> None:
        self.encoder = agents.make_encoder(self.observation_space.shape[-1])
        self.head = agents.make_head(self.model_config["actions"])
        if self.model_config["recurrent"]:
            self.lstm = torch.nn.LSTM(HIDDEN_UNITS, HIDDEN_UNITS, batch_first=True)

    def get_initial_state(self) -> dict[str, Any]:
        keys = "hc" if self.model_config["recurrent"] else ""
        return {key: np.zeros(HIDDEN_UNITS, np.float32) for key in keys}

    def _forward_exploration(self, batch: dict[str, Any], **_: object) -> dict[str, Any]:
        output = {}
        with torch.no_grad():
            features = self.encoder(batch[Columns.OBS])
            if state := batch.get(Columns.STATE_IN):
                features, (h, c) = self.lstm(features, (state["h"][None], state["c"][None]))
                output[Columns.STATE_OUT] = {"h": h[0], "c": c[0]}
            logits = self.head(features)
            distribution = torch.distributions.Categorical(logits=logits)
            actions = distribution.sample()
            return output | {
                Columns.ACTION_DIST_INPUTS: logits,
                Columns.ACTIONS: actions,
                Columns.ACTION_LOGP: distribution.log_prob(actions),
            }


class VmasSimulator:
    """VMAS with the interface of NoiseSimulator. RLlib sees each world as one env."""

    def __init__(self, envs: int) -> None:
        import vmas

        self._env = vmas.make_env(agents.SCENARIO, envs, **agents.SCENARIO_OPTIONS)

    def reset(self) -> Any:
        return torch.stack(self._env.reset(), 1)

    def step(self, actions: Any) -> tuple[Any, Any, bool]:
        observations, rewards, ended, _ = self._env.step(list(actions.unbind(1)))
        return torch.stack(observations, 1), sum(rewards), bool(ended.all())


class Vectorized(gymnasium.vector.VectorEnv):
    """A simulator whose episodes all end together. VMAS's own wrappers fail on this RLlib."""

    metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def __init__(self, simulator: Any, actions: int) -> None:
        self._simulator, self._ended = simulator, False
        self.num_envs, *per_agent, features = simulator.reset().shape
        spaces = gymnasium.spaces
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (*per_agent, features))
        self.single_action_space = (
            spaces.MultiDiscrete(np.full(per_agent, actions))
            if per_agent
            else spaces.Discrete(actions)
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, **_: object) -> tuple[Any, dict[str, Any]]:
        self._ended = False
        return self._simulator.reset().numpy(), {}

    def step(self, actions: Any) -> tuple[Any, ...]:
        no = np.zeros(self.num_envs, bool)
        if self._ended:
            return self.reset()[0], np.zeros(self.num_envs), no, no, {}
        observations, rewards, self._ended = self._simulator.step(torch.as_tensor(actions))
        return observations.numpy(), rewards.numpy(), no | self._ended, no, {}


class Sampler:
    """An EnvRunner in this process. `rows_a_frame` of its timesteps make one of our frames."""

    def __init__(
        self, env: str, rows: int, actions: int, recurrent: bool = False, rows_a_frame: int = 1
    ) -> None:
        self._timesteps, self._rows_a_frame = rows * agents.STEPS, rows_a_frame
        model = {"actions": actions, "recurrent": recurrent, "max_seq_len": agents.STEPS}
        is_vectorized = env == _VECTORIZED
        config = (
            PPOConfig()
            .environment(env)
            .debugging(seed=SEED)
            .rl_module(rl_module_spec=RLModuleSpec(Actor, model_config=model))
            .env_runners(
                num_env_runners=0,
                num_envs_per_env_runner=rows,
                gym_env_vectorize_mode="vector_entry_point" if is_vectorized else "sync",
            )
        )
        self._runner = SingleAgentEnvRunner(config=config)
        self.close: Callable[[], None] = self._runner.stop

    def mark_policy(self, sections: Sections) -> None:
        module = self._runner.module
        module.forward_exploration = sections.wrap("policy", module.forward_exploration)

    def collect(self) -> Any:
        return self._runner.sample(num_timesteps=self._timesteps)

    def verify(self, episodes: list[Any]) -> int:
        import ray

        # The runner holds on to every episode until a training loop asks for this.
        self._runner.get_metrics()
        expect("a Ray cluster is running", ray.is_initialized(), False)
        expect("timesteps", sum(len(e.get_actions()) for e in episodes), self._timesteps)
        return self._timesteps // self._rows_a_frame


_VECTORIZED = "TorchRLAsvVectorized-v0"


def vectorized_sampler(simulator: Any, actions: int, **options: Any) -> Sampler:
    env = Vectorized(simulator, actions)
    gymnasium.register(_VECTORIZED, vector_entry_point=lambda num_envs: env)
    return Sampler(_VECTORIZED, env.num_envs, actions, **options)
