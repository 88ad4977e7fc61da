"""The user's own interpreter, another Python for the tooling, and no benchmark folder."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from helpers import ROOT, SINGLE, SINGLE_CALLS, commit, git, snapshot

from torchrl_asv.build import gpu, install, own_stack, stack_python
from torchrl_asv.build.interpreter import describe
from torchrl_asv.build.lock import Lock
from torchrl_asv.build.stack import Stack

ROLLOUT = ROOT / "tests/own_code/rollout.py"


def virtualenv(folder, python=sys.executable, *options):
    command = [sys.executable, "-m", "virtualenv", "--quiet", "--python", python, *options, folder]
    subprocess.run(command, check=True)
    return folder / "bin/python"


def conda(prefix, *specs):
    code = (
        "import asyncio, rattler, sys; machine = rattler.VirtualPackage.detect(); "
        "solving = rattler.solve(['conda-forge'], sys.argv[2:], virtual_packages=machine); "
        "asyncio.run(rattler.install(asyncio.run(solving), sys.argv[1], show_progress=False))"
    )
    subprocess.run([sys.executable, "-c", code, prefix, *specs], check=True)
    return prefix / "bin/python"


@pytest.fixture
def theirs(tmp_path, stack, release):
    """A virtualenv with the stack's packages but two, and with a TorchRL of its own."""
    python = virtualenv(tmp_path / "their venv", sys.executable, "--no-seed")
    site = Path(sysconfig.get_path("purelib", vars={"base": str(python.parents[1])}))
    for folder in (stack.prefix / site.relative_to(python.parents[1]), release("v0.15.0").path):
        for path in folder.iterdir():
            if not path.name.startswith(("asv_runner", "orjson", "_virtualenv", "__pycache__")):
                (site / path.name).symlink_to(path)
    return python


def test_builds_go_over_the_users_interpreter_which_stays_as_it_was(on_pypi, theirs):
    before = sorted(theirs.parents[1].rglob("*"))
    options = "--python", theirs.parents[1], "--script", ROLLOUT, "--counts-only", "--json=r.json"
    assert "worse in operators" in on_pypi.compare("v0.6.0", "v0.7.2", *options, status=1)
    calls = json.loads((on_pypi.root / "r.json").read_text())["benchmarks"][0]["calls"]
    assert calls["head"] > 1.5 * calls["base"]
    assert sorted(theirs.parents[1].rglob("*")) == before
    assert list(on_pypi.root.glob("results/*/pairings.jsonl")) == []


def test_installed_is_what_the_interpreter_has(theirs, monkeypatch):
    assert own_stack.installed_names(theirs) == ("0.15.0", "0.15.3")
    monkeypatch.setenv("VIRTUAL_ENV", str(theirs.parents[1]))
    assert own_stack.find_interpreter(own_stack.active_environment()) == theirs


def test_asv_measures_the_torchrl_of_an_existing_environment(on_pypi, theirs):
    screen = on_pypi.asv("run", "-E", f"existing:{theirs}", "-b", SINGLE, "-b", SINGLE_CALLS)
    assert "failed" not in screen
    assert "'CartPole-v1', 'cpu' 656." in screen
    assert "μs" in screen


def test_an_interpreter_without_torch_is_refused(forked_pypi):
    assert "has no torch" in forked_pypi.compare(
        "v0.6.0", "v0.7.2", "--python", sys.executable, status=2
    )
    assert "has no torch" in forked_pypi.asv("run", "--python=same", status=1)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.12", "3.14"])
