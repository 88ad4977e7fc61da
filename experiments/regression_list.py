"""The published regression list of 200 commits, with planted changes that no count can see.

.venv/bin/python -m experiments.regression_list

A neighbour loads the machine throughout.
"""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

from experiments.calibration import SINGLE, neighbour
from experiments.planted import ROOT, history_of, waiting
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.origin import Origin

COMMITS = 200
# By commit: how much longer a rollout takes from there on.
PLANTED = {41: 1.1, 97: 1.25, 133: 0.8, 171: 1.12}


def main() -> None:
    def code(number: int) -> str:
        share = math.prod(factor for at, factor in PLANTED.items() if number >= at) - 1
        return f"{waiting(share, share)}# {number}\n"

    history = history_of("levels", {f"c{number}": code(number) for number in range(COMMITS)})
    slug, env = Origin.parse(str(history), "").slug, {**os.environ, "TORCHRL_SOURCE": str(history)}
    shutil.rmtree(ROOT / "results" / slug, ignore_errors=True)
    programs = Path(sys.executable).parent
    with neighbour(0):
        command = [str(programs / "torchrl-asv"), "backfill", "main", "-b", SINGLE]
        subprocess.run(command, cwd=ROOT, env=env, check=True)
    subprocess.run([programs / "asv", "publish"], cwd=ROOT, env=env, check=True)

    site, label = ROOT / "html" / slug, Repository(history).label
    commits = json.loads((site / "index.json").read_text())["revision_to_hash"]
    print(f"Planted: {PLANTED}")
    for name, *_, jumps in json.loads((site / "regressions.json").read_text())["regressions"]:
        for before, at, old, new in jumps:
            start = "" if before is None else f"{label(commits[str(before)])}.."
            print(f"Listed: {start}{label(commits[str(at)])}, {new / old:.2f}, {name}")


if __name__ == "__main__":
    main()
