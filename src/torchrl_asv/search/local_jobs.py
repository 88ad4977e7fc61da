"""Runs shards at once on this machine, each in a process that ends with this one."""

import multiprocessing
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from torchrl_asv.errors import UserError
from torchrl_asv.processes.host_main import PR_SET_PDEATHSIG, prctl


def run_jobs(works: Mapping[str, Callable[[], None]]) -> None:
    pool = ProcessPoolExecutor(len(works), multiprocessing.get_context("fork"), _follow_parent)
    try:
        for job in [pool.submit(work) for work in works.values()]:
            job.result()
    except BrokenExecutor:
        raise UserError("A job was killed. What was measured is kept: run this again.") from None
    finally:
        # Their hosts clean up after them.
        for process in multiprocessing.active_children():
            process.kill()
        pool.shutdown()


def _follow_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
