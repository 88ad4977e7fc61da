"""Injects faults into the real commands. Results and site must stay whole, and no process stay.

The full disk is a limit on file sizes, and the lack of memory a refused allocation or a SIGKILL.
"""

import random
import shutil

import pytest
from fault_scene import FINISHED, NEXT, PUBLISH, Scene
from flaky_index import FlakyIndex
from helpers import RAW, Workspace

from experiments.browser import serve


@pytest.fixture(scope="session")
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
    """The scene gets an empty cache, and an index of its own, which lacks the reference."""
    build = release(NEXT)
    index = FlakyIndex([build.spec.torchrl.wheel, build.spec.tensordict.wheel])
    with serve(index.handler) as address:
        cache = str(scene.root / "cache")
        scene.workspace.env |= RAW | {"PIP_INDEX_URL": address, "TORCHRL_ASV_CACHE": cache}
        yield index
        index.released.set()
