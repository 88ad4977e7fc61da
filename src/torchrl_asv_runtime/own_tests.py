"""Makes workloads of pytest-benchmark tests. pytest runs each, and its `benchmark` calls us."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .case import Case
from .errors import OwnCodeError
from .own_code import OwnCode
from .skips import Skip
from .workload import Workload, only

QUIET = ("-p", "no:cacheprovider", "-q", "-s", "--tb=short", "--color=no")


class _Call(Workload):
    """The arguments of `benchmark.pedantic`. The sampler decides on the rounds."""

    def __init__(
        self,
        target: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> None:
        super().__init__()
        self._target, self._arguments, self._iterations = target, (args, kwargs or {}), iterations
        self._before, self._after = setup, teardown

    @only("call")
    def time_round(self) -> None:
        args, kwargs = (self._before and self._before()) or self._arguments
        self.sections.wrap("call", self._repeat)(args, kwargs)
        if self._after:
            self._after(*args, **kwargs)

    def _repeat(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        for _ in range(self._iterations):
            self._target(*args, **kwargs)

    def verify(self, _: None) -> int:
        return self._iterations


class _Plugin:
    """Keeps the benchmark tests, or only one, and notes all that did not pass."""

    def __init__(self, code: OwnCode) -> None:
        self._code = code
        self.root = ""
        self.tests: list[str] = []
        self.unpassed: list[Any] = []

    def name(self, nodeid: str) -> str:
        """Returns a test's id with its file as seen from the folder that it runs in."""
        file, colons, rest = nodeid.partition("::")
        return os.path.relpath(Path(self.root, file), self._code.folder) + colons + rest

    def pytest_configure(self, config: Any) -> None:
        self.root = str(config.rootpath)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        wanted = (item for item in items if self._code.test in ("", self.name(item.nodeid)))
        items[:] = [item for item in wanted if "benchmark" in getattr(item, "fixturenames", ())]

    def pytest_collection_finish(self, session: Any) -> None:
        self.tests = [self.name(item.nodeid) for item in session.items]

    def pytest_collectreport(self, report: Any) -> None:
        self.unpassed += [report] * (not report.passed)

    pytest_runtest_logreport = pytest_collectreport


def _pytest(code: OwnCode, *arguments: str) -> _Plugin:
    import pytest

    plugin = _Plugin(code)
    options = [*QUIET, "--benchmark-enable", f"--benchmark-storage={tempfile.gettempdir()}"]
    status = pytest.main([*arguments, *options, *code.arguments], [plugin])
    if (
        status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
        and not plugin.unpassed
    ):
        raise OwnCodeError("pytest could not start")
    return plugin


def collect(code: OwnCode) -> dict[str, Any]:
    """Returns the tests that take `benchmark`, and the files that failed or skipped as a whole."""
    plugin = _pytest(code, code.path, "--collect-only", "--continue-on-collection-errors")
    files = {plugin.name(report.nodeid): problem(report) for report in plugin.unpassed}
    return {
        # Relative, since this folder may be a copy.
        "root": os.path.relpath(plugin.root, code.folder),
        "tests": plugin.tests,
        "files": {f: str(p) for f, p in files.items()},
    }


def run(code: OwnCode, serve: Callable[[Case], None]) -> None:
    """Runs one test, and serves what it gives to `benchmark`. Raises unless the test passes."""
    from pytest_benchmark.fixture import BenchmarkFixture

    served, stock = list[_Call](), BenchmarkFixture.pedantic

    def pedantic(fixture: Any, *args: Any, **kwargs: Any) -> Any:
        call = _Call(*args, **kwargs)
        if not served:
            served.append(call)
            serve(Case(call, "time_round", ()))
        # One more round gives the test the result and the statistics that it may go on to use.
        # The plugin would keep none where a variable says that pytest-xdist is at work.
        fixture.disabled = False
        return stock(
            fixture, call._target, *call._arguments, setup=call._before, teardown=call._after
        )

    def plain(fixture: Any, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return pedantic(fixture, target, args, kwargs)

    fixture_class: Any = BenchmarkFixture
    fixture_class.pedantic, fixture_class.__call__ = pedantic, plain
    plugin = _pytest(code, code.test.partition("::")[0], f"--rootdir={code.root}")
    if plugin.unpassed:
        raise problem(plugin.unpassed[0])
    if not served:
        raise Skip("it never calls `benchmark`" if plugin.tests else "it is not collected there")


def problem(report: Any) -> Exception:
    if hasattr(report, "wasxfail"):
        return Skip(f"it is expected to fail: {report.wasxfail}")
    if report.skipped:
        return Skip(report.longrepr[2].removeprefix("Skipped: "))
    crash = getattr(report.longrepr, "reprcrash", None)
    errors = [
        line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")
    ]
    message = crash.message if crash else (errors or [report.longreprtext])[-1]
    return OwnCodeError(message, report.longreprtext)
