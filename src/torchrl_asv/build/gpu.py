"""This machine's NVIDIA GPU, and the build of torch that its driver can run."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

import pynvml

# The least version of CUDA, as the driver gives it, for each build of torch. pip's own is CUDA 13.
_BUILDS = ((13_000, "pip", "-cuda"), (12_000, "cu126", "-cu126"), (0, "cpu", "-cpu"))


class Backend(NamedTuple):
    # As TORCHRL_ASV_TORCH_BACKEND spells it.
    name: str
    # Ends the stack's folder, so that machines which share a disk don't share a torch.
    suffix: str = ""
    is_chosen: bool = False
    # Why it is not the usual one.
    reason: str | None = None


@contextlib.contextmanager
def _driver() -> Iterator[None]:
    pynvml.nvmlInit()
    try:
        yield
    finally:
        pynvml.nvmlShutdown()


@functools.cache
def model() -> str | None:
    """Returns the name of the GPU that torch would take, if there is one."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    with contextlib.suppress(pynvml.NVMLError), _driver():
        if first.isdecimal():
            return str(pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(int(first))))
        return str(pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByUUID(first)))
    return None


def backend() -> Backend:
    """Returns the build of torch that the user has chosen, or else the one for this machine."""
    if chosen := os.environ.get("TORCHRL_ASV_TORCH_BACKEND", "").strip().lower():
        return Backend(chosen, "" if chosen in ("pip", "cpu") else f"-{chosen}", True)
    if not model():
        return Backend("cpu")
    with _driver():
        cuda, driver = pynvml.nvmlSystemGetCudaDriverVersion(), pynvml.nvmlSystemGetDriverVersion()
    _, name, suffix = next(build for build in _BUILDS if cuda >= build[0])
    reason = f"NVIDIA's driver {driver} is older than 580, so torch is the {name} build."
    return Backend(name, suffix, reason=None if name == "pip" else reason)
