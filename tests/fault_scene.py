"""A folder in which a real command meets a seeded fault, and what must hold afterwards.

After each fault, finished results are whole, the last site is whole, no process is left, and the
same command succeeds or names the damaged file and the remedy.
"""

import json
import random
import re
import signal
from dataclasses import dataclass

import pytest
from helpers import ROOT, Workspace, snapshot, wait_until

from torchrl_asv.store.levels import Levels
from torchrl_asv.store.runs import Run, result_files

# Small, and with no C++ sources.
FINISHED, NEXT = "v0.4.0", "v0.3.1"
QUICK, UNWELL = "faults.Quick.time_nothing", "faults.Unwell.time_nothing"
SELECTION = ("-b", "Quick.time", "-b", "Unwell.time")
RUN = ("asv", "run", "--no-pull", f"{NEXT}^!", *SELECTION)
BACKFILL = ("torchrl-asv", "backfill", f"{NEXT}^!", *SELECTION)
PUBLISH = ("asv", "publish", "--no-pull")
SIGNALS = {"kill -9": signal.SIGKILL, "ctrl-c": signal.SIGINT, "kill": signal.SIGTERM}
slow = pytest.mark.slow


def only_quick(quick, *values):
    return [pytest.param(value, marks=[] if value in quick else slow) for value in values]


def _without_edition(paths):
    """The folder of a site's data is named for its contents."""
    return {re.sub("/data/[0-9a-f]{12}/", "/", str(path)) for path in paths}


@dataclass
class Scene:
    """A folder with one finished release and its site."""

    workspace: Workspace
    rng: random.Random

    def __post_init__(self):
        self.root = self.workspace.root
        self.results, self.site = self.root / "results/pypi", self.root / "html/pypi"
        (self.finished,) = result_files(self.results)
        self.numbers = Run.read(self.finished).row(QUICK).result
        self.levels = Levels(self.results).read()
        self.pages = set(snapshot(self.site))

    def sabotage(self, command, action, event, pattern, up_to=1):
        plan = {"action": action, "event": event, "pattern": pattern}
        plan["nth"] = self.rng.randint(1, up_to)
        hook = {"PYTHONPATH": str(ROOT / "tests" / "saboteur")}
        output = self.finish(self.workspace.start(*command, SABOTAGE=json.dumps(plan), **hook))
        assert (self.root / "struck").exists(), output
        assert action != "full disk" or "Check the free space" in output
        return output

    def finish(self, process):
        """Of a command that has been struck."""
        output = process.communicate(timeout=120)[0]
        assert process.returncode != 0, output
        assert "Traceback" not in output, output
        return " ".join(output.split())

    def truncate(self, path):
        whole = path.read_bytes()
        # Not written in place, since a build shares files with others.
        path.unlink()
        path.write_bytes(whole[: self.rng.randrange(1, len(whole) - 2)])
        return path.read_bytes()

    def assert_nothing_lost(self):
        wait_until(lambda: not self.workspace.processes(), seconds=20)
        for path in result_files(self.results):
            Run.read(path)
        assert Run.read(self.finished).row(QUICK).result == self.numbers
        assert Run.read(self.finished).readings(QUICK, "1")[()].reference
        assert Levels(self.results).read()[: len(self.levels)] == self.levels
        self.assert_site_is_whole()

    def assert_site_is_whole(self):
        files = snapshot(self.site)
        assert _without_edition(files) >= _without_edition(self.pages)
        assert all(json.loads(files[path]) is not None for path in files if path.suffix == ".json")

    def assert_recovers(self, command):
        self.assert_nothing_lost()
        self.workspace.run(*command)
        self.assert_nothing_lost()
        if command != PUBLISH:
            assert self.has_measured(QUICK)
            assert self.has_measured(UNWELL)

    def reading(self, name):
        (path,) = set(result_files(self.results)) - {self.finished}
        return Run.read(path).readings(name, "1")[()]

    def has_measured(self, name):
        return self.reading(name).value > 0
