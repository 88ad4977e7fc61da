"""Records a job's stacks with py-spy, in all its processes and threads, waiting included."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SAMPLES_A_SECOND = 250
EXIT_TIMEOUT_SECONDS = 60
_THREAD = re.compile(r"Process (\d+) Thread (\S+)")


class Frame(NamedTuple):
    name: str
    file: str
    line: int

    @property
    def place(self) -> str:
        """The file and the bare name. py-spy qualifies a method's name on some Pythons only."""
        return f"{self.file}:{self.name.rpartition('.')[2]}"


class Thread(NamedTuple):
    pid: int
    # How often each stack was seen, with its outermost frame first.
    stacks: Counter[tuple[Frame, ...]]


class NotProfiledError(Exception):
    """The message says why, as a sentence."""


def record(pid: int, work: Callable[[], object], limit: float | None = None) -> list[Thread]:
    """Returns the samples of a process and its descendants for as long as `work` lasts.

    With a `limit` in seconds, py-spy pauses them for each sample, which gives whole stacks. It may
    then hold one that is just ending, and only its own end at that limit frees it.
    """
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if (program := shutil.which("py-spy", path=path)) is None:
        raise NotProfiledError("py-spy is not installed. Install torchrl-asv again.")
    with tempfile.TemporaryDirectory() as folder:
        _run_py_spy(program, pid, output := Path(folder, "profile.json"), work, limit)
        return _read(output)


def _run_py_spy(
    program: str, pid: int, output: Path, work: Callable[[], object], limit: float | None
) -> None:
    options = ["--subprocesses", "--idle", "--full-filenames", "--format=speedscope"]
    options += [] if limit else ["--nonblocking"]
    command = [program, "record", f"--pid={pid}", f"--rate={SAMPLES_A_SECOND}", *options]
    with subprocess.Popen(
        [*command, f"--output={output}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as spy:
        assert spy.stdout
        watchdog = threading.Timer(limit or threading.TIMEOUT_MAX, spy.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            said = ""
            while "Sampling process" not in said and (line := spy.stdout.readline()):
                said += line
            if "Sampling process" in said:
                work()
                spy.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                said += spy.communicate(timeout=EXIT_TIMEOUT_SECONDS)[0]
        finally:
            watchdog.cancel()
            spy.kill()
    if spy.returncode == -signal.SIGKILL:
        raise NotProfiledError("py-spy did not finish.")
    if spy.returncode or not output.exists():
        # Over a tree of processes, py-spy does not say why it can't read one.
        dump = subprocess.run([program, "dump", f"--pid={pid}"], capture_output=True, text=True)
        raise NotProfiledError(_explain(dump.stderr or said))


def _explain(said: str) -> str:
    if re.search("permission|not permitted", said, re.IGNORECASE):
        return (
            "This system doesn't allow tracing. In a container, add the capability SYS_PTRACE. "
            "Elsewhere, kernel.yama.ptrace_scope must be 0 or 1."
        )
    return f"py-spy failed: {' '.join(said.partition('Stack backtrace')[0].split())[-200:]}"


def _read(path: Path) -> list[Thread]:
    data = json.loads(path.read_bytes())
    frames = [Frame(f["name"], f["file"] or "", f["line"] or 0) for f in data["shared"]["frames"]]
    return [
        Thread(int(named[1]), Counter(tuple(frames[i] for i in s) for s in profile["samples"]))
        for profile in data["profiles"]
        if (named := _THREAD.match(profile["name"]))
    ]
