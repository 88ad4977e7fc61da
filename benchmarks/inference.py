"""Running a policy outside the collector that trains it: to evaluate it, or to serve it."""

import copy
from functools import partial
from typing import Any

from torchrl_asv_runtime.skips import require_workers
from torchrl_asv_runtime.workload import Workload, expect, per

from .support import compat


class Evaluation(Workload):
    """Evaluator: five episodes with a policy's newest weights, and their mean reward."""

    version = "1"
    since = "0.12.0"
    params = [["blocking", "background"]]
    param_names = ["mode"]
    needs_extension = False
    in_process = False
    core = False

    EPISODES = 5

    def setup(self, mode: str) -> None:
        kind = compat.find("collectors:Evaluator")
        from .support import native, networks

        self.policy, steps = networks.deterministic_actor(), native.EPISODE_STEPS
        options = {"num_trajectories": self.EPISODES, "max_steps": steps}
        self.evaluator = kind(native.CountingEnv(), networks.deterministic_actor(), **options)
        self.defer(self.evaluator.shutdown)

    def time_evaluate(self, mode: str) -> Any:
        if mode == "blocking":
            return self.evaluator.evaluate(self.policy)
        self.evaluator.trigger_eval(self.policy)
        return self.evaluator.wait()

    def verify(self, metrics: Any) -> int:
        from .support.native import EPISODE_STEPS, REWARD

        expect("episodes", metrics["eval/num_episodes"], self.EPISODES)
        expect("their mean reward", metrics["eval/reward"], EPISODE_STEPS * REWARD)
        return self.EPISODES * EPISODE_STEPS


class Server(Workload):
    """Eight requests at a time to an inference server, in a thread or in a process of its own."""

    version = "1"
    since = "0.14.0"
    params = [["thread", "process"]]
    param_names = ["server_in"]
    needs_extension = False
    in_process = False
    core = False

    REQUESTS, ROUNDS = 8, 2

    def setup(self, server_in: str) -> None:
        in_own_process = compat.find("modules.inference_server:ProcessInferenceServer")
        from torchrl.modules import inference_server as serving

        from .support import networks

        policy, options = networks.deterministic_actor(), {"max_batch_size": self.REQUESTS}
        if server_in == "thread":
            self.server = serving.InferenceServer(policy, serving.ThreadingTransport(), **options)
        else:
            require_workers(1)
            factory = partial(copy.deepcopy, policy)
            self.server = in_own_process(
                policy_factory=factory, transport=serving.MPTransport(), **options
            )
        self.server.start()
        self.defer(self.server.shutdown)
        self.client = self.server.client()
        batch = networks.transitions()[: self.REQUESTS].select("observation")
        self.requests = [request.clone() for request in batch]
        self.actions = policy(batch)["action"].detach()

    @per("request")
    def time_request(self, server_in: str) -> list[Any]:
        answers = []
        for _ in range(self.ROUNDS):
            pending = [self.client.submit(request.clone()) for request in self.requests]
            answers += [future.result() for future in pending]
        return answers

    def verify(self, answers: list[Any]) -> int:
        for answer, action in zip(answers, [*self.actions] * self.ROUNDS, strict=True):
            expect("the action is the policy's", answer["action"].allclose(action, atol=1e-5), True)
        return len(answers)
