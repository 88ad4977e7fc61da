"""Seeded faults in the real commands. `scripts/test tests/real/test_faults.py --slow` runs all.

After each, finished results are whole, the last site is whole, no process is left, and the same
command succeeds or names the damaged file and the remedy.
"""

import json
import os
import random
import shutil
import signal
import uuid
from dataclasses import dataclass

import pytest
from flaky_index import FlakyIndex
from helpers import PAIRED, ROOT, Workspace, snapshot, wait_until

from experiments.browser import serve
from torchrl_asv.store.runs import Run, result_files

# Small, and with no C++ sources.
FINISHED, NEXT = "v0.4.0", "v0.3.1"
QUICK, UNWELL = "faults.Quick.time_nothing", "faults.Unwell.time_nothing"
SELECTION = ("-b", "Quick.time", "-b", "Unwell.time")
RUN = ("asv", "run", "--no-pull", f"{NEXT}^!", *SELECTION)
BACKFILL = ("torchrl-asv", "backfill", f"{NEXT}^!", *SELECTION)
PUBLISH = ("asv", "publish", "--no-pull")
SIGNALS = {"kill -9": signal.SIGKILL, "ctrl-c": signal.SIGINT}
slow = pytest.mark.slow


def only_quick(quick, *values):
    return [pytest.param(value, marks=[] if value in quick else slow) for value in values]


@dataclass
class Scene:
    """A folder with one finished release and its site."""

    workspace: Workspace
    rng: random.Random

    def __post_init__(self):
        self.root = self.workspace.root
        self.results, self.site = self.root / "results/pypi", self.root / "html/pypi"
        (self.finished,) = result_files(self.results)
        self.numbers = Run.read(self.finished).row(QUICK)["result"]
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
        assert Run.read(self.finished).row(QUICK)["result"] == self.numbers
        self.assert_site_is_whole()

    def assert_site_is_whole(self):
        files = snapshot(self.site)
        assert files.keys() >= self.pages
        assert all(json.loads(files[path]) is not None for path in files if path.suffix == ".json")

    def assert_recovers(self, command):
        self.assert_nothing_lost()
        self.workspace.run(*command)
        self.assert_nothing_lost()
        if command != PUBLISH:
            assert self.has_measured(QUICK)
            assert self.has_measured(UNWELL)

    def has_measured(self, name):
        (path,) = set(result_files(self.results)) - {self.finished}
        return Run.read(path).row(name)["result"][0] > 0


@pytest.fixture(scope="module")
def finished(tmp_path_factory, release):
    release(NEXT)
    workspace = Workspace(tmp_path_factory.mktemp("finished"), "pypi", extra_benchmarks=True)
    workspace.asv("run", f"{FINISHED}^!", "-b", "Quick.time")
    workspace.run(*PUBLISH)
    return workspace.root


@pytest.fixture
def scene(request, on_pypi, finished):
    for name in ("results", "html"):
        shutil.copytree(finished / name, on_pypi.root / name)
    seed = request.config.getoption("--fault-seed")
    return Scene(on_pypi, random.Random(f"{seed} {request.node.name}"))


@pytest.fixture
def index(scene, release):
    """The scene gets an empty cache, and an index of its own."""
    build = release(NEXT)
    index = FlakyIndex([build.spec.torchrl.wheel, build.spec.tensordict.wheel])
    with serve(index.handler) as address:
        cache = str(scene.root / "cache")
        scene.workspace.env |= {"PIP_INDEX_URL": address, "TORCHRL_ASV_CACHE": cache}
        yield index
        index.released.set()


@pytest.mark.parametrize("action", only_quick(["kill -9"], *SIGNALS))
def test_a_signal_during_a_download(scene, index, action):
    index.fault = "files stall"
    process = scene.workspace.start(*RUN)
    assert index.has_stalled.wait(60)
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    index.fault = ""
    scene.assert_recovers(RUN)


