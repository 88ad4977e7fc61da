"""Value estimators, each checked against the plain recursion that defines it."""

from typing import Any

from torchrl_asv_runtime.workload import Workload, expect

from .support import compat

GAMMA, LAMBDA, CALLS = 0.99, 0.95, 5
# The number of trajectories, and the steps in each.
SHAPES = {"many short": (64, 16), "few long": (4, 256)}


class _Values(Workload):
    needs_extension = False

    def expect_returns(self, batch: Any, next_values: Any, weight: float) -> None:
        """Works out the λ-returns, with `weight` for λ."""
        rewards, goes_on = batch["next", "reward"], ~batch["next", "done"]
        self.returns, later = rewards.clone(), next_values[:, -1]
        for step in reversed(range(batch.shape[1])):
            ahead = (1 - weight) * next_values[:, step] + weight * later
            later = self.returns[:, step] = rewards[:, step] + GAMMA * goes_on[:, step] * ahead

    def verify(self, returns: Any) -> int:
        expect("the returns are right", returns.allclose(self.returns, atol=1e-3), True)
        return int(returns.numel())


class Estimator(_Values):
    """An estimator with its value network, which runs on both ends of a step or once, shifted."""

    version = "1"
    params = [["GAE", "TDLambda"], ["looped", "vectorized"], list(SHAPES), ["twice", "shifted"]]
    param_names = ["estimator", "method", "trajectories", "network"]
    core = {"estimator": ["GAE"], "trajectories": ["few long"], "network": ["twice"]}

    def setup(self, estimator: str, method: str, trajectories: str, network: str) -> None:
        from .support import networks

        kind = compat.find(f"objectives.value:{estimator.replace('Lambda', 'LambdaEstimator')}")
        critic, self.batch = networks.state_value(), networks.trajectories(*SHAPES[trajectories])
        options = {"vectorized": method == "vectorized"}
        if network == "shifted":
            compat.require_option(kind, "shifted")
            options["shifted"] = True
        self.estimator = kind(gamma=GAMMA, lmbda=LAMBDA, value_network=critic, **options)
        next_values = critic(self.batch["next"].clone())["state_value"].detach()
        self.expect_returns(self.batch, next_values, LAMBDA)

    def time_estimate(self, *params: object) -> Any:
        return self.estimator(self.batch.clone(False))["value_target"]


class OtherEstimator(_Values):
    """The estimators of actor-critics, of IMPALA and of teams, each with its value network."""

    version = "1"
    params = [["TD0Estimator", "TD1Estimator", "VTrace", "MultiAgentGAE"]]
    param_names = ["estimator"]
    core = False

    def setup(self, estimator: str) -> None:
        from .support import networks

        kind = compat.find(f"objectives.value:{estimator}")
        critic, self.batch = networks.state_value(), networks.trajectories(*SHAPES["few long"])
        weight = {"TD0Estimator": 0, "MultiAgentGAE": LAMBDA}.get(estimator, 1)
        next_values = critic(self.batch["next"].clone())["state_value"].detach()
        self.expect_returns(self.batch, next_values, weight)
        options: dict[str, object] = {}
        if estimator == "VTrace":
            options["actor_network"] = actor = networks.gaussian_actor()
            with compat.random_actions():
                self.batch = actor(self.batch).detach()
            # Every importance weight is then cut to 1, which leaves the plain returns.
            compat.log_probability(self.batch).fill_(-50)
        if estimator == "MultiAgentGAE":
            options = {"lmbda": LAMBDA, "average_gae": True}
            # Three agents that see the same, and share their rewards.
            for side in (self.batch, self.batch["next"]):
                side["observation"] = side["observation"][:, :, None].repeat(1, 1, 3, 1)
            self.returns = self.returns[:, :, None]
        self.estimator = kind(gamma=GAMMA, value_network=critic, **options)

    def time_estimate(self, estimator: str) -> list[Any]:
        return [self.estimator(self.batch.clone(False))["value_target"] for _ in range(CALLS)]

    def verify_estimate(self, outputs: list[Any]) -> int:
        for returns in outputs:
            self.verify(returns)
        # A team's step is one frame, however many returns it has.
        return len(outputs) * int(self.batch.numel())


class Targets(_Values):
    """GAE's value targets alone, as a loss module asks its estimator for them."""

    version = "1"
    core = False

    def setup(self) -> None:
        from .support import networks

        critic, self.batch = networks.state_value(), networks.trajectories(*SHAPES["few long"])
        kind = compat.find("objectives.value:GAE")
        self.estimator = kind(gamma=GAMMA, lmbda=LAMBDA, value_network=critic)
        self.expect_returns(self.batch, critic(self.batch["next"].clone())["state_value"], LAMBDA)

    def time_estimate(self) -> list[Any]:
        return [self.estimator.value_estimate(self.batch.clone(False)) for _ in range(CALLS)]

    def verify_estimate(self, outputs: list[Any]) -> int:
        return sum(map(self.verify, outputs))


class Function(_Values):
    """The functions beneath the estimators, on values that are given."""

    version = "1"
    params = [
        [
            *("td0_return_estimate", "td1_return_estimate", "vec_td1_return_estimate"),
            *("td_lambda_return_estimate", "vec_td_lambda_return_estimate"),
            *("generalized_advantage_estimate", "vec_generalized_advantage_estimate"),
        ]
    ]
    param_names = ["function"]
    core = False

    def setup(self, function: str) -> None:
        from .support import networks

        self.function = compat.find(f"objectives.value.functional:{function}")
        batch = networks.trajectories(*SHAPES["few long"])
        values, next_values = (
            side["observation"][..., :1].clone() for side in (batch, batch["next"])
        )
        self.inputs = {"next_state_value": next_values, "reward": batch["next", "reward"]}
        self.inputs[compat.name_of_ends(self.function)] = batch["next", "done"]
        weight = 0 if "td0" in function else 1 if "td1" in function else LAMBDA
        if weight == LAMBDA:
            self.inputs["lmbda"] = LAMBDA
        if "advantage" in function:
            self.inputs["state_value"] = values
        self.expect_returns(batch, next_values, weight)

    def time_estimate(self, function: str) -> Any:
        output = self.function(GAMMA, **self.inputs)
        return output[1] if "advantage" in function else output
