"""Reviews seeded branches with `torchrl-asv compare BRANCH` alone, and scores the reports.

Each report is kept, so a part resumes where it stopped.
"""

import ast
import json
import random
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments import common
from experiments.common import WORK, git, open_resolver
from experiments.planted import history_of
from torchrl_asv.review.reach import SHIPPED
from torchrl_asv.store.reach import read_traces
from torchrl_asv.versions.modules import MODULE, FunctionNode, Module

PLANTED, IN_WORKERS, HARMLESS = 20, 5, 10
# Of the time of the case in which the function weighs most. Any other slows by less.
SLOWDOWNS, LEAST_SLOWDOWN = (0.15, 0.4), 1.1
# Statements that take about as long as N says.
_WORK = {
    "python": "for _planted in range({n}): _planted * _planted",
    "tensor": "__import__('torch').linspace(0, 9, {n}).sin_()",
    "sleep": "__import__('time').sleep({n} / 1e8)",
}
_IN_A_WORKER = "__import__('multiprocessing').parent_process()"


@dataclass(frozen=True)
class Branch:
    name: str
    file: str
    function: str
    # What is put at the top of the function.
    lines: tuple[str, ...]
    # The case that it is sized for.
    case: str = ""


def heaviest_cases(in_workers: bool) -> dict[str, tuple[float, str]]:
    """Returns each timed function of TorchRL, with its highest rate and the case of that."""
    best: dict[str, tuple[float, str]] = defaultdict(lambda: (0, ""))
    for trace in read_traces(SHIPPED):
        for key, weight in trace.weights.items():
            rate = weight.worker_rate if in_workers else weight.rate
            if rate and key.startswith("torchrl/") and not (trace.compiles or MODULE in key):
                best[key] = max(best[key], (rate, trace.case))
    return best


def draws(repository: Path, keys: list[str], rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yields functions in a random order. A generator's top runs once, however often it resumes."""
    for key in rng.sample(sorted(keys), len(keys)):
        file, _, function = key.partition(":")
        nodes = _nodes(Module((repository / file).read_bytes()), function)
        inner = (node for own in nodes for node in ast.walk(own))
        if nodes and not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inner):
            yield file, function


def _nodes(module: Module, function: str) -> list[FunctionNode]:
    return [node for name, node in module.functions if name == function]


def seconds_for_one(kind: str, python: Path) -> float:
    if kind == "sleep":
        return 1e-8
    statement, n = _WORK[kind].format(n=20_000), 20_000
    code = "import timeit, torch; torch.set_num_threads(1); "
    code += f"print(min(timeit.repeat({statement!r}, number=20)))"
    return float(subprocess.check_output([python, "-c", code])) / 20 / n


def planted_branches(repository: Path, seed: int, in_workers: bool) -> Iterator[Branch]:
    rng, best = random.Random(f"{seed} {in_workers}"), heaviest_cases(in_workers)
    python = open_resolver().stack.python
    costs = {kind: seconds_for_one(kind, python) for kind in _WORK}
    for number, (file, function) in enumerate(draws(repository, list(best), rng)):
        kind, (rate, case) = list(_WORK)[number % 3], best[f"{file}:{function}"]
        work = _WORK[kind].format(n=max(1, round(rng.uniform(*SLOWDOWNS) / rate / costs[kind])))
        lines = (f"if {_IN_A_WORKER}:", f"    {work}") if in_workers else (work,)
        name = f"{seed}-{'worker' if in_workers else 'any'}-{number}-{kind}"
        yield Branch(name, file, function, lines, case)


def harmless_branches(repository: Path, seed: int) -> Iterator[Branch]:
    rng = random.Random(f"{seed} harmless")
    functions = draws(repository, list(heaviest_cases(False)), rng)
    for number, (file, function) in zip(range(HARMLESS), functions, strict=False):
        yield Branch(f"{seed}-harmless-{number}", file, function, ("_harmless = None",))
    ran = {key for trace in read_traces(SHIPPED) for key in trace.weights}
    files = (path.relative_to(repository) for path in repository.glob("torchrl/**/*.py"))
    every = {
        f"{f}:{name}" for f in files for name, _ in Module((repository / f).read_bytes()).functions
    }
    file, function = next(draws(repository, list(every - ran), rng))
    yield Branch(f"{seed}-unreached", file, function, ("__import__('time').sleep(1)",))


