"""The base class of every benchmark, and the series that it adds to each timing."""

import functools
import tempfile
import types
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar, TypeVar

from .sections import REST, Sections

DEVICES = ["cpu", "cuda"]
# The changes that matter by default.
IN_PROCESS_THRESHOLD, WORKERS_THRESHOLD = 0.02, 0.05

Needs = Sequence[str | tuple[object, str]]
Core = bool | dict[str, list[Any]]
Method = TypeVar("Method", bound=Callable[..., Any])


class WorkNotDoneError(AssertionError):
    pass


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise WorkNotDoneError(f"{what}: got {actual}, expected {expected}")


def per(unit: str) -> Callable[[Method], Method]:
    """Name what a `time_` method's work is counted in, where that is not frames."""
    return functools.partial(_annotate, per=unit)


def baseline(workload: "type[Workload]") -> Callable[[Method], Method]:
    """Name the workload that does a `time_` method's work without TorchRL.

    Its parameters are the leading ones of this workload, and its timing is `time_loop`.
    """
    return functools.partial(_annotate, _baseline=workload)


def grid(*values: list[Any]) -> Callable[[Method], Method]:
    """Give a method other values for the class's parameters."""
    return functools.partial(_annotate, params=list(values))


def only(section: str) -> Callable[[Method], Method]:
    """Time and count only what a `time_` method does in one of the workload's `sections`."""
    return functools.partial(_annotate, _section=section)


def split(*sections: str, rest: str | None = None) -> Callable[[Method], Method]:
    """Give a `time_` method a copy `time_SECTION` for each section, and one for what is left."""
    parts = {name: name for name in sections} | ({rest: REST} if rest else {})
    return functools.partial(_annotate, _parts=parts)


def _annotate(method: Method, **attributes: object) -> Method:
    vars(method).update(attributes)
    return method


class Workload:
    """A benchmark: an asv class whose `setup` runs once per process.

    A `time_x` method does one burst: a fixed amount of work, best 10 to 100 ms of it. What it
    returns goes, untimed, to `verify_x` (else `verify`). That raises unless the work was done, and
    returns how many frames it was. The stored value is seconds per frame.

    A `track_x` method returns its own value, in the class's `unit`.
    """

    # Raise it whenever the work changes, so that old results are not compared with new ones.
    version: ClassVar[str]
    # The first release on which it runs, for the catalogue.
    since: ClassVar[str] = "0.2.0"
    # The release that its stored times are measured against, if 0.15.0 can't run it.
    reference: ClassVar[str | None] = None
    # Whether it runs when no benchmark is chosen. To name only some cases, give the values that
    # they have by parameter: {"loss": ["SAC"]}.
    core: ClassVar[Core] = True
    params: ClassVar[list[list[Any]]] = []
    param_names: ClassVar[list[str]] = []
    # The simulators that it needs, by package. (value, package) holds only where a parameter has
    # that value. A case skips in a stack that lacks one.
    needs: ClassVar[Needs] = ()

    # False if other processes or threads do part of the work. Its operators are not counted.
    in_process: ClassVar[bool] = True
    # The change that `torchrl-asv compare` cares about. By default 2%, or 5% if not `in_process`.
    threshold: ClassVar[float | None] = None
    # False if the workload runs no TorchRL code, so that there is nothing to count.
    uses_torchrl: ClassVar[bool] = True
    # False if it never uses TorchRL's C++ extension, as prioritized replay does. A run of only such
    # workloads compiles none.
    needs_extension: ClassVar[bool] = True
    # True if workers carry on between bursts. One untimed burst then drains them after a break.
    runs_ahead: ClassVar[bool] = False
    # True to run in an interpreter that has imported nothing, with workers that are really spawned.
    cold: ClassVar[bool] = False
    single_thread: ClassVar[bool] = True
    warmup_bursts: ClassVar[int] = 2
    # A comparison takes tracked values under this for equal: a ratio of two near zeros is noise.
    noise_floor: ClassVar[float] = 0

    def __init__(self) -> None:
        self.sections = Sections()
        self._cleanup = ExitStack()

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if name.startswith("time_"):
                for part, section in vars(method).get("_parts", {}).items():
                    _add_part(cls, f"time_{part}", method, section)
                _add_series(cls, name, method)

    @classmethod
    def asv_name(cls) -> str:
        return f"{cls.__module__.partition('.')[2]}.{cls.__name__}"

    def defer(self, close: Callable[[], object]) -> None:
        """Have `teardown` call this, even if `setup` fails later on."""
        self._cleanup.callback(close)

    def temporary_folder(self) -> str:
        return self._cleanup.enter_context(tempfile.TemporaryDirectory())

    def teardown(self, *params: object) -> None:
        self._cleanup.close()


def _copy(method: Any, name: str) -> Any:
    """Returns a method under another name. A wrapper's own call would be counted."""
    copy = types.FunctionType(
        method.__code__, method.__globals__, name, method.__defaults__, method.__closure__
    )
    return _annotate(copy, **vars(method))


def _add_part(cls: type[Workload], name: str, whole: Any, section: str) -> None:
    part = _annotate(_copy(whole, name), _section=section, _whole=whole.__name__)
    vars(part).pop("_baseline", None)
    setattr(cls, name, part)
    _add_series(cls, name, part)


def _add_series(cls: type[Workload], timing: str, method: Callable[..., Any]) -> None:
    # Here, because the table's rows take a Workload.
    from .measures import MEASURES

    unit = vars(method).setdefault("per", "frame")
    operation = timing.removeprefix("time_")
    titles = {
        name: f"{cls.asv_name()}.{operation}: {measure.about.format(per=unit)}"
        for name, measure in MEASURES.items()
    }
    _annotate(method, pretty_name=titles["time"])
    for name, measure in MEASURES.items():
        if measure.applies(cls, method):
            series = _copy(method, timing)
            _annotate(series, series=name, timing=timing, pretty_name=titles[name])
            series.per = unit if "{per}" in measure.about or name == "overhead" else ""
            if measure.on_gpu:
                axes = getattr(method, "params", cls.params)
                series.params = [["cuda"] if "cuda" in axis else axis for axis in axes]
            setattr(cls, f"track_{operation}_{name}", _annotate(series, unit=measure.unit))
