"""How long it takes before any work can start."""

import gc
import importlib
import multiprocessing
import sys
from typing import Any

from torchrl_asv_runtime.workload import Workload, expect, per

from .support import pipelines
from .support.simulators import CARTPOLE

PACKAGES = ("torchrl.envs", "torchrl.collectors", "torchrl.data", "torchrl.modules")


class _Startup(Workload):
    in_process = False
    cold = True
    warmup_bursts = 1
    # asv's setting for the bursts in a sample. Finding it out would cost one more.
    number = 1


class Import(_Startup):
    """Importing TorchRL once torch is loaded. Every script and every worker pays it."""

    version = "1"

    def setup(self) -> None:
        imported = {"tensordict", "torchrl"} & sys.modules.keys()
        expect("packages imported beforehand", imported, set())

    @per("import")
    def time_import(self) -> int | None:
        # A fork has torch, whose import would drown TorchRL's and is the same for every version.
        child = multiprocessing.get_context("fork").Process(target=_import_packages)
        child.start()
        child.join()
        return child.exitcode

    def verify(self, status: int | None) -> int:
        expect("exit status of the import", status, 0)
        return 1


def _import_packages() -> None:
    # It is off during a burst, but its passes are a real part of an import.
    gc.enable()
    for package in PACKAGES:
        importlib.import_module(package)


class FirstFrame(_Startup):
    """From nothing to the first batch of frames, with two workers that are really spawned."""

    version = "1"
    params = [pipelines.WITH_WORKERS]
    param_names = ["pipeline"]

    def setup(self, kind: str) -> None:
        self.pipeline = pipelines.pipeline(kind, CARTPOLE)
        self.defer(self.pipeline.close)

    @per("start")
    def time_start(self, kind: str) -> Any:
        self.pipeline.set_up()
        return self.pipeline.work()

    def verify(self, frames: Any) -> int:
        self.pipeline.verify(frames)
        self.pipeline.close()
        return 1


class Construction(FirstFrame):
    """The same with workers that have done their imports, so that TorchRL's own part shows."""

    version = "1"
    core = False
    cold = False

    @per("start")
    def time_start(self, kind: str) -> Any:
        return super().time_start(kind)
