import contextlib
import os
import tempfile
from pathlib import Path

import psutil
import pytest
from fault_scene import SIGNALS, only_quick
from helpers import RAW, wait_until

from torchrl_asv.processes.host import Host, JobError

HANGS = "WithWorkers.time_rollout..hangs"


def traces(workspace):
    """The shared-memory files and scratch folders of the jobs that have started."""
    prefixes = (workspace.root / "started").read_text().split()
    scratch = [Path(tempfile.gettempdir(), "-".join(prefix.split("-")[:2])) for prefix in prefixes]
    shared = [path for prefix in prefixes for path in Path("/dev/shm").glob(f"*{prefix}*")]
    return shared + [folder for folder in scratch if folder.exists()]


def assert_clean(workspace):
    wait_until(lambda: not workspace.processes(), seconds=20)
    assert traces(workspace) == []


def test_a_timeout_or_a_lost_worker_fails_one_case(on_git, repo):
    # Beside a reference, each hang would be waited for twice.
    options = ("-b", "WithWorkers.time", "-a", "timeout=8")
    on_git.asv("run", f"{repo.mended}^!", *options, status=2, **RAW)
    hung, bereft, healthy = on_git.row(repo.mended, "faults.WithWorkers.time_rollout")["result"]
    assert (hung, bereft) == (None, None)
    assert healthy > 0
    assert "timed out after 8 s" in on_git.notes(repo.mended).failed.values()
    assert on_git.processes() == []
    assert traces(on_git) == []


@pytest.mark.parametrize("ending", only_quick(["ctrl-c"], "ctrl-c", "kill -9"))
def test_ending_asv_keeps_what_was_finished(on_git, repo, ending):
    run = on_git.start("asv", "run", f"{repo.mended}^!", "-b", "Quick.time", "-b", HANGS)
    started = on_git.root / "started"
    wait_until(lambda: started.exists() and started.read_text())
    # The next benchmark starts while the last is being stored.
    wait_until(on_git.result_files)
    assert len(on_git.processes()) > 4
    assert any(path.parent.name == "shm" for path in traces(on_git))
    os.killpg(run.pid, SIGNALS[ending])
    assert "Traceback" not in run.communicate()[0]
    assert_clean(on_git)
    assert on_git.row(repo.mended, "faults.Quick.time_nothing")["result"][0] > 0


@pytest.mark.parametrize("ending", only_quick(["kill -9"], "ctrl-c", "kill -9"))
def test_ending_compare_leaves_no_paused_process(on_git, repo, ending):
    def paused():
        with contextlib.suppress(psutil.NoSuchProcess):
            return [p for p in on_git.processes() if p.status() == psutil.STATUS_STOPPED]
        return []

    run = on_git.start(
        "torchrl-asv", "compare", repo.first, repo.mended, "-b", "WithWorkers.*works"
    )
    # The leader of the idle side, and its two workers.
    wait_until(lambda: len(paused()) >= 3)
    os.killpg(run.pid, SIGNALS[ending])
    assert "Traceback" not in run.communicate()[0]
    assert run.returncode not in (0, 1)
    assert_clean(on_git)


def test_a_host_that_was_interrupted_in_a_request_is_not_asked_again(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with Host() as host:
        assert host.execute(["/bin/echo", "fine"], 60) == "fine\n"
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(host, "_receive", interrupt)
            host.execute(["/bin/true"], 60)
        assert not host.is_usable
        with pytest.raises(JobError, match="interrupted"):
            host.execute(["/bin/true"], 60)
