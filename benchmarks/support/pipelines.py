"""Whole ways to get frames, for the workloads that watch one start or use memory."""

from typing import Any

from torchrl_asv_runtime.case import Case

from .. import collectors, envs, training

WORKERS = 2
WITH_WORKERS = ["ParallelEnv", "MultiSync", "MultiAsync"]
PIPELINES = ["GymEnv", *WITH_WORKERS]
# These and the above have a count of tensors in cycles.
OTHERS = ["TransformedEnv", "SerialEnv", "Collector", "PPO", "SAC"]


def pipeline(kind: str, simulator: str) -> Case:
    """Returns the suite's case that runs this pipeline, not yet open."""
    choices: dict[str, tuple[Any, str, tuple[object, ...]]] = {
        "GymEnv": (envs.Single, "time_rollout", (simulator, "cpu")),
        "ParallelEnv": (envs.Parallel, "time_rollout", (simulator, WORKERS, "cpu")),
        "MultiSync": (collectors.MultiSync, "time_collect", (simulator, WORKERS, "random", "cpu")),
        "MultiAsync": (
            collectors.MultiAsync,
            "time_collect",
            (simulator, WORKERS, "random", "cpu"),
        ),
        "TransformedEnv": (envs.Transformed, "time_rollout", (simulator,)),
        "SerialEnv": (envs.Serial, "time_rollout", (simulator, WORKERS, "cpu")),
        "Collector": (collectors.Single, "time_collect", (simulator, "mlp", "cpu")),
        # The training loops bring their own simulator.
        "PPO": (training.PPO, "time_loop", ("cpu",)),
        "SAC": (training.SAC, "time_loop", ("cpu",)),
    }
    workload, method, params = choices[kind]
    return Case(workload(), method, params)
