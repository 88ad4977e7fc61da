"""py-spy must never hold a process for good."""

import subprocess
import sys
import time

import psutil
import pytest

from torchrl_asv.measure import profiler


@pytest.fixture
def busy():
    code = "def spin():\n    print(flush=True)\n    while True: pass\nspin()"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield psutil.Process(process.pid)
        process.kill()


def test_without_a_limit_it_never_pauses_a_process(busy):
    before = busy.num_ctx_switches().voluntary
    (thread,) = profiler.record(busy.pid, lambda: time.sleep(0.5))
    assert thread.stacks.most_common(1)[0][0][-1].name == "spin"
    assert busy.num_ctx_switches().voluntary - before < 10


def test_it_is_ended_at_its_limit(busy):
    with pytest.raises(profiler.NotProfiledError, match="did not finish"):
        profiler.record(busy.pid, lambda: time.sleep(1.5), limit=1)
