"""Where one version's time and memory go in a case."""

import statistics
from collections import defaultdict

from pydantic import BaseModel, Field

from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.profiler import NotProfiledError
from torchrl_asv.measure.recording import Recording
from torchrl_asv.measure.reports import Version
from torchrl_asv.measure.sampler import LONG_SECONDS
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.store.finding import Absence, Function, StackTime
from torchrl_asv.suite import Case
from torchrl_asv_runtime.measures import MEASURES
from torchrl_asv_runtime.phases import UNITS

FUNCTIONS_SHOWN = 12


class Part(BaseModel):
    """A function or a phase, with its seconds per unit of the case's work."""

    name: str
    seconds: float
    # For a function: where it is, and in which of the processes it ran.
    file: str | None = None
    line: int | None = None
    process: str = "main"
    # For a phase: its own units of work.
    work: float = 0
    per: str = ""


class CaseProfile(BaseModel):
    case: str
    per: str
    absence: Absence | None = None
    seconds: float | None = None
    # By name, the further measures, and what they are due to.
    measures: dict[str, float] = {}
    causes: dict[str, str] = {}
    # The largest tensors that are alive at the end: their description, and their bytes together.
    tensors: list[tuple[str, int]] = []
    phases: list[Part] = []
    functions: list[Part] = []
    not_profiled: str | None = None
    stacks: list[StackTime] = Field(default=[], exclude=True)


class VersionProfile(BaseModel):
    """Its fields are those of `profile --json`."""

    version: Version
    benchmarks: list[CaseProfile]


def profile_case(pair: Pair, case: Case) -> CaseProfile:
    """Times a case on a pair that has only a head, and then profiles it."""
    found = CaseProfile(case=str(case), per=case.per)
    try:
        taken = pair.sample(case, LONG_SECONDS)
        found.seconds = seconds = statistics.fmean(taken.turns["head"])
        replies = {name: sides["head"] for name, sides in taken.others.items() if sides}
        found.measures = {name: replies[name]["value"] for name in MEASURES if name in replies}
        found.causes = {name: own["cause"] for name, own in replies.items() if own.get("cause")}
        found.tensors = replies["peak_memory"]["tensors"]
        found.phases = [
            Part(name=name, seconds=own / taken.units, work=work / taken.units, per=UNITS[name])
            for name, (work, own) in taken.phases.get("head", {}).items()
        ]
        _add_functions(found, pair.record(case)["head"], seconds)
    except NotMeasuredError as error:
        found.absence = error.absences[0]
    except NotProfiledError as error:
        found.not_profiled = str(error)
    return found


def _add_functions(found: CaseProfile, recording: Recording, seconds: float) -> None:
    stacks: dict[tuple[str, tuple[Function, ...]], float] = defaultdict(float)
    functions: dict[tuple[Function, str], float] = defaultdict(float)
    for sample, count in recording.samples.items():
        # An idle worker costs nothing.
        if sample.lane == "main thread" or sample.state != "wait":
            stacks[sample.lane, sample.stack] += (own := seconds * count / recording.timed)
            functions[sample.stack[-1], "worker" if sample.lane == "workers" else "main"] += own
    found.stacks = [StackTime(*key, own, own) for key, own in stacks.items()]
    found.functions = [
        Part(
            name=f.function,
            file=f.file,
            line=f.line,
            process=process,
            seconds=functions[f, process],
        )
        for f, process in sorted(functions, key=lambda key: -functions[key])[:FUNCTIONS_SHOWN]
    ]
