"""Faults while results or the site are written, and stored files that are damaged."""

import os
import shutil

import pytest
from fault_scene import FINISHED, PUBLISH, QUICK, RUN, SIGNALS, UNWELL, only_quick, slow
from helpers import Workspace, snapshot

from torchrl_asv.store.runs import Run, result_files


@pytest.mark.parametrize("action", only_quick(["kill -9"], *SIGNALS, "full disk"))
def test_a_fault_while_a_result_is_written(scene, action):
    if action == "full disk":
        scene.sabotage(RUN, action, "open", r"results/pypi/[^/]+/\.\w+\.draft w", up_to=5)
    else:
        scene.sabotage(RUN, action, "os.rename", r"-stack-\w+\.(json|notes)", up_to=4)
    scene.assert_recovers(RUN)


@pytest.mark.parametrize("action", only_quick(["kill -9"], *SIGNALS, "full disk"))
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
    argv = {"publish": PUBLISH, "run": RUN, "compare": ("asv", "compare", FINISHED, "0123abcd")}
    # Without its result file, that commit has nothing to compare.
    status = int((command, suffix) == ("compare", ".json"))
    screen = scene.workspace.run(*argv[command], status=status)
    assert f"set aside as {damaged.name}.damaged" in screen
    assert f"asv run {other.name[:8]}^!" in screen
    assert damaged.with_name(f"{damaged.name}.damaged").read_bytes() == remains
    scene.assert_nothing_lost()


@pytest.mark.parametrize(
    "name", only_quick(["benchmarks.json"], "benchmarks.json", "*/machine.json")
)
def test_a_truncated_list_is_written_anew(scene, name):
    remains = scene.truncate(damaged := next(scene.results.glob(name)))
    site = snapshot(scene.site)
    screen = scene.finish(scene.workspace.start(*PUBLISH))
    assert f"{damaged.name}.damaged" in screen
    assert damaged.with_name(f"{damaged.name}.damaged").read_bytes() == remains
    scene.assert_nothing_lost()
    assert snapshot(scene.site) == site
    assert "asv run --bench just-discover" in screen
    scene.workspace.asv("run", "--bench", "just-discover")
    scene.assert_recovers(PUBLISH)


@slow
@pytest.mark.parametrize("name", ["pairings.jsonl", "levels.jsonl", "source.jsonl"])
def test_a_truncated_record_is_named_with_the_remedy(scene, name):
    whole = (scene.results / name).read_bytes()
    remains = scene.truncate(damaged := scene.results / name)
    screen = scene.finish(scene.workspace.start(*RUN))
    assert f"{name} is damaged. Restore the file, or delete that line." in screen
    assert damaged.read_bytes() == remains
    damaged.write_bytes(whole if name == "levels.jsonl" else b"")
    scene.assert_recovers(RUN)


@pytest.mark.parametrize("pair", only_quick(["runs"], "runs", "publishes", "one of each"))
def test_two_commands_in_one_folder(scene, pair):
    commands = {
        # Each has a benchmark of its own, and one case of a third.
        "runs": ((*RUN[:-2], "-b", r"Tracked.*\(0"), (*RUN[:-4], *RUN[-2:], "-b", "Tracked.*1000")),
        "publishes": (PUBLISH, PUBLISH),
        "one of each": (RUN, PUBLISH),
    }[pair]
    for process in [scene.workspace.start(*command) for command in commands]:
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
    scene.assert_nothing_lost()
    assert pair == "publishes" or (scene.has_measured(QUICK) and scene.has_measured(UNWELL))
    if pair == "runs":
        (path,) = set(result_files(scene.results)) - {scene.finished}
        assert Run.read(path).row("faults.Tracked.track_size").result == [0, 1000]


@slow
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_while_a_level_is_stored(scene, action):
    scene.sabotage(RUN, action, "os.rename", r"levels\.jsonl")
    scene.assert_recovers(RUN)
    assert scene.reading(UNWELL).reference == "0.15.0"


@pytest.fixture(scope="module")
def worker(tmp_path_factory, finished):
    """Has the next release, paired, on levels of its own."""
    workspace = Workspace(tmp_path_factory.mktemp("worker"), "pypi", extra_benchmarks=True)
    workspace.run(*RUN)
    return workspace.root


@slow
@pytest.mark.parametrize("action", [*SIGNALS, "full disk"])
@pytest.mark.parametrize("file", [r"levels\.jsonl", r"-stack-\w+\.json"], ids=["level", "result"])
def test_a_fault_during_a_merge(scene, worker, action, file):
    command = ("torchrl-asv", "merge", worker)
    if action == "full disk":
        folder = "pypi" if "levels" in file else "pypi/[^/]+"
        scene.sabotage(command, action, "open", rf"results/{folder}/\.\w+\.draft w", up_to=2)
    else:
        scene.sabotage(command, action, "os.rename", file)
    scene.assert_recovers(command)
    assert {scene.reading(name).reference for name in (QUICK, UNWELL)} == {"0.15.0"}
