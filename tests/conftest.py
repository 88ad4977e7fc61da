import os

import pytest
from helpers import CACHE

pytest.register_assert_rewrite("fault_scene")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that CI leaves out")
    parser.addoption(
        "--slurm", action="store_true", help="also submit jobs to this machine's Slurm"
    )
    parser.addoption("--fault-seed", default="0", help="chooses where each fault strikes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session", autouse=True)
def _never_the_default_source():
    # The backend only says which build of torch to install.
    for name in set(os.environ) - {"TORCHRL_ASV_TORCH_BACKEND"}:
        if name.startswith(("TORCHRL_", "TENSORDICT_")):
            del os.environ[name]
    # The CPU's build would be looked for at PyTorch's own address.
    os.environ.setdefault("TORCHRL_ASV_TORCH_BACKEND", "pip")
    os.environ.update(TORCHRL_SOURCE="pypi", TENSORDICT_SOURCE="pypi", TORCHRL_ASV_CACHE=str(CACHE))
