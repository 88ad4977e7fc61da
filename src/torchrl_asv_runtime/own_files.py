"""Makes a workload of a user's own file: a script, or one with `setup` and `run`."""

import contextlib
import gc
import importlib.machinery
import importlib.util
import multiprocessing
import os
import random
import runpy
import sys
import threading
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from . import process, suite
from .own_code import OwnCode
from .workload import Workload


def enter(code: OwnCode) -> None:
    """Makes this process look as it would if the user had started the code."""
    process.prepare()
    load_imports(code)
    _seed_the_unseeded()
    os.chdir(code.folder)
    sys.dont_write_bytecode = True
    if code.kind != "classes":
        suite.detach()
    if code.kind != "pytest":
        sys.path.insert(0, code.folder)
    sys.argv[:] = [code.path, *code.arguments]
    # Importing TorchRL has set it already, which a script that does so first doesn't expect.
    choose = multiprocessing.set_start_method
    multiprocessing.set_start_method = lambda method, force=True: choose(method, True)


def load_imports(code: OwnCode) -> None:
    for name in code.imports:
        # For a class, its module is loaded. The code's own import will raise what is wrong.
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def import_file(code: OwnCode) -> ModuleType:
    """Imports the file. Classes join the suite, so that their relative imports work."""
    stem = "".join(c if c.isalnum() else "_" for c in Path(code.path).stem)
    name = f"{suite.name}.{stem}" if code.kind == "classes" else f"_own_{stem}"
    loader = importlib.machinery.SourceFileLoader(name, code.path)
    spec = importlib.util.spec_from_file_location(name, code.path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _seed_the_unseeded() -> None:
    """Makes generators that get no seed repeat, as a Gymnasium env's, so both sides work alike."""
    from numpy.random import bit_generator

    vars(bit_generator)["randbits"] = random.Random(process.SEED).getrandbits


class Script(Workload):
    """Runs a file as `python FILE` would. Each burst needs a process of its own."""

    warmup_bursts = 0

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def time_run(self) -> None:
        # A whole training run could fill the memory without it.
        gc.enable()
        try:
            runpy.run_path(self._path, run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise
        # As at Python's exit: tells pools to end, and waits for every thread that is no daemon.
        threading._shutdown()  # type: ignore[attr-defined]

    def verify(self, _: None) -> int:
        return 1


class Bursts(Workload):
    """Calls a module's `setup()` once, and its `run(state)` for each burst."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self._module = module

    def setup(self) -> None:
        self._state = self._module.setup()
        if teardown := getattr(self._module, "teardown", None):
            self.defer(partial(teardown, self._state))

    def time_run(self) -> Any:
        return self._module.run(self._state)

    def verify(self, _: object) -> int:
        return 1
