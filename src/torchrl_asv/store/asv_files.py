"""Models of the files whose format is asv's: a result, machine.json and benchmarks.json."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from torchrl_asv.store.files import write_atomically
from torchrl_asv.store.records import Hash, Model, Name, Plain, if_untrusted, parse, read_json

MACHINE_FILE, SUITE_FILE = "machine.json", "benchmarks.json"
# The columns of a row that hold one entry for each case.
PER_CASE = (
    *("result", "stats_ci_99_a", "stats_ci_99_b", "stats_q_25", "stats_q_75"),
    *("stats_number", "stats_repeat", "samples"),
)
# A plain asv class may track any value.
Numbers = Annotated[list[Any] | None, if_untrusted(list[float | None] | None)]
# `asv machine` stores whatever is typed, and older releases of asv stored numbers.
Described = Annotated[Plain | int | None, if_untrusted(str)]


class Machine(Model):
    machine: Name = ""
    os: Described = None
    arch: Described = None
    cpu: Described = None
    num_cpu: Described = None
    ram: Described = None
    version: Annotated[int, if_untrusted(Literal[1])] = 1

    @property
    def hardware(self) -> tuple[object, ...]:
        return self.machine, self.arch, self.cpu, self.num_cpu, self.ram


class Setting(Machine):
    """The machine and the stack of one result, which asv calls its params."""

    python: Described = None
    torch: Described = None
    stack: Described = None


class Row(Model):
    """One benchmark's cases in a result file. The fields are asv's columns, in its order."""

    result: Numbers = None
    params: list[list[str]] = []
    version: Plain | None = None
    started_at: int | None = None
    duration: float | None = None
    stats_ci_99_a: Numbers = None
    stats_ci_99_b: Numbers = None
    stats_q_25: Numbers = None
    stats_q_75: Numbers = None
    stats_number: Numbers = None
    stats_repeat: Numbers = None
    samples: list[Numbers] | None = None
    profile: Annotated[str | None, if_untrusted(None)] = None

    def scale(self, index: int, factor: float) -> None:
        """Multiplies one case's seconds in place."""
        quartiles = self.stats_q_25, self.stats_q_75
        for column in (self.result, self.stats_ci_99_a, self.stats_ci_99_b, *quartiles):
            if column and column[index] is not None:
                column[index] *= factor
        if self.samples and (samples := self.samples[index]):
            samples[:] = [sample * factor for sample in samples]

    def check_untrusted(self) -> None:
        cases = math.prod(map(len, self.params))
        columns = (getattr(self, name) for name in PER_CASE)
        if cases > 10_000 or any(c is not None and len(c) != cases for c in columns):
            raise ValueError("a column does not match the parameters")
        if not self.version:
            raise ValueError("it has no version")


def check_rows(results: dict[str, list[Any]]) -> None:
    """Checks the rows of an untrusted file."""
    for name, values in results.items():
        parse(Row, dict(zip(Row.model_fields, values, strict=False)), name, untrusted=True)


class ResultFile(Model):
    commit_hash: Hash
    env_name: Name
    # In milliseconds, and for an artifact up to the year 2255.
    date: Annotated[int, if_untrusted(int, ge=0, lt=9e12)]
    params: Setting
    python: Name = ""
    requirements: dict[str, Plain | None] = {}
    env_vars: dict[Name, Plain] = {}
    result_columns: list[str]
    results: dict[Name, list[Any]]
    durations: dict[str, float] = {}
    version: Annotated[int, if_untrusted(Literal[2])] = 2

    def check_untrusted(self) -> None:
        if self.result_columns != list(Row.model_fields):
            raise ValueError("these are not asv's columns")
        check_rows(self.results)


class Benchmark(Model):
    """An entry of benchmarks.json. A plain asv class has none of the fields from `about` on."""

    name: str = ""
    version: str = ""
    params: list[list[str]] = []
    param_names: list[str] = []
    type: str = ""
    unit: str = "seconds"
    timeout: int | float | None = None
    about: str = ""
    since: str = ""
    per: str = "frame"
    noise_floor: int | float = 0
    threshold: float = 0.1
    in_process: bool | None = None
    uses_torchrl: bool = True
    needs_extension: bool = True
    core: bool | dict[str, list[str]] = True
    reference: str | None = None
    series: str | None = None
    timing: str | None = None


def read_machine(path: Path, untrusted: bool = False) -> Machine:
    return parse(Machine, read_json(path), path, untrusted)


def read_suite(results: Path) -> dict[str, Benchmark]:
    """Returns the stored benchmarks by name. There are none before the first run."""
    entries = read_json(path) if (path := results / SUITE_FILE).exists() else {}
    entries.pop("version", None)
    return {name: parse(Benchmark, entry, path) for name, entry in entries.items()}


def write_json(
    path: str | Path, data: Any, api_version: int | None = None, compact: bool = False
) -> None:
    """Writes a file for asv, in place of asv's own writer, which an interruption would tear."""
    if api_version is not None:
        data = {**data, "version": api_version}
    # asv writes a result anew from the fields that it knows.
    if "commit_hash" in data and Path(path).exists():
        data = read_json(Path(path)) | data
    text = json.dumps(data) if compact else json.dumps(data, indent=4, sort_keys=True)
    write_atomically(Path(path), text)
