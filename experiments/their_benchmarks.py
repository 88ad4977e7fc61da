"""Compares two releases on the benchmarks in TorchRL's wheel. Each run adds to the last."""

import json
import re
import time
import zipfile
from collections import Counter
from typing import Annotated

import typer

from experiments.common import RELEASE, WORK, open_resolver, report, scratch
from torchrl_asv.resolve.names import find_source
from torchrl_asv.store.finding import Finding
from torchrl_asv.versions.sources import WheelSource

FOLDER = WORK / "their-benchmarks"


def their_benchmarks(
    files: Annotated[list[str] | None, typer.Argument(help="Globs, as test_envs*.")] = None,
    bench: Annotated[str, typer.Option(help="Only the tests that match.")] = ".",
    timeout: str = "2m",
    base: str = "v0.14.1",
    python: Annotated[str | None, typer.Option(help="For tests that need more packages.")] = None,
) -> None:
    if not FOLDER.exists():
        _unpack()
    (records := FOLDER / base).mkdir(exist_ok=True)
    # The smallest budget, which gives every case its first pairs and so a ratio.
    options = [f"--bench={bench}", f"--timeout={timeout}", "--budget=1s", "--no-profile"]
    options += [f"--python={python}"] if python else []
    for glob in files or ["test_*.py"]:
        for file in sorted((FOLDER / "benchmarks").glob(glob)):
            result = report("pypi", "compare", base, f"v{RELEASE}", f"--pytest={file}", *options)
            (records / f"{time.time_ns()}.json").write_text(json.dumps(result["benchmarks"]))
            print(f"{file.name}: {len(result['benchmarks'])} cases", flush=True)
    latest = {
        found["name"]: Finding.model_validate(found)
        for record in sorted(records.iterdir())
        for found in json.loads(record.read_text())
    }
    for outcome, count in Counter(map(_outcome, latest.values())).most_common():
        print(count, outcome)


def _outcome(found: Finding) -> str:
    return "have a ratio" if found.ratio else re.sub(r"\d+", "N", found.why or "")[:150]


def _unpack() -> None:
    resolver = open_resolver()
    source = find_source(RELEASE, resolver.history)
    assert isinstance(source, WheelSource)
    wheel = source.wheel
    with scratch() as folder:
        resolver.index.download(wheel.project, wheel.filename, wheel.sha256, folder)
        with zipfile.ZipFile(folder / wheel.filename) as archive:
            archive.extractall(
                FOLDER, [n for n in archive.namelist() if n.startswith("benchmarks/")]
            )
