"""Reviews edits of functions that no case reaches, in a repository with tests that do."""

import shutil
from collections import Counter
from pathlib import Path

from experiments.common import commit_all, git, kept, report, start_history
from experiments.reviews import insert
from torchrl_asv.build.builds import Build

TESTS = Path(__file__).with_name("upstream_tests.txt")
FUNCTIONS = (
    "envs/transforms/_reward.py:BinarizeReward._apply_transform",
    "envs/transforms/_reward.py:LineariseRewards._apply_transform",
    "envs/transforms/_reward.py:Reward2GoTransform._inv_call",
    "envs/transforms/_misc.py:RandomCropTensorDict.forward",
    "envs/utils.py:check_env_specs",
    "envs/utils.py:make_composite_from_td",
    "data/postprocs/postprocs.py:DensifyReward.forward",
    "data/map/hash.py:BinaryToDecimal.forward",
    "modules/distributions/discrete.py:OneHotCategorical.entropy",
    "objectives/value/utils.py:roll_by_gather",
)
# Each takes about 0.3 ms, which the slowest function gets twenty times.
SLOWDOWNS = (
    "sorted(range(4000), key=float)",
    "__import__('torch').linspace(0, 9, 200_000).sin_()",
    "__import__('time').sleep(0.0003)",
)
HARMLESS = ("_unused = None", "assert True", "isinstance(__name__, str)")


def _history(path: Path, release: Build) -> None:
    start_history(path, release)
    (path / "test").mkdir()
    shutil.copy(TESTS, path / "test" / "test_small.py")
    commit_all(path, "Start", date := release.spec.torchrl.date)
    for branch, statements in (("slower", SLOWDOWNS), ("harmless", HARMLESS)):
        git(path, "switch", "--quiet", "--create", branch, "main")
        for number, place in enumerate(FUNCTIONS):
            times = 20 if "check_env" in place and branch == "slower" else 1
            file, _, function = place.partition(":")
            insert(path, f"torchrl/{file}", function, [statements[number % 3]] * times)
        commit_all(path, branch, date)


def unreached() -> None:
    for branch in ("slower", "harmless"):
        found = report(kept("unreached", _history), "compare", branch)
        for function in found["functions"]:
            print(" ", *(function[key] for key in ("function", "measured_by", "verdict", "reason")))
        tally = Counter((f["measured_by"], f["verdict"]) for f in found["functions"])
        print(f"{branch}: {dict(tally)}, regression: {found['regression']}", flush=True)
