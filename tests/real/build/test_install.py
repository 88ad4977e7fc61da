"""Locks and added simulators, with pip and small real packages."""

import shutil

import pytest
from helpers import RAW, ROOT, append

from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build import install
from torchrl_asv.build.lock import Lock, lockable
from torchrl_asv.build.stack import Stack

NEEDS_ONE = """
class Added(Quick):
    params = [["with", "without"]]
    param_names = ["simulator"]
    needs = [("with", "Python_Slugify")]

    def setup(self, simulator):
        import importlib.util

        assert bool(importlib.util.find_spec("slugify")) == (simulator == "with")

    def time_nothing(self, simulator):
        super().time_nothing()
"""


def test_the_installed_stack_is_its_lock(stack):
    path = ROOT / "stacks" / "958bf373.txt"
    assert lockable(stack.packages).items() <= Lock(path, path).read().items()


def test_what_a_pin_pulls_in_is_locked_and_moved_back_to_the_lock(tmp_path):
    lock, said = Lock(tmp_path / "lock.txt", tmp_path / "none"), []
    lock.path.write_text("six==1.16.0\n")
    stack = Stack(tmp_path / "stack", tmp_path)
    install.install(stack, {"python-dateutil": "2.9.0.post0"}, 600, lock, said.append)
    install.complete(stack, lock, 600, said.append)
    assert stack.packages["six"] == "1.16.0"
    assert lock.read()["python-dateutil"] == "2.9.0.post0"

    lock.path.write_text(lock.path.read_text().replace("1.16.0", "1.17.0"))
    install.complete(stack, lock, 600, said.append)
    assert stack.packages["six"] == "1.17.0"
    assert said[-1] == "Moving the stack to its lock: six==1.17.0"


@pytest.mark.slow
def test_adding_a_simulator_starts_no_other_series_anew(on_git, repo, stack):
    append(on_git.root / "benchmarks/faults.py", NEEDS_ONE)
    # Each process of a case with an added simulator imports torch anew.
    on_git.env |= RAW
    args = ("run", f"{repo.mended}^!", "-b", "Added.time", "-b", "Quick.time")
    shutil.rmtree(stack.prefix / "simulators" / "python-slugify-8.0.4", ignore_errors=True)
    assert "this stack has no Python_Slugify" in on_git.asv(*args)

    on_git.configure(simulators={"python-slugify": "8.0.4"})
    assert "Installing python-slugify-8.0.4" in on_git.asv(*args)
    assert on_git.result_file(repo.mended).name.endswith("stack-958bf373.json")
    added = on_git.row(repo.mended, "faults.Added.time_nothing")
    assert min(added["result"]) > 0
    assert added["version"] == "1+python-slugify-8.0.4"
    assert on_git.row(repo.mended, "faults.Quick.time_nothing")["version"] == "1"
    lock = on_git.root / "stacks/958bf373-python-slugify-8.0.4.txt"
    assert "text-unidecode==" in lock.read_text()


def test_a_simulator_that_cannot_be_installed_stops_nothing_else(tmp_path):
    lock, said = Lock(tmp_path / "lock.txt", tmp_path / "none"), []
    stack = Stack(tmp_path / "stack", tmp_path, added={"six": "0.0.404", "idna": "3.10"})
    install.install(stack, {"iniconfig": "2.0.0"}, 600, lock, said.append)
    install.complete(stack, lock, 600, said.append)
    assert any("need six will fail" in line for line in said)
    assert [folder.exists() for folder in stack.added_folders.values()] == [False, True]


@pytest.mark.parametrize("value", [["six"], {"six": 1.17}, {"six": ">=1"}, {"../six": "1"}])
def test_simulators_that_are_not_pins_are_refused(on_pypi, value):
    on_pypi.configure(simulators=value)
    assert "must give a version" in on_pypi.tool("merge", ".", status=2)


def test_results_of_a_cuda_build_of_torch_get_a_series_of_their_own(tmp_path):
    conf = configuration.load_configuration(ROOT)
    conf.env_dir, conf.results_dir = str(tmp_path / "env"), str(tmp_path / "results")
    configuration.adopt(conf, False, print, ROOT)
    environment = configuration.find_environment(conf)
    plain, file = environment.name, environment.stack.prefix / "lib/python3.11/site-packages/torch"
    file.mkdir(parents=True)
    for cuda, suffix in ((None, ""), ("12.6", "-cu126")):
        (file / "version.py").write_text(f"cuda: Optional[str] = {cuda!r}\nhip = '6.2'\n")
        assert environment.name == plain + suffix
