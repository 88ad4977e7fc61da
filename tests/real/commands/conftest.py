"""A user's own files, and workspaces for commands whose time would be mostly imports."""

import json
import subprocess
import sys
import tempfile
import textwrap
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


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (path := tmp_path / "my code é" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write_file


@pytest.fixture
def compare(on_git, repo):
    """Compares two commits, the second of which adds 200 calls of `_planted_work` to each step."""

    def run(*args, status=0, **env):
        screen = on_git.compare(
            repo.mended, repo.slow, "--json=r.json", *args, status=status, **env
        )
        assert on_git.processes() == []
        return screen, json.loads((on_git.root / "r.json").read_text())

    return run
