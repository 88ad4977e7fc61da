"""Makes a workload of one function, under those of TorchRL's own tests that reach it.

A host collects the tests once, and each of its jobs runs some of them.
"""

import inspect
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from . import inside, kept, own_tests, process, workers
from .channel import Channel, job
from .errors import OwnCodeError
from .own_code import OwnCode
from .workload import Workload

_items: dict[str, Any] = {}
_unpassed: list[Any] = []


def collect(serve: Callable[[], None], folder: str, files: list[str], tests: list[str]) -> None:
    """Collects the test functions of these qualified names, and then serves as a host."""

    class Plugin:
        def pytest_pycollect_makeitem(self, obj: object) -> list[object] | None:
            # The parameters of the others would take most of the time.
            return [] if inspect.isfunction(obj) and obj.__qualname__ not in tests else None

        def pytest_runtest_logreport(self, report: Any) -> None:
            _unpassed.extend([report] * (not report.passed))

        pytest_collectreport = pytest_runtest_logreport

        def pytest_runtestloop(self, session: Any) -> None:
            _items.update((item.nodeid, item) for item in session.items)
            kept.freeze()
            serve()

    import pytest

    # Compiled code would run a function only while it is being compiled.
    os.environ["TORCHDYNAMO_DISABLE"] = "1"
    sys.dont_write_bytecode = False
    options = ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", "--assert=plain"]
    options += ["-m", "not slow and not gpu", "-W", "ignore", "--continue-on-collection-errors"]
    pytest.main([*(f"{folder}/{file}" for file in files), *options, *own_tests.QUIET], [Plugin()])
    raise OwnCodeError(str(own_tests.problem(_unpassed[0])) if _unpassed else _last_words())


def _last_words() -> str:
    """Returns the error with which pytest stopped, as when a conftest.py can't be imported."""
    with open("/proc/self/fd/2", errors="replace") as log:  # noqa: PTH123
        return "".join(log.read().strip().splitlines()[-1:]).removeprefix("E").strip()


@job
def list_tests(channel: Channel) -> None:
    channel.tell(
        tests={name: getattr(item, "function", type).__qualname__ for name, item in _items.items()},
        files={report.nodeid: str(own_tests.problem(report)) for report in _unpassed},
    )


@job
def try_tests(channel: Channel, functions: dict[str, list[str]]) -> None:
    """Runs each test that is asked for, and says how often it calls each of the functions."""
    sections: dict[tuple[str, str], inside.Inside] = {}
    reasons = {}
    for file, names in functions.items():
        try:
            sections |= {(file, n): s for n, s in inside.instrument(file, names).items()}
        except Exception as error:
            reasons[file] = f"{type(error).__name__}: {error}"
    workers.start_fork_server()
    channel.tell(files=reasons)
    while test := channel.listen():
        before = {key: section.calls for key, section in sections.items()}
        start, problem = time.perf_counter(), _run(test)
        calls = [(*key, section.calls - before[key]) for key, section in sections.items()]
        channel.tell(
            calls=calls, seconds=time.perf_counter() - start, problem=problem and str(problem)
        )


def _run(test: str) -> Exception | None:
    _unpassed.clear()
    process.seed()
    _items[test].ihook.pytest_runtest_protocol(item=_items[test], nextitem=None)
    return own_tests.problem(_unpassed[0]) if _unpassed else None


class UnderTests(Workload):
    """A burst runs the tests once, and is timed only inside the function."""

    warmup_bursts = 1

    def __init__(self, code: OwnCode) -> None:
        super().__init__()
        self._tests: Sequence[str] = code.arguments
        self.sections = self._inside = inside.instrument(code.path, [code.function])[code.function]

    def time_call(self) -> int:
        before = self._inside.calls
        for test in self._tests:
            if problem := _run(test):
                raise problem
        return self._inside.calls - before

    def verify(self, calls: int) -> int:
        return calls
