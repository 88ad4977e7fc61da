"""The cases of a user's own code."""

import functools
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from torchrl_asv import suite
from torchrl_asv.build.builds import Build
from torchrl_asv.build.stack import checked_benchmark
from torchrl_asv.errors import UserError
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.own.reading import files_of_tests, no_benchmarks
from torchrl_asv.processes.host import JobError
from torchrl_asv.suite import Case
from torchrl_asv_runtime.own_code import OwnCode
from torchrl_asv_runtime.workload import IN_PROCESS_THRESHOLD

OUTPUT_LINES_SHOWN = 12


@dataclass(frozen=True)
class Own:
    """A user's code. With two scripts, the second is the head's."""

    code: OwnCode
    head: OwnCode | None = None
    # Whether it names files that no run has for itself.
    runs_alone: bool = False


def cases_of(
    own: Own, patterns: Sequence[str], hosts: Hosts, builds: Sequence[Build], timeout: float
) -> list[Case]:
    """Returns the cases that the patterns choose, or all. It lists classes and tests on builds."""
    code = own.code
    if code.kind == "classes":
        entries = map(checked_benchmark, _listings(code, hosts, builds, timeout)[0]["benchmarks"])
        found = suite.comparable_cases(list(entries))
        cases = [_as_own(case, code) for case in found]
        if not cases:
            raise UserError(f"{code.path} has no Workload class with a time_ or track_ method.")
    elif code.kind == "pytest":
        every = replace(code, files=files_of_tests(Path(code.path.partition("::")[0])))
        cases = _tests(code, _listings(every, hosts, builds, timeout))
    else:
        name = " to ".join(Path(script.path).name for script in (code, own.head) if script)
        head = json.dumps(asdict(own.head)) if own.head else None
        cases = [replace(_undeclared(name, "run", code), head_own=head)]
    cases = [replace(case, runs_alone=own.runs_alone) for case in cases]
    # A test's id has brackets, which as a pattern would match something else.
    literal = [re.escape(p) if any(p in str(case) for case in cases) else p for p in patterns]
    for pattern, regex in zip(patterns, map(suite.as_regex, literal), strict=True):
        if not any(re.search(regex, str(case)) for case in cases):
            raise UserError(f"No case matches {pattern!r}. Their names are like {cases[0]}.")
    return suite.select(cases, literal) if literal else cases


def _as_own(case: Case, code: OwnCode) -> Case:
    file = Path(code.folder, code.test.partition("::")[0]) if code.test else Path(code.path)
    text = json.dumps(asdict(code))
    # An interrupted blame resumes only while the file is the same.
    version = hashlib.sha256(text.encode() + (file.read_bytes() if file.is_file() else b""))
    own: dict[str, Any] = {"own": text, "own_kind": code.kind, "is_large": code.kind != "pytest"}
    return replace(case, version=version.hexdigest()[:12], **own)


def _undeclared(name: str, per: str, code: OwnCode) -> Case:
    traits: dict[str, Any] = {"in_process": True, "may_have_workers": True}
    return _as_own(Case(name, (), 0, per=per, threshold=IN_PROCESS_THRESHOLD, **traits), code)


def _tests(code: OwnCode, listings: list[Any]) -> list[Case]:
    tests = list(dict.fromkeys(test for listing in listings for test in listing["tests"]))
    files = {file: reason for listing in listings for file, reason in listing["files"].items()}
    if not tests:
        reasons = "".join(f"\n  {file}: {reason}" for file, reason in files.items())
        raise (
            UserError(f"No test can be collected:{reasons}") if files else no_benchmarks(code.path)
        )
    # A file that no side collects is a case too, so that the report gives its reason.
    tests += [file for file in files if not any(test.startswith(f"{file}::") for test in tests)]
    root = listings[0]["root"]
    own = functools.cache(lambda file: files_of_tests(Path(code.folder, file).resolve()))
    codes = (replace(code, test=t, root=root, files=own(t.partition("::")[0])) for t in tests)
    return [_undeclared(test.test, "call", test) for test in codes]


def _listings(code: OwnCode, hosts: Hosts, builds: Sequence[Build], timeout: float) -> list[Any]:
    """Returns what each build finds, the head first. A build that can't is left to its cases."""
    listings, errors = [], []
    for build in reversed(builds):
        try:
            job = hosts.stack.job("discover")
            listings.append(hosts.get(build).run(job, timeout, own=json.dumps(asdict(code))))
        except JobError as error:
            errors.append(error)
    if not listings:
        said = (errors[0].traceback or errors[0].output.partition("Traceback (most")[0]).strip()
        lines = "".join(f"\n  {line}" for line in said.splitlines()[-OUTPUT_LINES_SHOWN:])
        raise UserError(f"{code.path} can't be loaded: {errors[0]}{lines}")
    return listings
