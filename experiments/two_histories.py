"""Blame on two git histories, made from wheels, with a slowdown planted in tensordict's.

.venv/bin/python -m experiments.two_histories
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.planted import RELEASE, ROOT, WORK, build, open_resolver
from torchrl_asv.build.builds import Build
from torchrl_asv.store.identity import FROM_GIT
from torchrl_asv.versions.git import Repository
from torchrl_asv.versions.origin import Origin
from torchrl_asv.versions.ownership import folder_name

TIMING = r"envs.Single.time_rollout\(.CartPole-v1., .cpu."
SLOWER_SET = """

def _planted_work():
    return sum(range(200))


def _planted_set(self, *args, _set=TensorDict.set, **kwargs):
    for _ in range(50):
        _planted_work()
    return _set(self, *args, **kwargs)


TensorDict.set = _planted_set
"""
PLANTED_AT, HOUR = 0.62, 3600


def two_histories(folder: Path, release: Build, commits: int, torchrls: int) -> tuple[Path, Path]:
    """Returns torchrl's and tensordict's repositories. `commits` is the number of tensordict's.

    Both have the tags `first` and `last`, and tensordict's has `planted`.
    """
    for source, count in zip(release.spec.sources, (torchrls, commits), strict=True):
        path, ignore = folder / source.package, shutil.ignore_patterns("__pycache__", "_torchrl.*")
        shutil.copytree(release.path / source.package, path / source.package, ignore=ignore)
        (path / "version.txt").write_text(source.version)
        tags = {0: "first", count - 1: "last"}
        if source.package == "tensordict":
            tags[round(PLANTED_AT * count)] = "planted"
        git = ["git", "-C", str(path), "-c", "user.name=torchrl-asv", "-c", "user.email="]
        subprocess.run([*git, "init", "--quiet", "--initial-branch=main"], check=True)
        for number in range(count):
            with (path / source.package / "__init__.py").open("a") as module:
                module.write(SLOWER_SET if tags.get(number) == "planted" else f"# {number}\n")
            date = release.spec.torchrl.date + HOUR * (commits - 1) * number // (count - 1)
            trailer = f"Pull-Request: https://github.com/pytorch/{source.package}/pull/{number}"
            env = os.environ | {"GIT_COMMITTER_DATE": f"@{date} +0000"}
            subprocess.run([*git, "add", "--all"], check=True)
            message = f"Edit {source.package} {number}\n\n{trailer}"
            subprocess.run([*git, "commit", "--quiet", "-m", message], env=env, check=True)
            if number in tags:
                subprocess.run([*git, "tag", tags[number]], check=True)
    return folder / "torchrl", folder / "tensordict"


def main() -> None:
    program = str(Path(sys.executable).with_name("torchrl-asv"))
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        release, report = build(open_resolver("pypi"), RELEASE), Path(scratch, "report.json")
        torchrl, tensordict = two_histories(Path(scratch), release, 200, 20)
        env = os.environ | {"TORCHRL_SOURCE": str(torchrl), "TENSORDICT_SOURCE": str(tensordict)}
        blame = [program, "blame", "first", "last", "-b", TIMING, f"--json={report}"]
        subprocess.run(blame, cwd=ROOT, env=env, check=True)
        steps = json.loads(report.read_text())["steps"]
        named = [(step["project"], (step["tensordict_step"] or {}).get("commit")) for step in steps]
        planted = Repository(tensordict).resolve("planted")
        print(f"Exactly the planted commit: {named == [('tensordict', planted)]}", flush=True)

        with (tensordict / "tensordict" / "__init__.py").open("a") as module:
            module.write(SLOWER_SET)
        sides = ("last", "last", "--base-tensordict=main", f"--head-tensordict={tensordict}")
        subprocess.run([program, "compare", *sides, "-b", TIMING], cwd=ROOT, env=env)
        shutil.rmtree(ROOT / "results" / folder_name(Origin.parse(str(torchrl), "").slug, FROM_GIT))


if __name__ == "__main__":
    main()
