"""What can be checked of the GPU's measures without one."""

import runpy
import sys
from contextlib import suppress
from types import SimpleNamespace

import pynvml
import pytest

from torchrl_asv.asv_bridge.machine import describe_hardware
from torchrl_asv.build import compile_main
from torchrl_asv.build import gpu as driver
from torchrl_asv_runtime import gpu, skips
from torchrl_asv_runtime.stopwatch import Stopwatch


def event(category, name, start, length=1, correlation=None):
    args = {"correlation": correlation}
    return {"cat": category, "name": name, "ts": start, "dur": length, "args": args}


EVENTS = [
    {"ph": "M", "name": "process_name"},
    event("user_annotation", "torchrl_asv.timed", 10, 80),
    event("python_function", "torchrl/objectives/sac.py(600): forward", 20, 50),
    event("python_function", "torchrl/objectives/sac.py(700): actor_loss", 30, 10),
    event("python_function", "torch/nn/modules/linear.py(120): forward", 31, 2),
    event("cuda_runtime", "cudaLaunchKernel", 32),
    event("cuda_runtime", "cudaMemcpyAsync", 34, correlation=1),
    event("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 35, correlation=1),
    event("cuda_runtime", "cudaStreamSynchronize", 36),
    event("cuda_runtime", "cudaMemcpyAsync", 50, correlation=2),
    event("gpu_memcpy", "Memcpy DtoD (Device -> Device)", 51, correlation=2),
    event("cuda_driver", "cuLaunchKernel", 80),
    event("cuda_runtime", "cudaDeviceSynchronize", 95),
]
LOSS = "actor_loss at torchrl/objectives/sac.py:700"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("waits", {LOSS: 1}), ("copies", {LOSS: 1}), ("launches", {LOSS: 1, "outside TorchRL": 1})],
)
def test_an_item_is_one_wait_and_one_copy_of_its_function(kind, expected):
    assert gpu.tally(EVENTS, kind) == expected


@pytest.mark.parametrize("is_initialized", [False, True])
def test_a_time_waits_for_the_kernels_once_cuda_is_in_use(monkeypatch, is_initialized):
    waits = []
    cuda = SimpleNamespace(is_initialized=lambda: is_initialized, synchronize=waits.append)
    cuda.device_count, native = lambda: 3, SimpleNamespace(_cuda_hasPrimaryContext=(1).__eq__)
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, _C=native))
    (stopwatch := Stopwatch()).enable()
    stopwatch.disable()
    assert waits == [1, 1] * is_initialized


def test_a_case_that_is_too_large_for_the_device_skips(monkeypatch):
    device = SimpleNamespace(total_memory=10**8)
    cuda = SimpleNamespace(is_available=lambda: True, get_device_properties=lambda _: device)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    skips.require_memory(10**8)
    with pytest.raises(skips.MemorySkip, match=r"the GPU has 0\.1 GB"):
        skips.require_memory(10**8, device="cuda")


@pytest.fixture
def nvidia(monkeypatch):
    """Answers for NVIDIA's library, as on a machine with two different cards."""

    def install(cuda, visible="0"):
        answers = {
            "nvmlInit": lambda: None,
            "nvmlShutdown": lambda: None,
            "nvmlDeviceGetHandleByIndex": lambda index: index,
            "nvmlDeviceGetName": ["NVIDIA T400", "NVIDIA H100"].__getitem__,
            "nvmlSystemGetCudaDriverVersion": lambda: cuda,
            "nvmlSystemGetDriverVersion": lambda: "550.54",
        }
        for name, answer in answers.items():
            monkeypatch.setattr(pynvml, name, answer)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        monkeypatch.delenv("TORCHRL_ASV_TORCH_BACKEND")
        driver.model.cache_clear()

    yield install
    driver.model.cache_clear()


@pytest.mark.parametrize(("cuda", "name"), [(13_000, "pip"), (12_040, "cu126"), (11_080, "cpu")])
def test_torch_is_a_build_that_the_driver_can_run_in_a_folder_of_its_own(nvidia, cuda, name):
    nvidia(cuda)
    backend = driver.backend()
    assert (backend.name, bool(backend.suffix)) == (name, True)
    assert ("550.54" in (backend.reason or "")) == (name != "pip")


def test_a_machine_is_named_for_the_card_that_torch_would_take(nvidia):
    nvidia(13_000, visible="1,0")
    assert describe_hardware()["machine"].endswith("-nvidia-h100")


@pytest.mark.parametrize("toolkit_fits", [True, False])
def test_the_extension_gets_its_kernels_or_else_is_built_without(
    tmp_path, monkeypatch, toolkit_fits
):
    built = []

    def load(sources, extra_cflags, with_cuda, **_):
        if with_cuda and not toolkit_fits:
            raise RuntimeError("The detected CUDA version mismatches")
        built.append(([s.rpartition(".")[2] for s in sources], "-DWITH_CUDA" in extra_cflags))

    for name in ("tree.cpp", "tree.cu"):
        (tmp_path / name).touch()
    torch = SimpleNamespace(version=SimpleNamespace(cuda="13.0"))
    utils = SimpleNamespace(cpp_extension=SimpleNamespace(load=load))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "torch.utils", utils)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), str(tmp_path), "_torchrl", "cuda"])
    with suppress(SystemExit):
        runpy.run_path(compile_main.__file__, run_name="__main__")
    assert built == [(["cpp", "cu"], True) if toolkit_fits else (["cpp"], False)]
