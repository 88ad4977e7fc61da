"""What TorchRL's users have reported, as ratios of cases that take turns on the newest release.

.venv/bin/python -m experiments.side_by_side
TORCHRL_ASV_STACK=peers .venv/bin/python -m experiments.side_by_side
"""

import math

from experiments.planted import build, open_resolver
from torchrl_asv import suite
from torchrl_asv.build.stack import discover
from torchrl_asv.measure.pair import NotMeasuredError, Pair
from torchrl_asv.measure.sampler import Sample
from torchrl_asv.project import setting
from torchrl_asv.report.wording import amount

SECONDS, TIMEOUT = 3, 600
SLICE = "replay.Slice.time_sample(10000000, {}, '{}')"
ROLLOUT = "envs.{}.time_rollout('{}', {}, 'cpu')"
# Each is the name of a case with one gap, and the two ways to fill it.
MAIN = [
    (SLICE.format("{}", "end key"), 10, 50),
    (SLICE.format("{}", "trajectory key"), 10, 50),
    (SLICE.format("{}", "cached"), 10, 50),
    (SLICE.format(50, "{}"), "cached", "end key"),
    *(
        (ROLLOUT.format("{}", env, workers), "MultiThreaded", "Parallel")
        for env in ("CartPole-v1", "ALE/Pong-v5")
        for workers in (1, 2, 4)
    ),
]
PEERS = [
    (name, "torchrl", "rllib")
    for name in (
        *(f"peers.Vmas.time_collect('{{}}', {envs})" for envs in (1, 10, 100, 1000)),
        *(f"peers.Policy.time_collect('{{}}', '{network}')" for network in ("mlp", "lstm")),
        "peers.CartPole.time_collect('{}')",
    )
]


def main() -> None:
    resolver = open_resolver("pypi")
    cases = {str(case): case for case in suite.comparable_cases(discover(resolver.stack))}
    newest = build(resolver, "main")
    with Pair(resolver.stack, newest, newest, 0, TIMEOUT) as pair:
        for name, *choices in PEERS if setting("TORCHRL_ASV_STACK") else MAIN:
            base, head = (cases[name.format(choice)] for choice in choices)
            try:
                sample = Sample.of(base, pair.sample(base, SECONDS, head_case=head))
            except NotMeasuredError as error:
                raise SystemExit(f"{base} gives no number: {error.absences[0].reason}") from None
            times = amount(sample.base, "seconds"), amount(sample.head, "seconds")
            sides = ", ".join(f"{c} {t}" for c, t in zip(choices, times, strict=True))
            print(f"{name}: {sides}, ratio {math.exp(sample.log_ratio):.2f}", flush=True)


if __name__ == "__main__":
    main()
