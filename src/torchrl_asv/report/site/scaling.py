"""The charts of the scaling page: which case stands at each point of each line."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from torchrl_asv.store.records import Record
from torchrl_asv.suite import Case


@dataclass(frozen=True)
class Family:
    section: str
    # The parameter on the x-axis, and its title.
    axis: tuple[str, str]
    # There is a chart for each combination of these parameters, and a line for each of the rest.
    facets: tuple[str, ...]
    # Benchmark to the name of its line. The first one says which charts there are.
    lines: dict[str, str]


FAMILIES = (
    Family(
        "Batched envs",
        ("workers", "workers"),
        ("env", "device"),
        {
            "envs.MultiThreaded.time_rollout": "MultiThreadedEnv",
            "envs.Serial.time_rollout": "SerialEnv",
            "envs.Parallel.time_rollout": "ParallelEnv",
            "baselines.EnvPool.time_loop": "raw EnvPool",
            "baselines.SyncVector.time_loop": "raw SyncVectorEnv",
            "baselines.AsyncVector.time_loop": "raw AsyncVectorEnv",
        },
    ),
    Family(
        "Collectors",
        ("workers", "workers"),
        ("env", "policy", "device"),
        {
            "collectors.MultiSync.time_collect": "MultiSync",
            "collectors.MultiAsync.time_collect": "MultiAsync",
            "collectors.Single.time_collect": "single collector",
            "baselines.AsyncVector.time_loop": "raw AsyncVectorEnv",
        },
    ),
    Family(
        "Collectors",
        ("collectors", "collectors"),
        (),
        {"collectors.IntoReplayBuffer.time_collect": "into a buffer"},
    ),
    Family("VMAS against RLlib", ("envs", "VMAS envs"), (), {"peers.Vmas.time_collect": ""}),
    Family("VMAS alone", ("envs", "VMAS envs"), (), {"multiagent.Vmas.time_collect": ""}),
    Family(
        "SliceSampler against fill",
        ("percent_full", "percent full"),
        ("capacity",),
        {"replay.Slice.time_sample": ""},
    ),
)


def charts(cases: Sequence[Case]) -> list[Record]:
    return [chart for family in FAMILIES for chart in _charts(family, cases)]


def _charts(family: Family, cases: Sequence[Case]) -> Iterator[Record]:
    members = [
        (number, case, dict(zip(case.param_names, case.values, strict=True)))
        for name in family.lines
        for number, case in enumerate(cases)
        if case.name == name
    ]
    leading = (arguments for _, case, arguments in members if case.name == next(iter(family.lines)))
    for choice in dict.fromkeys(tuple((f, a[f]) for f in family.facets) for a in leading):
        lines: dict[tuple[str, bool], dict[int, int]] = defaultdict(dict)
        for number, case, arguments in members:
            if all(arguments.get(facet, value) == value for facet, value in choice):
                rest = {
                    k: v for k, v in arguments.items() if k not in (family.axis[0], *family.facets)
                }
                label = ", ".join(
                    filter(None, [family.lines[case.name], *map(_word, rest.items())])
                )
                lines[label, not case.uses_torchrl][arguments.get(family.axis[0], 1)] = number
        xs = sorted({x for points in lines.values() for x in points})
        yield {
            "section": family.section,
            "title": ", ".join(map(_word, choice)),
            "axis": family.axis[1],
            "xs": xs,
            "lines": [
                {"label": label, "raw": is_raw, "cases": [points.get(x) for x in xs]}
                for (label, is_raw), points in lines.items()
            ],
        }


def _word(argument: tuple[str, object]) -> str:
    name, value = argument
    if name == "policy":
        return f"{value} policy"
    return value if isinstance(value, str) else f"{name.replace('_', ' ')} {value:,}"
