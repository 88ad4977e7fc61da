"""What is past a limit is refused at once, under a cap on memory and on time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import git

GIGABYTE = 10**9
# A cap on the processor's time, which load does not use up.
CAPPED = ("prlimit", f"--data={2 * GIGABYTE}", "--cpu=30")
INTAKE = """
import sys, pathlib
from torchrl_asv.errors import UserError
from torchrl_asv.workflows.intake import require_plain_files
try:
    require_plain_files(pathlib.Path("artifact"))
except UserError as error:
    sys.exit(str(error))
"""


def capped(workspace, program, *args, status):
    command = [*CAPPED, Path(sys.executable).with_name(program), *args]
    done = subprocess.run(
        command, cwd=workspace.root, env=workspace.env, capture_output=True, text=True
    )
    screen = " ".join(f"{done.stdout} {done.stderr}".split())
    assert (done.returncode, "Traceback" in screen) == (status, False), screen
    return screen


def inflate(path, size=5 * GIGABYTE):
    """The file is sparse, so it takes no room."""
    path.touch()
    os.truncate(path, size)


@pytest.mark.parametrize("name", ["*/43b84965-*.json", "*/43b84965-*.jsonl", "findings.jsonl"])
def test_a_stored_file(on_pypi, name):
    inflate(path := next(on_pypi.add_stored_sample().glob(name)))
    screen = capped(on_pypi, "asv", "publish", "--no-pull", status=1)
    assert f"{path.name} is larger than 200 MB" in screen
    assert path.stat().st_size == 5 * GIGABYTE


def test_a_folders_snapshot(on_git, repo, tree):
    inflate(tree / "torchrl/checkpoint.pt")
    git(tree, "checkout", "--detach", repo.mended)
    screen = capped(on_git, "torchrl-asv", "compare", repo.mended, tree, status=2)
    assert "is larger than 200 MB, which is the limit for a folder's snapshot" in screen


def test_an_artifact(on_pypi):
    (artifact := on_pypi.root / "artifact").mkdir()
    for number in range(100):
        inflate(artifact / f"{number}.json", 40 * 10**6)
    assert "is larger than 2,000 MB" in capped(on_pypi, "python", "-c", INTAKE, status=1)
