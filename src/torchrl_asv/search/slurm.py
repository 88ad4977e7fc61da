"""Runs shards as Slurm jobs, each alone on its node, and waits for them."""

import math
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, UncompletedJobError

from torchrl_asv.errors import UserError

# For a job to stop by its own budget, and clean up, before Slurm stops it.
MARGIN_MINUTES = 10
POLL_SECONDS = 5
# A file that a node has written may take a minute to show here: that is NFS's default.
FILE_DELAY_SECONDS = 90


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise UserError("There is no sbatch on PATH. Run this on a Slurm node, or drop --executor.")


def run_jobs(
    works: Mapping[str, Callable[[], None]],
    logs: Path,
    budget: float | None,
    say: Callable[[str], None],
) -> None:
    require_slurm()
    executor = submitit.SlurmExecutor(logs)
    executor.update_parameters(
        job_name="torchrl-asv",
        exclusive=True,
        # None leaves the partition's own limit. submitit's default is five minutes.
        time=budget and math.ceil(budget / 60) + MARGIN_MINUTES,
        # Under srun a task may be bound to one core, and would be named as another machine.
        use_srun=False,
    )
    waiting, failures = {}, []
    left_the_queue: dict[str, float] = {}
    try:
        for name, work in works.items():
            waiting[name] = job = executor.submit(_run, work)
            say(f"{name} is Slurm job {job.job_id}. Its progress is in {job.paths.stderr}")
        while waiting:
            time.sleep(POLL_SECONDS)
            for name in [name for name, job in waiting.items() if _has_ended(job, left_the_queue)]:
                failure = _failure(waiting.pop(name))
                say(f"{name} {f'failed: {failure}' if failure else 'has finished'}")
                failures += [name] if failure else []
    except FailedJobError as error:
        raise UserError(f"Slurm refused the job: {error}") from None
    finally:
        for job in waiting.values():
            job.cancel(check=False)
    if failures:
        raise UserError(
            f"{', '.join(failures)} failed. What they measured is kept: run this again."
        )


def _run(work: Callable[[], None]) -> str | None:
    # submitit ignores the signal with which scancel ends a job.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        work()
    except (UserError, OSError) as error:
        return str(error)
    return None


def _has_ended(job: "submitit.Job[str | None]", left_the_queue: dict[str, float]) -> bool:
    """Says whether a job has left its result, or the queue so long ago that none will come."""
    # By a listing, since NFS remembers for a while that a name did not exist.
    if job.paths.result_pickle in job.paths.folder.iterdir():
        return True
    if job.job_id not in left_the_queue and _has_left_the_queue(job):
        left_the_queue[job.job_id] = time.monotonic()
    return time.monotonic() - left_the_queue.get(job.job_id, math.inf) > FILE_DELAY_SECONDS


def _has_left_the_queue(job: "submitit.Job[str | None]") -> bool:
    """Asks squeue. submitit would ask sacct, which not every cluster has."""
    listing = subprocess.run(
        ["squeue", "--noheader", "--format=%i", f"--jobs={job.job_id}"],
        capture_output=True,
        text=True,
    )
    return not listing.stdout.strip() and (
        not listing.returncode or "Invalid job" in listing.stderr
    )


def _failure(job: "submitit.Job[str | None]") -> str | None:
    if not job.paths.result_pickle.exists():
        return f"Slurm ended it. See {job.paths.stderr}"
    try:
        return job.result()
    except UncompletedJobError:
        return f"see {job.paths.stderr}"