def insert(repository: Path, file: str, function: str, statements: Sequence[str]) -> None:
    """Puts statements at the top of a function, after its docstring."""
    module = Module((path := repository / file).read_bytes())
    lines = list(module.lines)
    for node in reversed(_nodes(module, function)):
        first = node.body[bool(ast.get_docstring(node)) and len(node.body) > 1]
        line = min(part.lineno for part in (first, *getattr(first, "decorator_list", ()))) - 1
        # An overload's body stands on the line of its signature.
        if not (indent := lines[line][: first.col_offset]).strip():
            lines[line:line] = [indent + text.encode() for text in statements]
    path.write_bytes(b"\n".join(lines) + b"\n")


def commit(repository: Path, branch: Branch) -> None:
    git(repository, "switch", "--quiet", "--force-create", branch.name, "main")
    insert(repository, branch.file, branch.function, branch.lines)
    git(repository, "commit", "--quiet", "--all", "--message", branch.name)
    git(repository, "switch", "--quiet", "main")


def compare(repository: Path, name: str, *args: str) -> dict[str, Any]:
    report = WORK / "reviews-reports" / f"{name}.json"
    report.parent.mkdir(exist_ok=True)
    if not report.exists():
        start, found = time.monotonic(), common.report(repository, "compare", *args)
        report.write_text(json.dumps(found | {"wall": time.monotonic() - start}))
    return dict(json.loads(report.read_text()))


def review(repository: Path, branch: Branch) -> dict[str, Any]:
    commit(repository, branch)
    return compare(repository, branch.name, branch.name)


def score_planted(seed: int = 0) -> None:
    repository = history_of("reviews", {"base": ""})
    found, led, seconds = 0, 0, list[float]()
    for in_workers, wanted in ((False, PLANTED - IN_WORKERS), (True, PLANTED)):
        branches = planted_branches(repository, seed, in_workers)
        while len(seconds) < wanted:
            report = review(repository, branch := next(branches))
            slower = [b for b in report["benchmarks"] if b["verdict"] == "slower"]
            if not slower:
                # A rate is an estimate, so the plant may be smaller than it was meant to be.
                options = "main", branch.name, "-b", branch.case, "--no-profile", "--budget=40s"
                (size,) = compare(repository, f"{branch.name}-size", *options)["benchmarks"]
                if size["ratio"] and size["ratio"] < LEAST_SLOWDOWN:
                    print(f"{branch.name}: {branch.function} only reaches {size['ratio']:.2f}")
                    continue
            worst: dict[str, Any] = max(slower, key=lambda b: b["ratio"], default={})
            leaders = (worst.get("profile") or {}).get("functions") or [{"function": None}]
            found, led = found + bool(slower), led + (leaders[0]["function"] == branch.function)
            seconds.append(report["wall"])
            print(f"{branch.name}: {branch.function}, {seconds[-1]:.0f} s", end=", ")
            print(f"{worst.get('ratio', 0):.2f} in {worst.get('name')}", end=", ")
            print(f"led by {leaders[0]['function']}")
    print(f"Found {found} of {PLANTED}, and the planted function led in {led}.")
    print(f"Median {statistics.median(seconds):.0f} s, longest {max(seconds):.0f} s.")


def score_harmless(seed: int = 0) -> None:
    repository = history_of("reviews", {"base": ""})
    seconds = []
    for branch in harmless_branches(repository, seed):
        report = review(repository, branch)
        seconds.append(report["wall"])
        verdicts = [benchmark["verdict"] for benchmark in report["benchmarks"]]
        print(f"{branch.name}: {branch.function}, {seconds[-1]:.0f} s, {verdicts}", end=", ")
        print(f"regression: {report['regression']}, unreached: {report['unreached']}")
    print(f"Median {statistics.median(seconds):.0f} s, longest {max(seconds):.0f} s.")
