"""The owner's side of a host process and its jobs. See host_main for the other side."""

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from torchrl_asv.errors import is_machines_fault
from torchrl_asv.processes.stacks import stacks_of

HOST_SCRIPT = Path(__file__).with_name("host_main.py")
START_TIMEOUT_SECONDS = 600
EXIT_TIMEOUT_SECONDS = 10
LIVENESS_CHECK_SECONDS = 0.5
# What a machine sends when it lacks memory, disk or patience.
_MACHINES_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGBUS, signal.SIGXFSZ, signal.SIGXCPU)


@dataclass(eq=False)
class JobError(Exception):
    """A job failed, died or hung. The message is one line, and `output` has the rest."""

    reason: str
    output: str = ""
    traceback: str = ""
    # The names of the classes of the exception that the job raised, along its MRO.
    types: tuple[str, ...] = ()
    # Whether the same job might succeed at a better moment.
    may_pass: bool = False

    def __str__(self) -> str:
        return self.reason


class JobTimeoutError(JobError):
    pass


def _error_of_reply(reply: Mapping[str, Any], output: str) -> JobError:
    reason, types = reply["error"], tuple(reply.get("types", ()))
    return JobError(reason, output, reply.get("traceback", ""), types, is_machines_fault(reason))


def _error_of_exit(status: int, output: str = "") -> JobError:
    if status == -signal.SIGKILL:
        reason = "the process was killed (SIGKILL), perhaps for lack of memory"
    elif status < 0:
        reason = f"the process was ended by a signal ({signal.strsignal(-status)})"
    else:
        reason = f"the process exited with status {status}"
    return JobError(reason, output, may_pass=-status in _MACHINES_SIGNALS)


