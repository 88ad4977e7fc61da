"""Publishing, the site's size and the overview's load time, on simulated results of the suite.

.venv/bin/python -m experiments.site_scale [--against REVISION] [COMMITS...]

With a revision of this repository, that publishes the same results too.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.browser import visit
from experiments.planted import ROOT
from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.commands.common import list_suite
from torchrl_asv.report.site.pages import GRAPHS, NAVIGATION
from torchrl_asv.suite import all_cases
from torchrl_asv.versions.git import Repository


def publish(root: Path, env: dict[str, str]) -> float:
    start, asv = time.perf_counter(), [sys.executable, "-m", "asv", "publish"]
    subprocess.run(asv, cwd=root, env=os.environ | env, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def publish_as_of(revision: str, root: Path, env: dict[str, str]) -> float:
    (code := root / "earlier").mkdir()
    subprocess.run(["tar", "-x"], input=Repository(ROOT).raw("archive", revision), cwd=code)
    shutil.copy(code / "asv.conf.json", root)
    # The notes hold nothing that the first format lacks.
    for path in root.glob("results/*/*/*.notes.jsonl"):
        path.write_text('{"format": 1, "tensordict": "0.0.0"}\n')
    return publish(root, env | {"PYTHONPATH": str(code / "src")})


def publish_and_load(root: Path, count: int, against: str | None) -> None:
    benchmarks, history = list_suite(ROOT / "benchmarks"), root / "history"
    commits = simulate_history(history, [f"Change {number}" for number in range(count)])
    site = root / "html" / simulate_results(root, history, commits, benchmarks).name
    shutil.copy(ROOT / "asv.conf.json", root)
    env = {"TORCHRL_SOURCE": str(history), "TORCHRL_ASV_CACHE": str(ROOT / ".asv" / "cache")}
    seconds = publish(root, env)
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    cases = len(all_cases(benchmarks))
    print(f"{count} commits of {cases} cases: {seconds:.0f} s, {size / 1e6:.0f} MB")
    with visit(site) as (page, address):
        for name in NAVIGATION:
            start = time.perf_counter()
            page.goto(f"{address}{name}.html")
            is_charted = name in ("index", "timeline", GRAPHS)
            page.wait_for_selector("canvas[width]" if is_charted else "tbody tr")
            print(f"  {name} loads in {time.perf_counter() - start:.1f} s", flush=True)
    if against:
        earlier = publish_as_of(against, root, env)
        print(f"{against} takes {earlier:.0f} s, {earlier / seconds:.1f} times as long.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--against")
    parser.add_argument("commits", type=int, nargs="*", default=[3000])
    options = parser.parse_args()
    for commit_count in options.commits:
        with tempfile.TemporaryDirectory() as folder:
            publish_and_load(Path(folder), commit_count, options.against)
