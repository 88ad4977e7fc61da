"""What the parts share: builds, the commands, scratch git histories and load."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build.builds import Build
from torchrl_asv.processes.host import Host
from torchrl_asv.resolve.names import find_source
from torchrl_asv.resolve.resolver import Resolver
from torchrl_asv.store.records import Record
from torchrl_asv.versions.origin import Origin

ROOT = Path(__file__).parent.parent
WORK = ROOT / ".asv" / "experiments"
RELEASE = "0.15.0"
SINGLE = r"envs.Single.time_rollout\(.CartPole-v1., .cpu."


def open_resolver(source: str | Path = "pypi") -> Resolver:
    os.environ["TORCHRL_SOURCE"] = str(source)
    conf = configuration.load_configuration(ROOT)
    configuration.adopt(conf, True, print, ROOT)
    return configuration.create_environment(conf).resolver


def build(resolver: Resolver, name: str = RELEASE) -> Build:
    return resolver.builds.make(resolver.resolve(find_source(name, resolver.history)))


def results_of(source: str | Path) -> Path:
    return ROOT / "results" / Origin.parse(str(source), "").slug


def run(source: str | Path, program: str, *args: str | Path, cwd: Path = ROOT, **env: str) -> str:
    """Runs `asv` or `torchrl-asv` on a history, and returns its output. A regression may pass."""
    argv = [Path(sys.executable).with_name(program), *args]
    env = os.environ | {"TORCHRL_SOURCE": str(source)} | env
    done = subprocess.run(argv, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True)
    has_verdicts = args[0] in ("compare", "continuous")
    is_all_skipped = has_verdicts and "Nothing could be measured" in done.stdout
    if done.returncode not in ((0, 1, 3) if has_verdicts else (0,)) and not is_all_skipped:
        sys.exit(f"{done.stdout}{program} {args[0]} ended with status {done.returncode}.")
    return done.stdout


def report(source: str | Path, *args: str, **env: str) -> Record:
    """Returns what a command of `torchrl-asv` writes with --json."""
    with scratch() as folder:
        run(source, "torchrl-asv", *args, f"--json={folder / 'report.json'}", cwd=ROOT, **env)
        return dict(json.loads((folder / "report.json").read_text()))


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


def kept(name: str, make: Callable[[Path, Build], object]) -> Path:
    """Returns a history that is made from the release once, and whole or not at all."""
    if not (path := WORK / name).exists():
        shutil.rmtree(draft := path.with_suffix(".partial"), ignore_errors=True)
        make(draft, build(open_resolver()))
        draft.rename(path)
    return path


def git(path: Path, *args: str, date: int | None = None) -> None:
    who = ["-c", "user.name=torchrl-asv", "-c", "user.email="]
    env = os.environ | ({"GIT_COMMITTER_DATE": f"@{date} +0000"} if date else {})
    subprocess.run(["git", *who, *args], cwd=path, env=env, check=True)


def start_history(path: Path, release: Build, package: str = "torchrl") -> None:
    """Makes a repository with no commit yet, which holds one package of a build."""
    ignore = shutil.ignore_patterns("__pycache__", "_torchrl.*")
    shutil.copytree(release.path / package, path / package, ignore=ignore)
    version = next(source.version for source in release.spec.sources if source.package == package)
    (path / "version.txt").write_text(version)
    git(path, "init", "--quiet", "--initial-branch=main")


def commit_all(path: Path, message: str, date: int, tag: str | None = None) -> None:
    git(path, "add", "--all")
    git(path, "commit", "--quiet", "--message", message, date=date)
    if tag:
        git(path, "tag", tag)


@contextlib.contextmanager
def load() -> Iterator[None]:
    """Keeps two processes busy for each core, as if one shell had started them."""
    with Host(env={**os.environ, "PYTHONPATH": str(ROOT)}) as host, contextlib.ExitStack() as jobs:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            jobs.enter_context(host.start(f"{__name__}:keep_busy"))
        yield


def keep_busy(channel: int) -> None:
    """A job for a Host, which ends it."""
    while True:
        pass
