"""The env and collector suite on one release, here and as plain `time_` classes under stock asv.

.venv/bin/python -m experiments.suite_speed [FACTOR]

The baseline is stopped once it has taken FACTOR times as long. Without one it runs to its end.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.planted import RELEASE, ROOT, build, open_resolver
from torchrl_asv.build.builds import Build
from torchrl_asv.processes.host import Host, JobTimeoutError
from torchrl_asv.resolve.resolver import Resolver

ASV = [sys.executable, "-m", "asv"]
TIMINGS = r"^(envs|collectors)\.\w+\.time_"


def ours() -> float:
    start = time.perf_counter()
    command = [*ASV, "run", "--no-pull", f"v{RELEASE}^!", "--bench", TIMINGS, "--durations=10"]
    subprocess.run(command, cwd=ROOT, check=True)
    return time.perf_counter() - start


def baseline(resolver: Resolver, release: Build, folder: Path, limit: float) -> str:
    """In the same stack and on the same build, so that nothing is installed for it."""
    shutil.copytree(ROOT / "experiments" / "plain_suite", folder / "plain_suite")
    conf = {"version": 1, "repo": str(resolver.history.repository.path), "dvcs": "git"}
    conf |= {"branches": ["main"], "benchmark_dir": "plain_suite", "environment_type": "existing"}
    (folder / "asv.conf.json").write_text(json.dumps(conf))
    # asv keeps its description of the machine in the home folder.
    env = {"HOME": str(folder), "ASV_PYTHONPATH": f"{release.path}{os.pathsep}{ROOT}"}
    stock = [*ASV, "--config", str(folder / "asv.conf.json")]
    with Host(env=os.environ | env | {"PYTHONUNBUFFERED": "1"}) as host:
        host.execute([*stock, "machine", "--yes"], 60)
        start = time.perf_counter()
        try:
            print(host.execute([*stock, "run", f"-Eexisting:{resolver.stack.python}", "-e"], limit))
        except JobTimeoutError as error:
            print(error.output)
            progress = re.findall(r"\[ *([\d.]+%)\]", error.output)[-1]
            return f"was stopped after {limit:.0f} s, with asv's progress at {progress}"
        return f"took {time.perf_counter() - start:.0f} s"


def main(factor: str = "1000") -> None:
    resolver = open_resolver("pypi")
    release = build(resolver, RELEASE)
    seconds = ours()
    with tempfile.TemporaryDirectory() as folder:
        outcome = baseline(resolver, release, Path(folder), float(factor) * seconds)
    print(f"The suite took {seconds:.0f} s. The baseline {outcome}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
