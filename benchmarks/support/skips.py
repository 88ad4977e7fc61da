"""The reasons for which a case may be skipped. Any other error is a failure."""

import os

DEFAULT_WORKERS_PER_CORE = "2"


class Skip(NotImplementedError):
    """This case can't run here. The message completes "skipped, because ..."."""


def require_device(device: str) -> None:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise Skip("torch finds no GPU")


def require_workers(processes: int) -> None:
    per_core = os.environ.get("TORCHRL_ASV_WORKERS_PER_CORE") or DEFAULT_WORKERS_PER_CORE
    cores = len(os.sched_getaffinity(0))
    if processes > float(per_core) * cores:
        raise Skip(
            f"{processes} worker processes are more than {per_core} a core on {cores} cores "
            "(raise TORCHRL_ASV_WORKERS_PER_CORE to run it)"
        )
