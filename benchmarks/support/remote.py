"""A replay buffer in another process, over torch RPC on loopback. Import this inside `setup`."""

import multiprocessing
import os
from multiprocessing.synchronize import Event
from typing import Any

import torch
from tensordict import TensorDict
from torch.distributed import rpc
from torchrl.data import RemoteTensorDictReplayBuffer

from torchrl_asv_runtime.process import SEED

from .buffers import make_storage

ITEMS = 1001
SHAPE = (3, 86, 86)
KEYS = ("observation", "next_observation")
_RANKS = ("learner", "owner")
_EXIT_SECONDS = 10


class RemoteBuffer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        context = multiprocessing.get_context("spawn")
        self._finished = context.Event()
        self._owner = context.Process(target=_own, args=(folder, self._finished), daemon=True)
        self._owner.start()
        self._buffer: Any = None

    def connect(self, storage: str) -> None:
        _join("learner", self._folder)
        self._buffer = rpc.remote("owner", _filled_buffer, (storage, f"{self._folder}/memmap"))

    def sample(self, batch_size: int) -> Any:
        return rpc.rpc_sync(
            "owner", RemoteTensorDictReplayBuffer.sample, (self._buffer, batch_size)
        )

    def close(self) -> None:
        # Both the event and a graceful shutdown would wait for ever for an owner that has died.
        if is_alive := self._owner.is_alive():
            self._finished.set()
        if self._buffer is not None:
            self._buffer = None
            rpc.shutdown(graceful=is_alive)
        self._owner.join(_EXIT_SECONDS)
        self._owner.kill()
        self._owner.join()


def _join(name: str, folder: str) -> None:
    os.environ.update(TP_SOCKET_IFNAME="lo", GLOO_SOCKET_IFNAME="lo")
    options = rpc.TensorPipeRpcBackendOptions(
        # They meet through a file, and the system chooses the ports.
        init_method=f"file://{folder}/rendezvous",
        # A paused side must not time out. The benchmark's own timeout still holds.
        rpc_timeout=24 * 3600,
        num_worker_threads=1,
        # Sockets, as between two machines, and not shared memory.
        _transports=["uv"],
        _channels=["basic"],
    )
    rpc.init_rpc(name, rank=_RANKS.index(name), world_size=2, rpc_backend_options=options)


def _own(folder: str, finished: Event) -> None:
    torch.manual_seed(SEED)
    _join("owner", folder)
    finished.wait()
    rpc.shutdown()


def _filled_buffer(storage: str, folder: str) -> Any:
    """Returns a buffer whose item i is all i, so that the reader can tell what it was sent."""
    numbers = torch.arange(ITEMS, dtype=torch.float32).reshape(-1, 1, 1, 1)
    contents = TensorDict({key: numbers.expand(-1, *SHAPE).clone() for key in KEYS}, [ITEMS])
    buffer = RemoteTensorDictReplayBuffer(storage=make_storage(storage, ITEMS, folder))
    buffer.extend(contents)
    return buffer
