"""The unit tier needs no stack and starts no process."""

import sys

# Its import asks the system for its name, in a process of its own.
import asv  # noqa: F401
import pytest

STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.exec", "os.posix_spawn", "os.system"}
running = []


def refuse_processes(event, args):
    if running and event in STARTS_A_PROCESS:
        pytest.fail(f"{running[0]} starts a process ({event}). Move it to tests/real.")


sys.addaudithook(refuse_processes)


@pytest.fixture(autouse=True)
def _no_process(request):
    running.append(request.node.nodeid)
    yield
    running.clear()
