"""The reasons for which a case may be skipped. Any other error is a failure."""

import importlib.util
import os
import shutil
from pathlib import Path

import psutil

DEFAULT_WORKERS_PER_CORE = "2"
USABLE_MEMORY = 0.8
# How many copies of a case are alive at once. The jobs set it, and a fresh interpreter inherits it.
COPIES_VARIABLE = "TORCHRL_ASV_COPIES"
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Skip(NotImplementedError):
    """This case can't run here. The message completes "skipped, because ..."."""


class MemorySkip(Skip):
    """The copies of a case that run at once don't fit in memory. A single one may."""


def require_device(device: str) -> None:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise Skip("torch finds no GPU")


def require_memory(size: int, shared: bool = False, device: str = "cpu") -> None:
    """Skips if the machine is too small. Free memory would let the sides of a pair disagree."""
    limits = {"this machine": psutil.virtual_memory().total}
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()) != "max":
        limits["this container"] = int(limit)
    if shared:
        limits["/dev/shm"] = shutil.disk_usage("/dev/shm").total
    if device == "cuda":
        import torch

        require_device(device)
        limits["the GPU"] = torch.cuda.get_device_properties(0).total_memory
    needed = size * int(os.environ.get(COPIES_VARIABLE, 1))
    for place, total in limits.items():
        if needed > USABLE_MEMORY * total:
            raise MemorySkip(
                f"it needs {needed / 1e9:.1f} GB of memory, and {place} has {total / 1e9:.1f} GB"
            )


def require_rllib() -> None:
    """Skips unless the stack has RLlib. Call before Ray is imported."""
    if importlib.util.find_spec("ray") is None:
        raise Skip("RLlib is in an opt-in stack (set TORCHRL_ASV_STACK=peers to run it)")
    # Otherwise any call that wants a cluster starts one, which probes cloud metadata addresses.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"


def require_workers(processes: int) -> None:
    per_core = os.environ.get("TORCHRL_ASV_WORKERS_PER_CORE") or DEFAULT_WORKERS_PER_CORE
    cores = len(os.sched_getaffinity(0))
    if processes > float(per_core) * cores:
        raise Skip(
            f"{processes} worker processes are more than {per_core} a core on {cores} cores "
            "(raise TORCHRL_ASV_WORKERS_PER_CORE to run it)"
        )
