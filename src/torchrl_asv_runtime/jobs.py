"""The job server: what the tooling asks of a measured process, as JSON over one channel."""

import contextlib
import gc
import importlib
import json
import os
import sys
import sysconfig
import traceback
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner import discovery
from asv_runner.discovery import get_benchmark_from_name, list_benchmarks
from asv_runner.run import _run

from . import (
    errors,
    function_tests,
    kept,
    needs,
    own_files,
    own_tests,
    process,
    profiling,
    remote,
    serving,
    suite,
    tracing,
    workers,
)
from .asv_types import WorkloadBenchmark
from .case import Case
from .channel import Channel, job
from .own_code import OwnCode
from .skips import COPIES_VARIABLE, Skip
from .stopwatch import Stopwatch
from .workload import Workload

SUITE = str(suite.folder)
COLD_START = str(Path(__file__).with_name("cold_start.py"))
PRELOADED = ("torchrl", "torchrl.envs", "torchrl.collectors", "torchrl.data")
# What takes long to import and is the same for every build.
PRELOADED_ONCE = ("torch", "torch._dynamo")
# Not every stack has these.
SIMULATORS = ("gymnasium", "ale_py", "envpool", "dm_control.suite", "vmas")
# How long each of them took to import, in this process or in the one that it is a fork of.
_import_seconds: dict[str, float] = {}
collect_tests, list_tests = function_tests.collect, function_tests.list_tests
try_tests = function_tests.try_tests


def preload() -> None:
    # A host that was forked has its parent's, and no build may warm another's cache.
    os.environ.pop("TORCHINDUCTOR_CACHE_DIR", None)
    _import_with_simulators(PRELOADED)
    kept.freeze()


def preload_stack() -> None:
    _import_with_simulators(PRELOADED_ONCE)
    gc.freeze()


def _import_with_simulators(modules: tuple[str, ...]) -> None:
    gc.disable()
    for module in modules:
        (stopwatch := Stopwatch()).enable()
        process.prepare()
        importlib.import_module(module)
        stopwatch.disable()
        _import_seconds[module] = stopwatch.seconds
    for module in SIMULATORS:
        # One that is missing or broken matters only to the cases that import it.
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    gc.enable()


@job
def discover(channel: Channel, own: str | None = None) -> None:
    code = OwnCode(**json.loads(own)) if own else None
    with Path("benchmarks.json").open("w+") as listing:
        if code:
            code = own_files.enter(code)
            if code.kind == "pytest":
                channel.tell(**own_tests.collect(code))
                return
            _discover_only(own_files.import_file(code))
        try:
            list_benchmarks(SUITE, listing)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if frame.filename.startswith(SUITE + os.sep)]
            place = f" ({Path(ours[-1].filename).name}, line {ours[-1].lineno})" if ours else ""
            channel.tell(error=f"{type(error).__name__}: {error}{place}")
            return
        listing.seek(0)
        channel.tell(benchmarks=json.load(listing))


@job
def check(channel: Channel) -> None:
    """Steps one env, to show that this torchrl and this tensordict work together."""
    process.prepare()
    # Where it can't use the stack's Gymnasium, having been imported must do.
    with contextlib.suppress(Skip):
        env = suite.support("simulators").make_env("CartPole-v1")
        env.rollout(3, break_when_any_done=False)
        env.close()
    channel.tell()


@job
def imports(channel: Channel) -> None:
    """Says how long this host took to import torch, and then TorchRL."""
    torchrl = sum(_import_seconds[module] for module in PRELOADED)
    channel.tell(torch=_import_seconds.get("torch", 0), torchrl=torchrl)


@job
def serve(channel: Channel, **args: Any) -> None:
    """Sets the case `case_id` up, and measures it whenever asked.

    `copies` like it must fit in memory. `own` is an OwnCode, for a case that is not the suite's.
    `traced` logs the functions that run. `profiler` is the process whose child will profile it.
    """
    os.environ[COPIES_VARIABLE] = str(args["copies"])
    code = OwnCode(**json.loads(args["own"])) if args["own"] else None
    remote.listen()
    if "profiler" in args:
        profiling.allow(args["profiler"])
    try:
        if code and code.kind != "classes":
            serving.serve_own(channel, code)
        else:
            _serve_class(channel, code, args)
    except Skip as skip:
        channel.tell(**errors.describe(skip))
    else:
        channel.tell()


def _serve_class(channel: Channel, code: OwnCode | None, args: dict[str, Any]) -> None:
    is_cold = sys.argv[0] == COLD_START
    if code:
        # A cold start stays in the same private folder.
        args["own"] = json.dumps(asdict(code := own_files.enter(code)))
        _discover_only(own_files.import_file(code))
    benchmark = get_benchmark_from_name(SUITE, args["case_id"])
    case = benchmark.case() if isinstance(benchmark, WorkloadBenchmark) else None
    if not is_cold:
        _start_over_if_needed(case, channel, args)
    if case is None:
        serving.serve_plain_class(channel, lambda rest: _run([SUITE, args["case_id"], *rest]))
        return
    if "traced" in args:
        tracing.start(case)
    if not (is_cold or case.workload.in_process):
        workers.start_fork_server()
    serving.serve_case(channel, case)


def _discover_only(module: ModuleType) -> None:
    """Makes asv_runner find the workloads that a module defines, in place of the suite's."""
    own = ModuleType(module.__name__)
    for name, value in vars(module).items():
        if (
            isinstance(value, type)
            and issubclass(value, Workload)
            and value.__module__ == own.__name__
        ):
            setattr(own, name, value)
    discovery.disc_modules = lambda *_, **__: [own]


def _start_over_if_needed(case: Case | None, channel: Channel, args: dict[str, Any]) -> None:
    """Stays in this fork of a warm host, or starts over as an interpreter of its own."""
    added = needs.added_folders(needs.packages(case.workload, case.params)) if case else []
    if case and not added and not _needs_cold_start(case):
        return
    # TorchRL looks for simulators as it is imported, so a warm host would not see an added one.
    for folder in added:
        site = sysconfig.get_path("purelib", vars={"base": str(folder)})
        os.environ["PYTHONPATH"] += os.pathsep + site
    os.set_inheritable(channel.fileno(), True)
    arguments = [suite.name, str(channel.fileno()), json.dumps(args)]
    os.execv(sys.executable, [sys.executable, "-P", "-u", COLD_START, *arguments])


def _needs_cold_start(case: Case) -> bool:
    torch = sys.modules.get("torch")
    return not torch or case.workload.cold or ("cuda" in case.params and torch.cuda.is_available())
