"""What it costs to build a commit, to count every commit, and to publish a long history."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from experiments.browser import visit
from experiments.common import (
    ROOT,
    build,
    commit_all,
    open_resolver,
    results_of,
    run,
    scratch,
    start_history,
)
from experiments.planted import planted_history
from experiments.simulated_results import simulate_history, simulate_results
from torchrl_asv.build.builds import Build
from torchrl_asv.commands.common import list_suite
from torchrl_asv.report.site.pages import GRAPHS, NAVIGATION
from torchrl_asv.resolve.names import find_source
from torchrl_asv.store.runs import Run, finite, result_files
from torchrl_asv.suite import all_cases
from torchrl_asv.versions.git import Repository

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


def build_speed() -> None:
    repository = planted_history()
    with scratch() as cache:
        os.environ["TORCHRL_ASV_CACHE"] = str(cache)
        timings = []
        for tag in ("base", "identical"):
            # A resolver each, so that the second gains nothing but what is on disk.
            resolver = open_resolver(repository)
            source = find_source(tag, resolver.history)
            start = time.perf_counter()
            resolver.builds.make(resolver.likeliest(source))
            prepared = time.perf_counter()
            resolver.resolve(source)
            timings.append((prepared - start, time.perf_counter() - start))
    for name, cold, warm in zip(("build", "build and first import"), *timings, strict=True):
        print(
            f"{name}: {cold:.1f} s compiling, {warm:.1f} s cached, {cold / warm:.0f} times faster"
        )


def _distinct_commits(path: Path, release: Build, commits: int) -> None:
    """Each commit edits three modules, and tensordict's match moves as the days pass."""
    start_history(path, release)
    (path / "setup.py").write_text(_SETUP)
    modules, rng = sorted(path.glob("torchrl/**/*.py")), random.Random(0)
    for number in range(commits):
        # By size, since large modules are edited more often and take longer to compile.
        for module in rng.choices(modules, [m.stat().st_size for m in modules], k=3):
            module.write_text(f"{module.read_text()}# {number}\n")
        commit_all(path, f"Change {number}", FIRST_DATE + SECONDS * number // commits)


def _pip_build(python: Path, history: Path, commit: str, folder: Path) -> float:
    """Installs one commit as stock asv would, less its dependencies. Nothing is counted."""
    start = time.perf_counter()
    Repository(history).raw("worktree", "add", "--detach", folder / "tree", commit)
    options = ("--quiet", "--no-deps", "--no-build-isolation", f"--target={folder / 'target'}")
    env = os.environ | {"PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()])}
    subprocess.run([python, "-m", "pip", "install", *options, folder / "tree"], env=env, check=True)
    return time.perf_counter() - start


def every_commit(commits: int = 200, pip_builds: int = 2) -> None:
    resolver = open_resolver()
    options = ("--one-of-each", "--counts-only", "--every-commit", "--jobs=2")
    with scratch() as folder:
        _distinct_commits(history := folder / "rl", build(resolver), commits)
        # It starts empty, so the wheels' downloads are included.
        cache, results, start = str(folder / "cache"), results_of(history), time.perf_counter()
        try:
            run(history, "torchrl-asv", "backfill", "main", *options, TORCHRL_ASV_CACHE=cache)
            each = (time.perf_counter() - start) / commits
            runs = map(Run.read, result_files(results))
            values = [v for own in runs for name in own.names for v in own.row(name).result or ()]
        finally:
            shutil.rmtree(results, ignore_errors=True)
        numbers = sum(finite(value) is not None for value in values)
        print(f"{numbers} counts on {commits} commits, at {each:.2f} s a commit", flush=True)
        for number in range(pip_builds):
            python, commit = resolver.stack.python, f"main~{number}"
            seconds = _pip_build(python, history, commit, folder / str(number))
            print(f"pip builds one in {seconds:.0f} s, {seconds / each:.0f} times as long")


def site(commits: int = 3000) -> None:
    with scratch() as root:
        benchmarks, history = list_suite(ROOT / "benchmarks"), root / "history"
        hashes = simulate_history(history, [f"Change {number}" for number in range(commits)])
        html = root / "html" / simulate_results(root, history, hashes, benchmarks).name
        shutil.copy(ROOT / "asv.conf.json", root)
        start = time.perf_counter()
        run(history, "asv", "publish", cwd=root, TORCHRL_ASV_CACHE=str(ROOT / ".asv" / "cache"))
        seconds, cases = time.perf_counter() - start, len(all_cases(benchmarks))
        size = sum(path.stat().st_size for path in html.rglob("*") if path.is_file())
        print(f"{commits} commits of {cases} cases: {seconds:.0f} s, {size / 1e6:.1f} MB")
        with visit(html) as (page, address):
            for name in NAVIGATION:
                start = time.perf_counter()
                page.goto(f"{address}{name}.html")
                is_charted = name in ("index", "timeline", GRAPHS)
                page.wait_for_selector("canvas[width]" if is_charted else "tbody tr", timeout=0)
                print(f"  {name} loads in {time.perf_counter() - start:.1f} s", flush=True)