@slow
@pytest.mark.parametrize("fault", ["pages hang", "pages 503", "files 500", "files are cut off"])
def test_an_index_that_fails(scene, index, fault):
    index.fault = fault
    assert "no usable answer" in scene.finish(scene.workspace.start(*RUN, PIP_TIMEOUT="1"))
    index.fault = ""
    scene.assert_recovers(RUN)


@slow
@pytest.mark.parametrize("action", [*SIGNALS, "full disk"])
def test_a_fault_while_a_build_is_unpacked(scene, index, action):
    scene.sabotage(RUN, action, "open", r"build-\w+\.partial/.*\.py w", up_to=100)
    scene.assert_recovers(RUN)


@slow
def test_a_full_disk_during_a_download(scene, index):
    scene.sabotage(RUN, "full disk", "open", r"partial/.*\.whl w", up_to=2)
    scene.assert_recovers(RUN)


@slow
@pytest.mark.parametrize("entry", ["wheel-*/*.whl", "build-*/torchrl/envs/__pycache__/common*"])
def test_a_truncated_cache_entry(scene, index, entry):
    scene.workspace.run(*RUN)
    damaged = scene.rng.choice(sorted(scene.root.glob(f"cache/entries/{entry}")))
    size = damaged.stat().st_size
    scene.truncate(damaged)
    if damaged.suffix == ".whl":
        shutil.rmtree(*scene.root.glob("cache/entries/build-*"))
    scene.assert_recovers(RUN)
    assert damaged.stat().st_size == size


@slow
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_during_a_compile(scene, repo, action):
    # A compiler of a new version, so that nothing that it has made is in the cache.
    compiler, pause = scene.root.parent / "compiler", scene.root.parent / "pause"
    compiler.write_text(
        f'#!/bin/sh\nif [ "$1" = --version ]; then c++ --version; echo {uuid.uuid4()}; exit; fi\n'
        f'case "$*" in *pybind.cpp*) rm {pause} && sleep 600;; esac\nexec c++ "$@"\n'
    )
    compiler.chmod(0o755)
    pause.touch()
    scene.workspace.env |= {"CXX": str(compiler), "TORCHRL_SOURCE": str(repo.path)}
    command = ("asv", "run", f"{repo.new_extension}^!", "-b", "Quick.time")
    process = scene.workspace.start(*command)
    wait_until(lambda: not pause.exists())
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    scene.assert_nothing_lost()
    screen = scene.workspace.run(*command)
    assert "Compiling" in screen
    assert "does not compile" not in screen
    assert scene.workspace.row(repo.new_extension, QUICK)["result"][0] > 0


@slow
@pytest.mark.parametrize("command", [RUN, BACKFILL], ids=["run", "backfill"])
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_during_a_benchmark(scene, command, action):
    scene.workspace.env |= PAIRED
    (scene.root / "ailment").write_text("hangs")
    process = scene.workspace.start(*command)
    wait_until((scene.root / "started").exists)
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    assert scene.has_measured(QUICK)
    (scene.root / "ailment").unlink()
    scene.assert_recovers(command)


@pytest.mark.parametrize("action", only_quick(["kill -9"], *SIGNALS, "full disk"))
def test_a_fault_while_a_result_is_written(scene, action):
    scene.workspace.env |= PAIRED
    if action == "full disk":
        scene.sabotage(RUN, action, "open", r"results/pypi/[^/]+/\.\w+\.draft w", up_to=5)
    else:
        scene.sabotage(RUN, action, "os.rename", r"-stack-\w+\.(json|notes)", up_to=4)
    scene.assert_recovers(RUN)


@pytest.mark.parametrize("action", [*SIGNALS, "full disk"])
def test_a_fault_while_the_site_is_written(scene, action):
    scene.sabotage(PUBLISH, action, "open", r"\.pypi\.draft/\S+ w", up_to=30)
    scene.assert_recovers(PUBLISH)


