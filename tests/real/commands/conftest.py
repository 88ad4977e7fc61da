"""Workspaces for commands that do little, whose time would be mostly the tooling's imports."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def forked():
    """Makes a workspace run each command to its end in a fork. No census sees that process."""
    command = [sys.executable, Path(__file__).with_name("fork_server.py")]

    def adopt(workspace):
        def start(program, *args, cwd=".", **env):
            argv = [str(Path(sys.executable).with_name(program)), *map(str, args)]
            with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
                place = {"cwd": str(workspace.root / cwd), "env": workspace.env | env}
                request = {"argv": argv, "log": log.name, **place}
                print(json.dumps(request), file=server.stdin, flush=True)
                status, output = int(server.stdout.readline()), log.read()
            return SimpleNamespace(returncode=status, communicate=lambda **_: (output, None))

        workspace.start = start
        return workspace

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        yield adopt


@pytest.fixture
def forked_pypi(forked, on_pypi):
    return forked(on_pypi)


@pytest.fixture
def forked_git(forked, on_git):
    return forked(on_git)
