"""A git history with made-up results for every commit. They test the site, and measure nothing."""

import json
import math
import random
from collections.abc import Sequence
from pathlib import Path

from torchrl_asv.store.asv_files import PER_CASE, Benchmark, ResultFile, Row
from torchrl_asv.store.files import write_atomically
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.records import Record, parse
from torchrl_asv.store.runs import Run
from torchrl_asv.versions.git import Repository, run_git
from torchrl_asv.versions.origin import Origin

MACHINE = {"machine": "simulated", "os": "Linux", "arch": "x86_64", "cpu": "none"}
MACHINE |= {"num_cpu": "64", "ram": "256GB"}
COMMITS_A_RELEASE, COMMITS_A_STEP = 75, 400
FIRST_DATE = 1_700_000_000


def simulate_history(path: Path, subjects: Sequence[str]) -> list[str]:
    """Returns the commits, oldest first."""
    stream = ""
    for number, subject in enumerate(subjects):
        stream += f"commit refs/heads/main\nmark :{number + 1}\n"
        stream += f"committer torchrl-asv <> {FIRST_DATE + number * 40_000} +0000\n"
        stream += f"data <<END\n{subject}\nEND\n"
        stream += f"M 100644 inline torchrl/__init__.py\ndata <<END\n# {number}\nEND\n"
        stream += "M 100644 inline version.txt\ndata <<END\n0.15.0\nEND\n"
        if number % COMMITS_A_RELEASE == 0:
            stream += f"reset refs/tags/v1.{number // COMMITS_A_RELEASE}.0\nfrom :{number + 1}\n"
    run_git("init", "--bare", "--initial-branch=main", path)
    Repository(path).raw("fast-import", "--quiet", stdin=stream.encode())
    return Repository(path).commits("main")[::-1]


def simulate_results(
    root: Path, history: Path, commits: Sequence[str], benchmarks: Sequence[Benchmark | Record]
) -> Path:
    """Every case has a number on every commit: 3% of noise in times, and a step now and then."""
    results, rng = root / "results" / Origin.parse(str(history), "").slug, random.Random(0)
    folder = results / MACHINE["machine"]
    listing = {entry.name: entry for entry in map(Benchmark.model_validate, benchmarks)}
    suite = {name: benchmark.dump() for name, benchmark in listing.items()}
    write_atomically(results / "benchmarks.json", json.dumps({**suite, "version": 2}))
    write_atomically(folder / "machine.json", json.dumps({**MACHINE, "version": 1}))
    levels = dict.fromkeys(listing, 1.0)
    for commit, header in Repository(history).headers(commits).items():
        data = {
            "commit_hash": commit,
            "env_name": "simulated",
            "date": header.date * 1000,
            "params": {**MACHINE, "python": "3.11", "torch": "0", "stack": "simulated"},
            "python": "3.11",
            "requirements": {},
            "env_vars": {},
            "result_columns": ["params", "version", "started_at", "duration", *PER_CASE],
            "results": {},
            "durations": {},
            "version": 2,
        }
        run = Run(
            folder / f"{commit[:8]}-simulated.json",
            parse(ResultFile, data, commit),
            Notes(tensordict="0.0.0"),
        )
        for name, benchmark in listing.items():
            if rng.random() < 1 / COMMITS_A_STEP:
                levels[name] *= rng.choice([0.7, 1.4])
            run.put_row(name, _row(benchmark, levels[name], rng))
        run.save()
    return results


def _row(benchmark: Benchmark, level: float, rng: random.Random) -> Row:
    cases = range(math.prod(map(len, benchmark.params)))
    row = Row(params=benchmark.params, version=benchmark.version)
    if benchmark.series in ("calls", "operators"):
        return row.replace(result=[level * (1000 + case) for case in cases])
    scale = 1e-4 if benchmark.unit == "seconds" else 10
    values = [scale * level * rng.lognormvariate(0, 0.03) for _ in cases]
    spread = {"stats_ci_99_a": 0.95, "stats_ci_99_b": 1.05, "stats_q_25": 0.98, "stats_q_75": 1.02}
    stats = {key: [float(f"{share * v:.5g}") for v in values] for key, share in spread.items()}
    counts = {"stats_number": [1] * len(cases), "stats_repeat": [10] * len(cases)}
    return row.replace(result=values, **stats, **counts)
