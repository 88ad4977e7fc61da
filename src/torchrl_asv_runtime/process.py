"""The settings of a measured process."""

import ctypes
import multiprocessing
import os
import random
import tempfile

from . import suite

SEED = 0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def prepare(single_thread: bool = True) -> None:
    """Sets this process up for measuring, and so its workers. Call before torch is imported."""
    for name in _THREAD_VARIABLES:
        if single_thread:
            os.environ[name] = "1"
        else:
            os.environ.pop(name, None)
    os.environ.setdefault("MUJOCO_GL", "disable")
    # Otherwise asking for a GPU initialises CUDA, which a forked process can't use again.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    # A worker that is resumed after a pause must not count it as idle time and give up.
    os.environ["MAX_IDLE_COUNT"] = str(2**62)
    # The temporary folder is the host's: no commit warms another's cache, and none is left behind.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", f"{tempfile.gettempdir()}/inductor")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    # So that the host can tell this job's semaphores from everyone else's, and remove them.
    if prefix := os.environ.get("TORCHRL_ASV_SHM_PREFIX"):
        multiprocessing.current_process()._config["semprefix"] = f"/{prefix}"  # type: ignore[attr-defined]
    suite.support("compat").apply_shims()


def steady_allocator() -> None:
    """Makes malloc keep the memory that is freed, and use it again.

    By default it returns large blocks to the system or not, by thresholds that move with what a
    process happened to free first. One process then pays for page faults all its life, and the
    next for none.
    """
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def seed() -> None:
    import numpy as np
    import torch

    random.seed(SEED)
    np.random.seed(SEED)
    torch.manual_seed(SEED)
