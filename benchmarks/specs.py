"""What envs and policies ask of specs at every step, and the move from one step to the next."""

from typing import Any

from torchrl_asv_runtime.workload import Workload, expect, per

from .support import compat

CALLS = 20


class Composite(Workload):
    """One call on a composite spec of two levels, with eight leaves of four kinds."""

    version = "1"
    needs_extension = False
    params = [["rand", "zero", "encode", "is_in", "project"]]
    param_names = ["method"]
    core = {"method": ["rand"]}

    def setup(self, method: str) -> None:
        import numpy as np

        composite = compat.find("Composite")
        robots = {
            name: composite(
                position=compat.find("Bounded")(-1, 1, (3,)),
                speed=compat.find("Unbounded")(shape=(3,)),
                gear=compat.find("Categorical")(4),
                tool=compat.find("OneHot")(4),
            )
            for name in ("left", "right")
        }
        self.spec = composite(**robots)
        raw = {"position": np.full(3, 0.5, "f"), "speed": np.ones(3, "f"), "gear": 2, "tool": 1}
        beyond = self.spec.rand()
        beyond["left", "position"] += 5
        given = {"encode": dict.fromkeys(robots, raw), "is_in": self.spec.rand(), "project": beyond}
        self.call, self.given = getattr(self.spec, method), given.get(method)
        self.prepare_arguments(method)
        self.method = method

    def prepare_arguments(self, method: str) -> None:
        """Copies what `project` changes in place."""
        self.arguments = [
            ()
            if self.given is None
            else (self.given.clone() if method == "project" else self.given,)
            for _ in range(CALLS)
        ]

    @per("call")
    def time_call(self, method: str) -> list[Any]:
        return [self.call(*arguments) for arguments in self.arguments]

    def verify(self, outputs: list[Any]) -> int:
        if self.method == "is_in":
            expect("the value is in the spec", all(outputs), True)
        else:
            expect("leaves", len(list(outputs[-1].keys(True, True))), 8)
            first, last = (float(output["left", "position"][0]) for output in outputs[-2:])
            right = {"rand": first != last, "zero": last == 0, "encode": last == 0.5}
            expect("the value is right", right.get(self.method, last == 1), True)
        self.prepare_arguments(self.method)
        return len(outputs)


class StepMdp(Workload):
    """`step_mdp`, which makes the next step's input of the last one's output."""

    version = "1"
    needs_extension = False
    params = [["flat", "nested"]]
    param_names = ["observations"]
    core = {"observations": ["nested"]}

    def setup(self, observations: str) -> None:
        from torchrl.envs.utils import step_mdp

        from .support.native import CountingEnv

        self.frame, self.step_mdp = CountingEnv(observations).rollout(2)[1].clone(), step_mdp

    @per("call")
    def time_call(self, observations: str) -> list[Any]:
        return [self.step_mdp(self.frame) for _ in range(CALLS)]

    def verify(self, states: list[Any]) -> int:
        expected = self.frame["next"].exclude("reward")
        expect("keys", set(states[-1].keys(True, True)), set(expected.keys(True, True)))
        expect("the state is the next one", bool((states[-1] == expected).all()), True)
        return len(states)
