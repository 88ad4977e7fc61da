"""A review's result with a profile, for the tests of its reports."""

from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.measure.reports import Comparison, Version
from torchrl_asv.measure.review import ChangedCode, Choice, Code, Review
from torchrl_asv.store.finding import Function, FunctionTime, Profile, StackTime
from torchrl_asv.suite import Case

HOSTILE_NAME = "</script></details><img src=x onerror=alert(1)> ](x) `` | @everyone (\n# [a"
BASE, HEAD = Version("main", "a" * 40, "1.0", "0.15.3"), Version("fix", "b" * 40, "1.0", "0.15.3")
CASES = Case("envs.Single.time_rollout", (), 0), Case("losses.Eager.time_pass", (), 0)


def reviewed(name="Env.step", file="torchrl/env.py", copies=1):
    rollout, reset = (Function(f"Env.{f}", "torchrl/env.py", 1) for f in ("rollout", "reset"))
    culprit = Function(name, file, 12)
    stacks = (
        StackTime("main thread", (rollout, culprit), 2e-5, 12e-5),
        StackTime("main thread", (rollout, reset), 8e-5, 8e-5),
        StackTime("workers", (reset,), 5e-5, 5e-5),
    )
    functions = [FunctionTime(name, file, 12, 2e-5, 12e-5, "main")]
    profile = Profile(functions=functions, samples=[900, 900], stacks=stacks)
    case, other = CASES
    slower = finding_of(case, 0.03, Estimate(2, 1.9, 2.1, 1e-4, 2e-4), pairs=3, profile=profile)
    same = finding_of(other, 0.03, Estimate(1, 0.99, 1.01, 1e-4, 1e-4), pairs=3)
    choice = Choice(str(case), "rate", Code(file, name), 5432)
    unused = ChangedCode(file, f"{name}_unused")
    review = Review(2, (ChangedCode(file, name, measured_by="case"), unused), (choice,))
    return Comparison(
        base=BASE, head=HEAD, seconds=1, benchmarks=[same, *[slower] * copies], review=review
    )
