"""Blame and backfill on a 200-commit history with planted changes.

.venv/bin/python -m experiments.searches [blame] [no-change] [backfill]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.long_history import PLANTED, long_history
from experiments.planted import RELEASE, ROOT, WORK, build, open_resolver
from torchrl_asv.store.records import Record
from torchrl_asv.versions.origin import Origin

COMMITS = 200
HISTORY = WORK / "long"
TIMING = r"envs.Single.time_rollout\(.CartPole-v1., .cpu."


def results() -> Path:
    return ROOT / "results" / Origin.parse(str(HISTORY), "").slug


def command(*args: str | Path) -> str:
    argv = [Path(sys.executable).with_name("torchrl-asv"), *args]
    env = {**os.environ, "TORCHRL_SOURCE": str(HISTORY)}
    return subprocess.run(
        argv, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def blame(good: str, bad: str) -> Record:
    # With no stored counts to guide it.
    shutil.rmtree(results(), ignore_errors=True)
    print(command("blame", good, bad, "-b", TIMING, "--json", WORK / "blame.json"), flush=True)
    return dict(json.loads((WORK / "blame.json").read_text()))


def find_planted() -> None:
    report = blame("first", "last")
    named = [step["label"] for step in report["steps"]]
    print(
        f"Named {named} in {report['seconds']:.0f} s. Exactly the planted: {named == list(PLANTED)}"
    )


def find_nothing() -> None:
    reports = [blame(f"adds-calls~{46 - run}", f"adds-calls~{1 + run}") for run in range(10)]
    print(
        f"Nobody named in {sum(not report['steps'] for report in reports)} of {len(reports)} runs"
    )


def backfill(*options: str) -> tuple[int, list[str]]:
    """How many builds it measured, and the commits at which it found calls to differ."""
    text = command("backfill", "first..last", "-b", TIMING, *options)
    print(text, flush=True)
    steps = re.findall(r"^\S+\.\.(\S+) differs\n(?:  .*\n)*?  .*_calls", text, re.MULTILINE)
    return int(re.findall(r"Measured (\d+)", text)[0]), steps


def cover() -> None:
    shutil.rmtree(results(), ignore_errors=True)
    measured, steps = backfill()
    print(f"One run measured {measured} of {COMMITS} commits, and found {steps}")
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        shutil.rmtree(results())
        backfill("--shard", "1/2")
        first = results().rename(Path(folder, "first"))
        backfill("--shard", "2/2")
        command("merge", first)
    measured, steps = backfill()
    print(f"Two shards, merged, hold {steps}. One more run had {measured} builds to add.")


def main() -> None:
    if not HISTORY.exists():
        shutil.rmtree(draft := HISTORY.with_suffix(".partial"), ignore_errors=True)
        long_history(draft, build(open_resolver("pypi"), RELEASE), COMMITS)
        draft.rename(HISTORY)
    parts = {"blame": find_planted, "no-change": find_nothing, "backfill": cover}
    for part in sys.argv[1:] or parts:
        parts[part]()


if __name__ == "__main__":
    main()
