"""Reviews consecutive nightlies, each against the one before. A part resumes where it stopped."""

import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from experiments.common import ROOT, WORK, open_resolver


def nightlies(count: int = 30, last: str = "nightly") -> None:
    repository, rows = open_resolver().history.repository, []
    (folder := WORK / "nightlies").mkdir(parents=True, exist_ok=True)
    for name in map(repository.label, repository.commits(last)):
        if not (row := folder / f"{name}.row").exists():
            command = [str(Path(sys.executable).with_name("torchrl-asv")), "compare", name]
            start, files = time.monotonic(), f"--json={folder / name}.json"
            with (folder / f"{name}.txt").open("w") as log:
                done = subprocess.run([*command, files], cwd=ROOT, stdout=log, stderr=log)
            row.write_text(json.dumps([done.returncode, round(time.monotonic() - start)]))
        headline = (folder / f"{name}.txt").read_text().splitlines()[-1]
        if not headline.startswith("Nothing to measure"):
            rows.append(json.loads(row.read_text()))
            print(name, "exit {}, {} s:".format(*rows[-1]), headline, flush=True)
        if len(rows) == count:
            break
    statuses, seconds = zip(*rows, strict=True)
    print(f"Exit statuses {dict(Counter(statuses))}, median {statistics.median(seconds):.0f} s")
