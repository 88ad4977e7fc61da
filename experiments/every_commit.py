"""What it costs to count every commit, beside building each with pip.

.venv/bin/python -m experiments.every_commit [COMMITS [PIP_BUILDS]]

Each commit edits three modules, and tensordict's match moves as the days pass. The cache starts
empty, so the wheels' downloads are included.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.planted import RELEASE, ROOT, WORK, build, open_resolver
from torchrl_asv.build.builds import Build
from torchrl_asv.store.runs import Run, finite, result_files
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.origin import Origin

# From 17 October 2026, over ten nightlies of tensordict.
FIRST_DATE, SECONDS = 1_792_200_000, 9 * 86_400
_SETUP = """
from glob import glob
from setuptools import find_packages, setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

extension = CppExtension("torchrl._torchrl", glob("torchrl/csrc/*.cpp"), extra_compile_args=["-O3"])
setup(
    name="torchrl", version="0.15.0", packages=find_packages(include=["torchrl*"]),
    ext_modules=[extension], cmdclass={"build_ext": BuildExtension},
)
"""


def distinct_commits(path: Path, release: Build, commits: int) -> None:
    ignore = shutil.ignore_patterns("__pycache__", "_torchrl.*")
    shutil.copytree(release.path / "torchrl", path / "torchrl", ignore=ignore)
    (path / "version.txt").write_text(RELEASE)
    (path / "setup.py").write_text(_SETUP)
    modules, rng = sorted(path.glob("torchrl/**/*.py")), random.Random(0)
    git = ["git", "-C", str(path), "-c", "user.name=torchrl-asv", "-c", "user.email="]
    subprocess.run([*git, "init", "--quiet", "--initial-branch=main"], check=True)
    for number in range(commits):
        # By size, since large modules are edited more often and take longer to compile.
        for module in rng.choices(modules, [m.stat().st_size for m in modules], k=3):
            module.write_text(f"{module.read_text()}# {number}\n")
        env = os.environ | {
            "GIT_COMMITTER_DATE": f"@{FIRST_DATE + SECONDS * number // commits} +0000"
        }
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "-m", f"Change {number}"], env=env, check=True)


def count(history: Path, cache: Path) -> float:
    program = str(Path(sys.executable).with_name("torchrl-asv"))
    options = ("--one-of-each", "--counts-only", "--every-commit", "--jobs=2")
    env = os.environ | {"TORCHRL_SOURCE": str(history), "TORCHRL_ASV_CACHE": str(cache)}
    start = time.perf_counter()
    subprocess.run([program, "backfill", "main", *options], cwd=ROOT, env=env, check=True)
    return time.perf_counter() - start


def pip_build(python: Path, history: Path, commit: str, folder: Path) -> float:
    """Installs one commit as stock asv would, less its dependencies. Nothing is counted."""
    start = time.perf_counter()
    Repository(history).raw("worktree", "add", "--detach", folder / "tree", commit)
    options = ("--quiet", "--no-deps", "--no-build-isolation", f"--target={folder / 'target'}")
    env = os.environ | {"PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()])}
    subprocess.run([python, "-m", "pip", "install", *options, folder / "tree"], env=env, check=True)
    return time.perf_counter() - start


def main(commits: int = 200, pip_builds: int = 2) -> None:
    resolver = open_resolver("pypi")
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        history = Path(scratch, "rl")
        distinct_commits(history, build(resolver, RELEASE), commits)
        results = ROOT / "results" / Origin.parse(str(history), "").slug
        try:
            each = count(history, Path(scratch, "cache")) / commits
            runs = map(Run.read, result_files(results))
            values = [v for run in runs for name in run.names for v in run.row(name).result or ()]
        finally:
            shutil.rmtree(results, ignore_errors=True)
        numbers = sum(finite(value) is not None for value in values)
        print(f"{numbers} counts on {commits} commits, at {each:.2f} s a commit", flush=True)
        for number in range(pip_builds):
            folder = Path(scratch, str(number))
            seconds = pip_build(resolver.stack.python, history, f"main~{number}", folder)
            print(f"pip builds one in {seconds:.0f} s, {seconds / each:.0f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
