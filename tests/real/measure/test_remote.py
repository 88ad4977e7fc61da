"""Asking a worker for something must not disturb it."""

import subprocess
import sys

WAITS_TO_CONNECT = """
import multiprocessing, socket, threading, time
from torchrl_asv_runtime import remote

def work():
    with socket.socket(socket.AF_UNIX) as own:
        started.set()
        own.connect("address")
        print(own.recv(9).decode(), flush=True)

def accept():
    listener.accept()
    accepted.append(listener.accept()[0])

remote.listen()
listener, first = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
listener.bind("address")
listener.listen(0)
first.connect("address")
context, accepted = multiprocessing.get_context("fork"), []
started = context.Event()
(worker := context.Process(target=work)).start()
started.wait()
remote.wait_for_rest()
late = threading.Timer(0.3, accept)
late.daemon = True
late.start()
assert remote.in_workers("os:getpid") == [worker.pid]
late.join(5)
accepted[0].send(b"tensor")
worker.join()
"""


def test_a_worker_that_waits_to_connect_still_connects(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", WAITS_TO_CONNECT], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("tensor\n", "")
