"""A git repository made from a published wheel, as awkward as TorchRL's own."""

import shutil
from types import SimpleNamespace

from helpers import append, commit, git

HOSTILE = '=HYPERLINK("x") <img src=x onerror=alert(1)> **bold** `code` @everyone | [a](b)'

ADDS_CALLS = """

def _planted_work():
    return sum(range(400))


def _planted_step(self, tensordict, _step=GymLikeEnv._step):
    for _ in range(200):
        _planted_work()
    return _step(self, tensordict)


GymLikeEnv._step = _planted_step
"""

# It leaves out torch's headers, which take a minute to compile.
SMALL_EXTENSION = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_torchrl", "%s", -1, nullptr};
PyMODINIT_FUNC PyInit__torchrl() { return PyModule_Create(&definition); }
"""


def replace_extension(tree, source):
    sources = tree / "torchrl" / "csrc"
    shutil.rmtree(sources)
    sources.mkdir()
    (sources / "pybind.cpp").write_text(source)
    (sources / "tree.cu").write_text("__global__ void never_compiled() {}")


def assemble(path, package):
    """`package` is the torchrl/ folder of the 0.15.0 wheel."""
    made = SimpleNamespace(path=path)
    ignore = shutil.ignore_patterns("__pycache__", "_torchrl.*")
    shutil.copytree(package, path / "torchrl", ignore=ignore)
    gym_like, init = path / "torchrl/envs/gym_like.py", path / "torchrl/__init__.py"
    git(path, "init", "--initial-branch=main")

    (path / "README.md").write_text("TorchRL\n")
    made.unversioned = commit(path, "Start")
    (path / "version.txt").write_text("0.15.0\n")
    made.first = commit(path, "Raise the version")

    git(path, "switch", "--create", "stable")
    append(init, "# backported\n")
    made.off_main = commit(path, "Backport", date="2026-12-20T12:00:00Z")
    git(path, "tag", "--annotate", "--message=Release", "v0.15.1")
    git(path, "update-ref", "refs/pull/7/head", made.off_main)
    git(path, "switch", "main")
    git(path, "tag", "stable")

    append(path / "README.md", "More words.\n")
    made.docs_only = commit(path, "<script>alert(1)</script> $(touch x) @everyone")

    git(path, "switch", "--create", "feature")
    append(path / "README.md", "A feature.\n")
    made.merged_in = commit(path, "Describe a feature", date="2026-11-20T12:00:00Z")
    git(path, "switch", "main")
    git(path, "merge", "--no-ff", "--no-edit", "feature")
    made.merge = git(path, "rev-parse", "HEAD")

    working = init.read_text()
    append(init, "def broken(:\n")
    made.broken = commit(path, "Break the import")
    init.write_text(working)
    made.mended = commit(path, "Mend the import")
    # It reads like the number of a pull request.
    git(path, "update-ref", "refs/remotes/origin/2024", made.mended)

    append(gym_like, ADDS_CALLS)
    made.slow = commit(path, "Add calls to every step")

    replace_extension(path, SMALL_EXTENSION % "changed sources")
    made.new_extension = commit(path, "Change the C++ sources")
    return made
