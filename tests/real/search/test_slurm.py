"""Waiting for Slurm's jobs, against scripts that stand in for its commands."""

import os

import pytest

from torchrl_asv.errors import UserError
from torchrl_asv.search import slurm


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Its queue is always empty, and its one job does what the test says."""

    def create(job):
        sbatch = f"({job}) >/dev/null 2>&1 &\necho Submitted batch job 1"
        for name in ("sbatch", "squeue", "srun", "scancel"):
            (tmp_path / name).write_text(f"#!/bin/sh\n{sbatch if name == 'sbatch' else ''}\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.1)
    return create


def test_a_result_that_shows_after_the_job_has_left_the_queue_is_no_failure(cluster, tmp_path):
    cluster('sleep 1; SLURM_JOB_ID=1 bash "$1"')
    slurm.run_jobs({"Shard 1": dict}, tmp_path / "logs", None, (said := []).append)
    assert said[-1] == "Shard 1 has finished"


def test_a_job_that_leaves_no_result_has_failed(cluster, tmp_path, monkeypatch):
    cluster("true")
    monkeypatch.setattr(slurm, "FILE_DELAY_SECONDS", 0.2)
    with pytest.raises(UserError, match="Shard 1 failed"):
        slurm.run_jobs({"Shard 1": dict}, tmp_path / "logs", None, print)
