"""Faults while a version is downloaded, unpacked or compiled."""

import os
import shutil
import uuid

import pytest
from fault_scene import QUICK, RUN, SIGNALS, only_quick, slow
from helpers import RAW, wait_until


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
    scene.sabotage(RUN, action, "open", r"build-\w+\.draft/.*\.py w", up_to=100)
    scene.assert_recovers(RUN)


@slow
def test_a_full_disk_during_a_download(scene, index):
    scene.sabotage(RUN, "full disk", "open", r"draft/.*\.whl w", up_to=2)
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


def compile_once_with(scene, repo, fault):
    """Returns a command whose compiler, the first time, runs `fault` and removes `pause`."""
    # A compiler of a new version, so that nothing that it has made is in the cache.
    compiler, pause = scene.root.parent / "compiler", scene.root.parent / "pause"
    compiler.write_text(
        f'#!/bin/sh\nif [ "$1" = --version ]; then c++ --version; echo {uuid.uuid4()}; exit; fi\n'
        f'case "$*" in *pybind.cpp*) rm {pause} && {fault};; esac\nexec c++ "$@"\n'
    )
    compiler.chmod(0o755)
    pause.touch()
    # With no reference, which the new compiler would have to build too.
    scene.workspace.env |= RAW | {"CXX": str(compiler), "TORCHRL_SOURCE": str(repo.path)}
    return "asv", "run", f"{repo.new_extension}^!", "-b", "Quick.time"


def assert_compiles(scene, repo, command):
    scene.assert_nothing_lost()
    screen = scene.workspace.run(*command)
    assert "Compiling" in screen
    assert "does not compile" not in screen
    assert scene.workspace.row(repo.new_extension, QUICK)["result"][0] > 0


@slow
@pytest.mark.parametrize("action", SIGNALS)
def test_a_signal_during_a_compile(scene, repo, action):
    command = compile_once_with(scene, repo, "sleep 600")
    process = scene.workspace.start(*command)
    wait_until(lambda: not (scene.root.parent / "pause").exists())
    os.killpg(process.pid, SIGNALS[action])
    scene.finish(process)
    assert_compiles(scene, repo, command)


@slow
@pytest.mark.parametrize("ending", ["Killed", "Terminated"])
def test_a_compiler_that_is_ended_is_not_held_against_the_sources(scene, repo, ending):
    words = f"c++: fatal error: {ending} signal terminated program cc1plus"
    command = compile_once_with(scene, repo, f"echo '{words}' && exit 1")
    assert "try again" in scene.finish(scene.workspace.start(*command))
    assert_compiles(scene, repo, command)
