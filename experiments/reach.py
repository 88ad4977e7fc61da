"""The function coverage of our suite and of TorchRL's own benchmark folder, workers included.

Each case and each test runs once, with torch.compile off so that the tracer sees their calls.
"""

import contextlib
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from experiments.common import RELEASE, ROOT, WORK, build, open_resolver, scratch
from torchrl_asv import suite
from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import Stack, discover
from torchrl_asv.processes.host import Host, JobError

KINDS = {
    "losses": {"LossModule"},
    "value estimators": {"ValueEstimatorBase"},
    "storages": {"Storage"},
    "samplers": {"Sampler"},
    "collectors": {"BaseCollector"},
    "batched envs": {"BatchedEnvBase", "AsyncEnvPool", "MultiThreadedEnvWrapper"},
}
# Its workers are forked as ours are. Under the tracer, spawned ones would run out of time.
PYTEST = """
import pytest, torchrl.collectors, torchrl.envs, torchrl_asv_runtime.workers as workers
workers.start_fork_server()
pytest.main()
"""
TIMEOUT, PIP = 600, (sys.executable, "-m", "pip", "--quiet")


def traced(stack: Stack, log: Path, *paths: Path, preload: str = "") -> Host:
    path = ":".join(map(str, [ROOT / "experiments" / "tracer", *paths]))
    added = {"PYTHONPATH": path, "TEST_REACH_LOG": str(log), "TORCHDYNAMO_DISABLE": "1"}
    env = stack.environment() | added | {"OMP_NUM_THREADS": "1", "MUJOCO_GL": "disable"}
    return Host(stack.python, env, preload)


def run_ours(stack: Stack, release: Build, log: Path) -> None:
    cases = suite.select(suite.comparable_cases(discover(stack)), [suite.ALL])
    chosen, covered = [], set[object]()
    # Each value of each parameter once. Memory and start-up run the pipelines of other classes.
    for case in cases:
        covers = {case.name, *((case.name, *argument) for argument in case.arguments.items())}
        if case.uses_torchrl and not covers <= covered and "'cuda'" not in case.params:
            covered |= covers
            chosen += [] if case.name.startswith(("memory.", "startup.")) else [case]
    with traced(stack, log, release.path, ROOT, preload=stack.job("preload")) as host:
        for case in chosen:
            try:
                with host.start(stack.job("serve"), case_id=case.id, own=None, copies=1) as job:
                    if "skipped" not in job.receive(TIMEOUT):
                        job.ask({"do": "close"}, TIMEOUT)
            except JobError as error:
                print(f"{case} failed: {error}", flush=True)


def run_theirs(stack: Stack, release: Build, log: Path) -> None:
    folder, tools = log.parent / "wheel", log.parent / "tools"
    subprocess.run([*PIP, "download", "--no-deps", "-d", folder, f"torchrl=={RELEASE}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder, [n for n in wheel.namelist() if n.startswith("benchmarks/")])
    needed = ("pytest", "pytest-benchmark", "pytest-timeout", "safetensors", "tenacity")
    subprocess.run([*PIP, "install", f"--target={tools}", *needed], check=True)
    pytest = (str(stack.python), "-c", PYTEST, "-q", "--benchmark-disable", "--timeout=60")
    for file in sorted(folder.glob("benchmarks/test_*.py")):
        with (
            traced(stack, log, release.path, tools, ROOT / "src") as host,
            contextlib.chdir(folder),
        ):
            try:
                output = host.execute([*pytest, "--tb=line", "-rs", file], 6 * TIMEOUT)
            except JobError as error:
                output = f"{error.output.strip()} ({error})"
        (WORK / f"{file.stem}.log").write_text(output)
        print(f"{file.name}: {output.strip().splitlines()[-1]}", flush=True)


def read(log: Path) -> dict[str, set[str]]:
    lines = [line.split() for line in log.read_text().splitlines()]
    functions = {words[1] for words in lines if words[0] == "function"}
    classes = [words[1:] for words in lines if words[0] == "class"]
    return {
        f"functions of {package}": {f for f in functions if f.startswith(f"{package}/")}
        for package in ("torchrl", "tensordict")
    } | {kind: {c[0] for c in classes if bases.intersection(c)} for kind, bases in KINDS.items()}


def reach() -> None:
    release = build(resolver := open_resolver())
    with scratch() as folder, ThreadPoolExecutor() as pool:
        logs = folder / "ours", folder / "theirs"
        list(
            pool.map(
                lambda run, log: run(resolver.stack, release, log), (run_ours, run_theirs), logs
            )
        )
        ours, theirs = map(read, logs)
    for kind in ours:
        missed = (
            "" if "functions" in kind else f", only theirs: {theirs[kind] - ours[kind] or 'none'}"
        )
        print(f"{kind}: ours {len(ours[kind])}, theirs {len(theirs[kind])}{missed}")
