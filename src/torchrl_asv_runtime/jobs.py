"""The job server: what the tooling asks of a measured process, as JSON over one channel."""

import functools
import gc
import importlib.util
import json
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from asv_runner.discovery import get_benchmark_from_name, list_benchmarks
from asv_runner.run import _run

from . import counting, needs, process, profiling, suite, tracing, workers
from .asv_types import WorkloadBenchmark
from .case import Case
from .skips import COPIES_VARIABLE, Skip

SUITE = str(suite.folder)
COLD_START = str(Path(__file__).with_name("cold_start.py"))
PRELOADED = ("torchrl", "torchrl.envs", "torchrl.collectors", "torchrl.data", "gymnasium")
# What takes long to import and is the same for every build.
PRELOADED_ONCE = ("torch", "torch._dynamo", "gymnasium")
# Not every stack has these.
SIMULATORS = ("ale_py", "envpool", "dm_control.suite", "vmas")


class Channel(Connection):
    def tell(self, **message: object) -> None:
        self.send_bytes(json.dumps(message).encode())

    def listen(self) -> Any:
        return json.loads(self.recv_bytes())


def job(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def report_errors(descriptor: int, **args: object) -> None:
        channel = Channel(descriptor)
        try:
            function(channel, **args)
        except Exception as error:
            traceback.print_exc()
            channel.tell(error=" ".join(f"{type(error).__name__}: {error}".split())[:400])

    return report_errors


def preload() -> None:
    # A host that was forked has its parent's, and no build may warm another's cache.
    os.environ.pop("TORCHINDUCTOR_CACHE_DIR", None)
    _import_with_simulators(PRELOADED)


def preload_stack() -> None:
    _import_with_simulators(PRELOADED_ONCE)


def _import_with_simulators(modules: tuple[str, ...]) -> None:
    gc.disable()
    process.prepare()
    installed = [name for name in SIMULATORS if importlib.util.find_spec(name.partition(".")[0])]
    for module in (*modules, *installed):
        importlib.import_module(module)
    # Collections in the forked jobs then leave these objects, and their pages, alone.
    gc.freeze()
    gc.enable()


@job
def discover(channel: Channel) -> None:
    with Path("benchmarks.json").open("w+") as listing:
        try:
            list_benchmarks(SUITE, listing)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename.startswith(SUITE + os.sep)]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            channel.tell(error=f"{type(error).__name__}: {error}{place}")
            return
        listing.seek(0)
        channel.tell(benchmarks=json.load(listing))


@job
def check(channel: Channel) -> None:
    """Steps one env, to show that this torchrl and this tensordict work together."""
    process.prepare()
    env = suite.support("simulators").make_env("CartPole-v1")
    env.rollout(3, break_when_any_done=False)
    env.close()
    channel.tell()


@job
def run(
    channel: Channel, case_id: str, settings: str, profile: str, cwd: str, copies: int = 0
) -> None:
    """Run one case for asv. `copies` says how many like it must fit in memory."""
    args = {"case_id": case_id, "settings": settings, "profile": profile, "cwd": cwd}
    if copies:
        os.environ[COPIES_VARIABLE] = str(copies)
    benchmark = get_benchmark_from_name(SUITE, case_id)
    _choose_process(benchmark, channel, "run", args)
    _fork_workers_if_warm(benchmark)
    result = Path("result.json").resolve()
    os.chdir(cwd)
    _run([SUITE, case_id, settings, profile, str(result)])
    channel.tell(result=result.read_text(), skipped=WorkloadBenchmark.last_skip_reason)


@job
def serve(channel: Channel, case_id: str, traced: bool = False, profiler: int = 0) -> None:
    """Set one case up, then measure it whenever asked, in turns with another copy.

    `traced` logs the functions that run. `profiler` is the process whose child will profile it.
    """
    os.environ[COPIES_VARIABLE] = "2"
    benchmark = get_benchmark_from_name(SUITE, case_id)
    if not isinstance(benchmark, WorkloadBenchmark):
        channel.tell(skipped="it is not a Workload, so it can't run in bursts")
        return
    args = {"case_id": case_id, "traced": traced, "profiler": profiler}
    _choose_process(benchmark, channel, "serve", args)
    case = benchmark.case()
    if traced:
        tracing.start(case)
    if profiler:
        profiling.prepare(case, profiler)
    _fork_workers_if_warm(benchmark)
    try:
        case.open()
    except Skip as skip:
        channel.tell(skipped=str(skip))
        return
    try:
        channel.tell(skipped=None)
        while (request := channel.listen())["do"] != "close":
            channel.tell(**_answer(case, request))
    finally:
        case.close()
    channel.tell()


def _answer(case: Case, request: dict[str, Any]) -> dict[str, Any]:
    if request["do"] == "count":
        try:
            return {"functions": counting.count_calls_by_function(case)}
        except Skip:
            return {"functions": None}
    case.drain()
    if request["do"] == "trace":
        return tracing.trace_burst(case)
    if request["do"] == "repeat":
        return {"bursts": case.bursts_lasting(request["seconds"])}
    return {"value": case.sample(request["bursts"])}


def _fork_workers_if_warm(benchmark: Any) -> None:
    has_workers = isinstance(benchmark, WorkloadBenchmark) and not benchmark.in_process
    if has_workers and sys.argv[0] != COLD_START:
        workers.start_fork_server()


def _choose_process(benchmark: Any, channel: Channel, name: str, args: dict[str, Any]) -> None:
    """Stay in this fork of a warm host, or start over as an interpreter of its own."""
    if sys.argv[0] == COLD_START:
        return
    case = benchmark.case() if isinstance(benchmark, WorkloadBenchmark) else None
    added = needs.added_folders(needs.packages(case.workload, case.params)) if case else []
    if case and not added and not _needs_cold_start(case):
        return
    # TorchRL looks for simulators as it is imported, so a warm host would not see an added one.
    for folder in added:
        site = sysconfig.get_path("purelib", vars={"base": str(folder)})
        os.environ["PYTHONPATH"] += os.pathsep + site
    os.set_inheritable(channel.fileno(), True)
    arguments = [suite.name, name, str(channel.fileno()), json.dumps(args)]
    os.execv(sys.executable, [sys.executable, "-P", "-u", COLD_START, *arguments])


def _needs_cold_start(case: Case) -> bool:
    torch = sys.modules.get("torch")
    return not torch or case.workload.cold or ("cuda" in case.params and torch.cuda.is_available())
