"""Whole ways to get frames, for the workloads that watch one start or use memory."""

from typing import Any

from torchrl_asv_runtime.case import Case

from .. import collectors, envs

WORKERS = 2
WITH_WORKERS = ["ParallelEnv", "MultiSync", "MultiAsync"]
PIPELINES = ["GymEnv", *WITH_WORKERS]


def pipeline(kind: str, simulator: str) -> Case:
    """Returns the suite's case that runs this pipeline, not yet open."""
    choices: dict[str, tuple[Any, str, tuple[object, ...]]] = {
        "GymEnv": (envs.Single, "time_rollout", ()),
        "ParallelEnv": (envs.Parallel, "time_rollout", (WORKERS,)),
        "MultiSync": (collectors.MultiSync, "time_collect", (WORKERS, "random")),
        "MultiAsync": (collectors.MultiAsync, "time_collect", (WORKERS, "random")),
    }
    workload, method, params = choices[kind]
    return Case(workload(), method, (simulator, *params, "cpu"))
