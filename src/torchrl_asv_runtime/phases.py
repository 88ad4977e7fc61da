"""Counts the work of a user's code, and splits its time into the phases of a training loop.

Only the outermost call counts, since what TorchRL calls within one differs between versions.
"""

import functools
import gc
import inspect
import multiprocessing
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

# Each phase, with what its work is counted in.
UNITS = {"collecting": "frame", "sampling": "batch", "loss": "pass", "optimizer": "step"}
Count = Callable[[Any, Any], int]


def _frames(owner: Any, output: Any) -> int:
    output = output[0] if isinstance(output, tuple) else output
    # A collector that fills a buffer yields nothing.
    return int(
        output.numel() if hasattr(output, "numel") else getattr(owner, "frames_per_batch", 1)
    )


# The phase, the module and class whose subclasses are watched, their methods and a call's work.
_WATCHED: tuple[tuple[str, str, str, str, Count], ...] = (
    ("collecting", "torchrl.envs", "EnvBase", "rollout|step|step_and_maybe_reset", _frames),
    ("collecting", "torch.utils.data", "IterableDataset", "iterator", _frames),
    ("sampling", "torchrl.data", "ReplayBuffer", "sample", lambda *_: 1),
    # A script may ask for each part itself, as in `actor_loss` or `loss_value`.
    ("loss", "torchrl.objectives", "LossModule", r"__call__|\w+_loss|loss_\w+", lambda *_: 1),
    ("loss", "torchrl.objectives.value", "ValueEstimatorBase", "__call__", lambda *_: 0),
    ("optimizer", "torch.optim", "Optimizer", "step", lambda *_: 1),
)


class Phases:
    def __init__(self) -> None:
        # By phase: its units of work and its wall time.
        self.totals: dict[str, list[float]] = {}
        # The calls so far, by whether they lay within another, and what to do before each.
        self.events = [0, 0]
        self.on_event: Callable[[bool], object] | None = None
        # When the first call ended.
        self.first_end: float | None = None
        self._is_within, self._thread = False, threading.get_ident()
        self._is_watching = self._has_set_threads = False
        import torch

        def note_threads(number: int, set_threads: Any = torch.set_num_threads) -> None:
            self._has_set_threads = True
            set_threads(number)

        # They start at one, so a version that lowers them would not show otherwise.
        torch.set_num_threads = note_threads

    def watch_calls(self) -> None:
        """Wraps the methods of what has been imported, once."""
        import torch

        if self._is_watching:
            return
        self._is_watching = True
        for phase, module, name, methods, count in _WATCHED:
            if base := getattr(sys.modules.get(module), name, None):
                for kind in _family(base):
                    own = dir(base) if kind is base else list(vars(kind))
                    for method in filter(re.compile(methods).fullmatch, own):
                        found = inspect.getattr_static(kind, method)
                        if callable(found) and not isinstance(found, staticmethod):
                            wrap = self._iterating if method == "iterator" else self._calling
                            setattr(kind, method, wrap(getattr(kind, method), phase, count))
        torch.autograd.backward = self._calling(torch.autograd.backward, "loss", lambda *_: 0)

    def state(self) -> dict[str, str]:
        """Returns the settings of this process that change its speed."""
        import torch

        threads = torch.get_num_threads()
        settings = {
            "torch's number of threads": f"set to {threads}"
            if self._has_set_threads
            else "not set",
            "torch's default dtype": torch.get_default_dtype(),
            "torch's gradients": torch.is_grad_enabled(),
            "torch's anomaly detection": torch.is_anomaly_enabled(),
            "torch's deterministic algorithms": torch.are_deterministic_algorithms_enabled(),
            "torch's precision of float32 products": torch.get_float32_matmul_precision(),
            "cuDNN's benchmarking": torch.backends.cudnn.benchmark,
            "the validation of distributions": torch.distributions.Distribution._validate_args,
            "the garbage collector's thresholds": gc.isenabled() and gc.get_threshold(),
            "the start method of workers": multiprocessing.get_start_method(allow_none=True),
        }
        return {name: str(value) for name, value in settings.items()}

    def _calling(self, function: Any, phase: str, count: Count) -> Callable[..., Any]:
        from torch.compiler import is_compiling

        @functools.wraps(function)
        def counted(*args: Any, **kwargs: Any) -> Any:
            if is_compiling() or threading.get_ident() != self._thread:
                return function(*args, **kwargs)
            self.events[self._is_within] += 1
            if self.on_event:
                self.on_event(self._is_within)
            if self._is_within:
                return function(*args, **kwargs)
            self._is_within, start = True, time.perf_counter()
            try:
                output = function(*args, **kwargs)
            finally:
                self._is_within, end = False, time.perf_counter()
            total = self.totals.setdefault(phase, [0, 0.0])
            total[0] += count(args and args[0], output)
            total[1] += end - start
            self.first_end = self.first_end or end
            return output

        return counted

    def _iterating(self, function: Any, phase: str, count: Count) -> Callable[..., Any]:
        take = self._calling(lambda _, batches: next(batches), phase, count)

        @functools.wraps(function)
        def iterate(owner: Any) -> Iterator[Any]:
            batches = function(owner)
            while True:
                try:
                    yield take(owner, batches)
                except StopIteration:
                    return

        return iterate


def _family(base: type) -> set[type]:
    return {base}.union(*map(_family, type.__subclasses__(base)))
