"""Makes a workload of a user's own file: a script, or one with `setup` and `run`."""

import atexit
import contextlib
import gc
import importlib.machinery
import importlib.util
import io
import logging
import multiprocessing.util
import os
import random
import re
import runpy
import sys
import tempfile
import threading
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from . import notebooks, private_files, process, renames, suite
from .own_code import OwnCode
from .phases import Phases
from .workload import Workload

# Else each run would open a window, or add a run to the user's dashboard.
_QUIET_DEFAULTS = {"MPLBACKEND": "Agg", "WANDB_MODE": "offline"}
_PATH_VALUE = re.compile(r"([-+\w.]+=|)([/~].*)")


def enter(code: OwnCode) -> OwnCode:
    """Makes this process look as it would if the user had started the code, and returns that.

    A script moves in later, once for each run.
    """
    code = code if code.kind == "script" else move_in(code)
    process.prepare()
    os.environ |= _QUIET_DEFAULTS | os.environ
    sys.path += code.packages
    sys.dont_write_bytecode = True
    load_imports(code)
    renames.bridge(code.files, is_test=code.kind == "pytest")
    _seed_the_unseeded()
    _forget_exit_handlers()
    if code.kind != "classes":
        suite.detach()
    if code.kind in ("bursts", "classes"):
        sys.path.insert(0, code.folder)
    # Importing TorchRL has set it already, which a script that does so first doesn't expect.
    choose = multiprocessing.set_start_method
    multiprocessing.set_start_method = lambda method, force=True: choose(method, True)
    return code


def move_in(code: OwnCode) -> OwnCode:
    """Moves into a private version of the code's folder. Returns the code as it is seen there."""
    scratch = Path(tempfile.gettempdir())
    if code.is_overlaid:
        private_files.overlay(code.protected, scratch)
    else:
        for folder in code.protected:
            code = _moved(code, folder, private_files.copy(Path(folder), scratch))
    if code.path.endswith(".ipynb"):
        (script := scratch / f"{Path(code.path).stem}.py").write_bytes(
            notebooks.source_of(code.path)
        )
        code = replace(code, path=str(script))
    os.chdir(code.folder)
    os.environ["PWD"] = code.folder
    sys.argv[:] = [code.path, *code.arguments]
    if code.kind == "script":
        sys.path.insert(0, code.folder)
    return replace(code, protected=(), is_overlaid=False)


def _moved(code: OwnCode, folder: str, copy: Path) -> OwnCode:
    """Leads all that names a folder to its copy: the code, its arguments and this process."""

    def move(text: str) -> str:
        key, path = (parts[1], parts[2]) if (parts := _PATH_VALUE.fullmatch(text)) else ("", "")
        real = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 (Path's may raise)
        is_within = parts and real.is_relative_to(folder)
        return f"{key}{copy / real.relative_to(folder)}" if is_within else text

    sys.path[:] = map(move, sys.path)
    os.environ |= {
        name: ":".join(map(move, value.split(":"))) for name, value in os.environ.items()
    }
    arguments = list(map(move, code.arguments))
    return replace(code, path=move(code.path), folder=move(code.folder), arguments=arguments)


def with_phases(timed: dict[str, Any], phases: Phases) -> dict[str, Any]:
    """Returns a time with the work and the seconds of each phase since the last, and the state."""
    share, totals = timed["seconds"] / timed["wall"], phases.totals
    phases.totals = {}
    by_phase = {name: [units, wall * share] for name, (units, wall) in totals.items()}
    return timed | {"phases": by_phase, "state": phases.state()}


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


def _forget_exit_handlers() -> None:
    """Leaves to `atexit` only what the user's code will ask of it.

    torch's own take a tenth of a second, and multiprocessing's would wait for idle workers.
    """
    atexit._clear()
    atexit.register(logging.shutdown)
    finalize: Any = weakref.finalize
    for finalizer in list(finalize._registry):
        finalizer.atexit = False
    finalize._registered_with_atexit = False


def _open_files() -> list[Any]:
    # Not isinstance, which a weak proxy passes on to an object that may be gone.
    return [found for found in gc.get_objects() if io.IOBase.__base__ in type(found).__mro__]


def _close_files(ours: list[Any]) -> None:
    """Closes all other files, each before the one that it writes to."""
    layers: dict[type, int] = {
        io.TextIOWrapper: 0,
        io.BufferedWriter: 2,
        io.BufferedRandom: 2,
        io.FileIO: 3,
    }
    for file in sorted(_open_files(), key=lambda file: layers.get(type(file), 1)):
        if file not in ours:
            with contextlib.suppress(OSError, ValueError):
                file.close()


class Script(Workload):
    """Runs a file as `python FILE` would. Each burst needs a process of its own."""

    warmup_bursts = 0

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path
        self.defer(partial(_close_files, _open_files()))

    def time_run(self) -> None:
        # A whole training run could fill the memory without it.
        gc.enable()
        try:
            # Its variables stay alive for the census of what it has kept.
            self._variables = runpy.run_path(self._path, run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise
        # As at Python's exit: tells pools to end, and waits for every thread that is no daemon.
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()

    def verify(self, _: None) -> int:
        return 1


class Bursts(Workload):
    """Calls a module's `setup()` once, and its `run(state)` for each burst."""

    def __init__(self, code: OwnCode) -> None:
        super().__init__()
        self.defer(partial(_close_files, _open_files()))
        self.defer(atexit._run_exitfuncs)
        self._module = import_file(code)

    def setup(self) -> None:
        self._state = self._module.setup()
        if teardown := getattr(self._module, "teardown", None):
            self.defer(partial(teardown, self._state))

    def time_run(self) -> Any:
        return self._module.run(self._state)

    def verify(self, _: object) -> int:
        return 1