@slow
@pytest.mark.parametrize("action", SIGNALS)
@pytest.mark.parametrize(
    "moment",
    [("ctypes.dlsym", "renameat2", 1), ("os.fork", "", min(2, os.cpu_count()))],
    ids=["at the swap", "as its workers start"],
)
def test_a_signal_during_a_publish(scene, action, moment):
    scene.sabotage(PUBLISH, action, *moment)
    scene.assert_recovers(PUBLISH)


@slow
@pytest.mark.parametrize(
    "ailment",
    ["hangs", "crashes", "allocates too much", "is killed for memory"],
)
def test_a_benchmark_that_goes_wrong(scene, ailment):
    scene.workspace.env |= PAIRED
    (scene.root / "ailment").write_text(ailment)
    reason = {"h": "timed out", "c": "Segmentation", "a": "MemoryError", "i": "lack of memory"}
    screen = scene.workspace.run(*RUN, "-a", "timeout=10", status=2)
    assert reason[ailment[0]] in screen.partition("1 failed:")[2]
    assert scene.has_measured(QUICK)
    (scene.root / "ailment").unlink()
    scene.assert_recovers(RUN)


@pytest.mark.parametrize("suffix", [".json", ".notes.jsonl"])
@pytest.mark.parametrize("command", only_quick(["publish"], "publish", "run", "compare"))
def test_a_truncated_result_is_set_aside(scene, command, suffix):
    other = scene.finished.with_name(f"0123abcd{scene.finished.stem[8:]}.json")
    if command == "run":
        scene.workspace.run(*RUN)
        (other,) = set(result_files(scene.results)) - {scene.finished}
    else:
        other.write_text(scene.finished.read_text().replace(scene.finished.name[:8], "0123abcd"))
        shutil.copy(scene.finished.with_suffix(".notes.jsonl"), other.with_suffix(".notes.jsonl"))
    remains = scene.truncate(damaged := other.with_suffix(suffix))
    argv = {"publish": PUBLISH, "run": RUN, "compare": ("asv", "compare", FINISHED, FINISHED)}
    screen = scene.workspace.run(*argv[command])
    assert f"set aside as {damaged.name}.damaged" in screen
    assert f"asv run {other.name[:8]}^!" in screen
    assert damaged.with_name(f"{damaged.name}.damaged").read_bytes() == remains
    scene.assert_nothing_lost()


@pytest.mark.parametrize(
    "name", only_quick(["benchmarks.json"], "benchmarks.json", "*/machine.json")
)
def test_a_truncated_list_is_written_anew(scene, name):
    remains = scene.truncate(damaged := next(scene.results.glob(name)))
    screen = scene.finish(scene.workspace.start(*PUBLISH))
    assert f"{damaged.name}.damaged" in screen
    assert damaged.with_name(f"{damaged.name}.damaged").read_bytes() == remains
    scene.assert_nothing_lost()
    assert "asv run --bench just-discover" in screen
    scene.workspace.asv("run", "--bench", "just-discover")
    scene.assert_recovers(PUBLISH)


@slow
def test_truncated_matchs_are_named_with_the_remedy(scene):
    scene.truncate(damaged := scene.results / "pairings.jsonl")
    screen = scene.finish(scene.workspace.start(*RUN))
    assert "pairings.jsonl is damaged. Restore the file, or delete that line." in screen
    damaged.write_text("")
    scene.assert_recovers(RUN)


@pytest.mark.parametrize("pair", only_quick(["runs"], "runs", "publishes", "one of each"))
def test_two_commands_in_one_folder(scene, pair):
    commands = {
        "runs": (RUN[:-2], (*RUN[:-4], *RUN[-2:])),
        "publishes": (PUBLISH, PUBLISH),
        "one of each": (RUN, PUBLISH),
    }[pair]
    for process in [scene.workspace.start(*command) for command in commands]:
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
    scene.assert_nothing_lost()
    assert pair == "publishes" or (scene.has_measured(QUICK) and scene.has_measured(UNWELL))


@slow
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_while_a_level_is_stored(scene, action):
    scene.workspace.env |= PAIRED
    scene.sabotage(RUN, action, "os.rename", r"levels\.jsonl")
    scene.assert_recovers(RUN)