def test_workers_run_on_another_python_with_gymnasium_1(on_pypi, tmp_path, version):
    base = conda(tmp_path / "conda", f"python {version}.*", "pytorch * cpu_*", "numpy")
    python = virtualenv(tmp_path / "venv", base, "--system-site-packages")
    subprocess.run([python, "-m", "pip", "install", "-q", "gymnasium>=1.1"], check=True)
    before = snapshot(tmp_path / "venv"), sorted((tmp_path / "conda").rglob("*"))
    options = "v0.14.1", "v0.15.0", "--python", python, "--json=r.json", "--threshold=100%"
    parallel = "-b", "envs.Parallel.time_rollout('CartPole-v1', 2, 'cpu')"
    for what in (parallel, ("--script", ROLLOUT.with_name("ppo.py"), "--", "--frames=500")):
        process = on_pypi.start("torchrl-asv", "compare", *options, "--budget=1s", *what)
        screen = process.communicate()[0]
        (found,) = json.loads((on_pypi.root / "r.json").read_text())["benchmarks"]
        assert found["ratio"], screen
    assert (snapshot(tmp_path / "venv"), sorted((tmp_path / "conda").rglob("*"))) == before


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_on_a_newer_python_one_command_is_all_it_takes(tmp_path, origin):
    shutil.copytree(
        ROOT, clone := tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "results", "html")
    )
    git(clone, "init")
    commit(clone, "All")
    python = virtualenv(tmp_path / "tools", conda(tmp_path / "conda", "python 3.13.*"))
    source = f"git+{clone.as_uri()}"
    if origin == "wheel":
        subprocess.run(
            [python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, clone], check=True
        )
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([python, "-m", "pip", "install", "-q", source], check=True)
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    env = {name: value for name, value in os.environ.items() if name != "TORCHRL_ASV_CACHE"}
    env |= {"PATH": str(programs), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [python.with_name("torchrl-asv"), "compare", "v0.6.0", "v0.7.2", "--script", ROLLOUT]
    done = subprocess.run(command, cwd=programs, env=env, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "Downloading Python 3.11 from conda-forge" in done.stderr
    assert done.stdout.endswith("Regression: 1 slower\n")


@pytest.mark.slow
def test_the_current_stack_skips_what_refuses_its_gymnasium(on_pypi):
    on_pypi.env["TORCHRL_ASV_STACK"] = "current"
    options = "-b", SINGLE, "-b", "Native.*flat", "--counts-only", "--json=r.json"
    screen = on_pypi.compare("v0.7.2", "v0.15.0", *options)
    assert "Skipped on the base: this TorchRL does not accept gymnasium 1.4.0" in screen
    assert "1 with fewer" in screen


def test_with_no_gpu_torch_is_taken_for_the_cpu(tmp_path, monkeypatch):
    for version in ("9.0", "9.0+cpu", "9.0+cu130"):
        (about := tmp_path / version / f"torch-{version}.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        (about / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        (about / "RECORD").touch()
        archive = shutil.make_archive(tmp_path / "wheel", "zip", about.parent)
        Path(archive).rename(tmp_path / f"torch-{version}-py3-none-any.whl")
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_CONSTRAINT": os.devnull}
    monkeypatch.setattr(gpu, "model", lambda: None)
    for backend, version, size in [("", "9.0+cpu", "200 MB"), ("pip", "9.0+cu130", "3 GB")]:
        monkeypatch.setenv("TORCHRL_ASV_TORCH_BACKEND", backend)
        stack, said = Stack(tmp_path / size, tmp_path, variables), []
        lock = Lock(tmp_path / "none", tmp_path / "none")
        install.install(stack, {"torch": "9.0"}, 600, lock, said.append)
        assert (stack.packages["torch"], size in said[0]) == (version, True)


def test_a_python_of_the_stacks_version_is_used_where_there_is_one(tmp_path):
    assert describe(stack_python.stack_python(tmp_path, print)).version == (3, 11)
    assert list(tmp_path.iterdir()) == []


def test_an_unsupported_system_gets_one_line():
    code = (
        "import platform, sys; platform.system = lambda: 'Windows'; sys.modules['fcntl'] = None; "
    )
    code += "from torchrl_asv.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.splitlines() == [
        "Error: This is Windows on x86_64. torchrl-asv needs a machine with Linux on x86-64."
    ]
