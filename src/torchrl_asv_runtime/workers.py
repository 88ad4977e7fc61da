"""Starts TorchRL's `spawn` workers from a fork server that has already done the imports.

A spawned worker spends several seconds importing torch. One from the server gets the same pickled
arguments and the same empty state, in milliseconds. `--launch-method spawn` turns this off.
"""

import os
import socket
from multiprocessing import connection, context, forkserver
from typing import Any


def start_fork_server() -> None:
    """Starts the server as a copy of this process, so call it before any work is done."""
    address = connection.arbitrary_address("AF_UNIX")  # type: ignore[attr-defined]
    alive_read, alive_write = os.pipe()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        pid = os.fork()
        if pid == 0:
            try:
                os.close(alive_write)
                forkserver.main(listener.detach(), alive_read, preload=[])
            finally:
                os._exit(0)
    os.close(alive_read)

    # multiprocessing has no public way to adopt a server. The Python version is pinned.
    server: Any = forkserver._forkserver
    server._forkserver_address = address
    server._forkserver_alive_fd = alive_write
    server._forkserver_pid = pid
    spawn_process: Any = context.SpawnProcess
    spawn_process._Popen = vars(context.ForkServerProcess)["_Popen"]