class Job(contextlib.AbstractContextManager["Job"]):
    """One process group under a host, with a channel of JSON messages to its leader."""

    def __init__(self, host: "Host", pid: int, channel: Connection, log: Path) -> None:
        self._host = host
        self.pid = pid
        self._process = psutil.Process(pid)
        self._channel = channel
        self._log = log
        self._status: int | None = None
        self._output = ""

    def __exit__(self, *_: object) -> None:
        self.stop()

    def ask(self, message: object, timeout: float) -> Any:
        self.tell(message)
        return self.receive(timeout)

    def tell(self, message: object) -> None:
        # A job that has died is reported by `receive`, with its exit status.
        with contextlib.suppress(ConnectionError):
            self._channel.send_bytes(json.dumps(message).encode())

    def receive(self, timeout: float, since: float | None = None) -> Any:
        deadline = (since or time.monotonic()) + timeout
        with contextlib.suppress(EOFError, ConnectionError):
            # Workers may hold the channel open after the leader has died.
            while self.is_alive() and not self._channel.poll(LIVENESS_CHECK_SECONDS):
                self._enforce(deadline, timeout)
            if self._channel.poll():
                reply = json.loads(self._channel.recv_bytes())
                if "error" in reply:
                    self.stop()
                    raise _error_of_reply(reply, self.output)
                return reply
        raise _error_of_exit(self.wait(EXIT_TIMEOUT_SECONDS), self.output)

    def wait(self, timeout: float) -> int:
        deadline = time.monotonic() + timeout
        while self.is_alive():
            self._enforce(deadline, timeout)
            time.sleep(0.02)
        return self.stop()

    def is_one_thread(self, idle: int) -> bool:
        """Says whether it has no workers, and one thread beside those that are known to be idle."""
        with contextlib.suppress(psutil.NoSuchProcess):
            # Any lock of a replay buffer starts the tracker, which does none of the work.
            commands = (" ".join(child.cmdline()) for child in self._process.children())
            has_workers = any("multiprocessing.resource_tracker" not in own for own in commands)
            return self._process.num_threads() - idle == 1 and not has_workers
        return False

    def memory(self) -> int:
        """Returns its resident bytes, without those of its workers."""
        with contextlib.suppress(psutil.NoSuchProcess):
            return int(self._process.memory_info().rss)
        return 0

    def pause(self) -> None:
        self.signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.signal(signal.SIGCONT)

    def signal(self, number: int) -> None:
        # is_running is false for a reused id, and true until the host has reaped the leader.
        if self._process.is_running():
            os.killpg(self._process.pid, number)

    def stop(self) -> int:
        """End the job with all its workers, and return its exit status."""
        if self._status is None:
            self._status = self._host.stop_job(self._process.pid)
            self._output = self.output
            self._log.unlink(missing_ok=True)
            self._channel.close()
        return self._status

    @property
    def output(self) -> str:
        if self._log.exists():
            return self._log.read_text(encoding="utf-8", errors="replace")
        return self._output

    def is_alive(self) -> bool:
        try:
            return bool(self._process.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return False

    def _enforce(self, deadline: float, timeout: float) -> None:
        if time.monotonic() > deadline:
            stacks = stacks_of(self._process, self._log)
            self.stop()
            reason = f"timed out after {timeout:g} s"
            raise JobTimeoutError(reason, self.output, stacks, may_pass=True)


class Host(contextlib.AbstractContextManager["Host"]):
    """An interpreter that imports once and then forks a job for each piece of work.

    `preload` and the jobs' targets are `module:function` names. The constructor returns at once,
    so that several hosts can import side by side.
    """

    _ready: bool
    _failure: JobError | None

    def __init__(
        self, python: Path | None = None, env: Mapping[str, str] | None = None, preload: str = ""
    ) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="trlasv-"))
        theirs = self._connect()
        arguments = [str(theirs.fileno()), str(self.scratch), preload]
        with theirs, (self.scratch / "host.log").open("w") as log:
            self._process = subprocess.Popen(
                [python or sys.executable, "-P", "-u", HOST_SCRIPT, *arguments],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_usable(self) -> bool:
        return self._failure is None and self._is_alive()

    @property
    def cannot_import(self) -> bool:
        """Whether the import failed, so that another host for the build would do no better."""
        return not self._ready and self._failure is not None and bool(self._failure.output)

    def wait_until_ready(self, timeout: float = START_TIMEOUT_SECONDS) -> None:
        with self._lock:
            if not (
                self._ready or self._failure or select.select([self._control], [], [], timeout)[0]
            ):
                self._signal(signal.SIGTERM)
                self._failure = JobTimeoutError(f"timed out after {timeout:g} s", may_pass=True)
            if not self._ready and (failure := self._receive()):
                self._failure = _error_of_reply(failure, failure["output"])
                raise self._failure
            self._ready = True

    def start(self, target: str, **args: object) -> Job:
        """Fork a job that calls `target(channel_fd, **args)`."""
        return self._start({"call": target, "args": args})

    def run(self, target: str, timeout: float, **args: object) -> Any:
        with self.start(target, **args) as job:
            return job.receive(timeout)

    def execute(self, argv: Sequence[str | Path], timeout: float) -> str:
        """Run a program to its end, and return what it printed."""
        with self._start({"argv": list(map(str, argv)), "cwd": str(Path.cwd())}) as job:
            if status := job.wait(timeout):
                raise _error_of_exit(status, job.output)
            return job.output

    def stop_job(self, pid: int) -> int:
        try:
            return self._ask({"stop": pid})
        except JobError:
            # The host has died and taken the leader with it. Its workers are ours to end.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            return -signal.SIGKILL

    def close(self) -> None:
        self._control.close()
        if not self._ready:
            self._signal(signal.SIGTERM)
        self._wait()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _is_alive(self) -> bool:
        return self._process.poll() is None

    def _signal(self, number: int) -> None:
        self._process.send_signal(number)

    def _wait(self) -> int:
        """Returns the host's exit status. One that lingers is killed."""
        try:
            return self._process.wait(EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()

    def _connect(self) -> socket.socket:
        """Opens the control socket, and returns the host's end."""
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(START_TIMEOUT_SECONDS)
        # Pairs that run side by side share their hosts.
        self._lock = threading.Lock()
        self._ready = False
        self._failure = None
        return theirs

    def _start(self, request: Mapping[str, object], channel: socket.socket | None = None) -> Job:
        self.wait_until_ready()
        descriptor, log = tempfile.mkstemp(suffix=".log", dir=self.scratch)
        os.close(descriptor)
        ours, theirs = Pipe()
        with theirs:
            pid = self._ask({**request, "log": log}, (channel or theirs).fileno())
        return Job(self, pid, ours, Path(log))

    def _ask(self, request: dict[str, object], *descriptors: int) -> int:
        try:
            with self._lock:
                with contextlib.suppress(ConnectionError):
                    socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
                return int(self._receive())
        except BaseException:
            # As when a budget ends. The unread reply would pass for that of the next request.
            reason = "a request to its host was interrupted"
            self._failure = self._failure or JobError(reason, may_pass=True)
            raise

    def _receive(self) -> Any:
        if self._failure is None:
            try:
                if reply := self._control.recv(1 << 16):
                    return json.loads(reply)
            except TimeoutError:
                self._signal(signal.SIGKILL)
            except ConnectionError:
                pass
            self._failure = _error_of_exit(self._wait())
        raise self._failure
