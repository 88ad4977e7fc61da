"""A git history made from a published wheel, with changes of a known size."""

import os
import shutil
import subprocess
from pathlib import Path

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build.builds import Build
from torchrl_asv.resolve.names import find_source
from torchrl_asv.resolve.resolver import Resolver

ROOT = Path(__file__).parent.parent
WORK = ROOT / ".asv" / "experiments"
RELEASE = "0.15.0"
SINGLE_SLOWDOWN, PARALLEL_SLOWDOWN = 0.05, 0.15

# The wait is a share of the rollout's own time, so its size is the same on any machine.
_WAITING = """

def _rollout_then_wait(self, *args, _rollout=EnvBase.rollout, **kwargs):
    import time

    start = time.perf_counter()
    frames = _rollout(self, *args, **kwargs)
    share = {parallel} if type(self).__name__ == "ParallelEnv" else {single}
    time.sleep(share * (time.perf_counter() - start))
    return frames


EnvBase.rollout = _rollout_then_wait
"""


def open_resolver(source: str) -> Resolver:
    os.environ["TORCHRL_SOURCE"] = source
    conf = configuration.load_configuration(ROOT)
    configuration.adopt(conf, True, print, ROOT)
    return configuration.create_environment(conf).resolver


def build(resolver: Resolver, name: str) -> Build:
    return resolver.builds.make(resolver.resolve(find_source(name, resolver.history)))


def waiting(single: float, parallel: float) -> str:
    """Returns code that makes rollouts take longer by these shares, and adds no call with them."""
    return _WAITING.format(single=single, parallel=parallel)


def planted_history() -> Path:
    """Tags: `base`; `identical`, which adds a comment; `planted` and `doubled`, which only wait."""
    additions = {
        "base": "",
        "identical": "# No change.\n",
        "planted": waiting(SINGLE_SLOWDOWN, PARALLEL_SLOWDOWN),
        "doubled": waiting(1, 1),
    }
    return history_of("waiting", additions)


def history_of(name: str, additions: dict[str, str]) -> Path:
    """Returns a history with a commit for each tag, which is the release with that code added."""
    repository = WORK / name
    if repository.exists():
        return repository
    draft = repository.with_suffix(".partial")
    shutil.rmtree(draft, ignore_errors=True)
    release = build(open_resolver("pypi"), RELEASE)
    ignore = shutil.ignore_patterns("__pycache__", "_torchrl.*")
    shutil.copytree(release.path / "torchrl", draft / "torchrl", ignore=ignore)
    (draft / "version.txt").write_text(RELEASE)
    original = (module := draft / "torchrl/envs/common.py").read_text()

    def git(*args: str) -> None:
        who = ["-c", "user.name=torchrl-asv", "-c", "user.email="]
        date = {"GIT_COMMITTER_DATE": f"@{release.spec.torchrl.date} +0000"}
        subprocess.run(["git", *who, *args], cwd=draft, env={**os.environ, **date}, check=True)

    git("init", "--quiet", "--initial-branch=main")
    for tag, addition in additions.items():
        module.write_text(original + addition)
        git("add", "--all")
        git("commit", "--quiet", "--message", tag)
        git("tag", tag)
    return draft.rename(repository)
