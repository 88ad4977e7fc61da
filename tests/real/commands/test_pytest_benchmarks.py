"""`--pytest`, end to end."""

import json
import shutil
import zipfile

import pytest
from helpers import MAKE_ENV, planted_calls, snapshot


def test_pytest_benchmark_tests_run_unchanged(compare, write):
    write("benchmarks/__init__.py", "")
    write(
        "benchmarks/conftest.py",
        f"import pytest\n{MAKE_ENV}\n@pytest.fixture\ndef env():\n    yield make_env()\n",
    )
    absent = "from torchrl.envs.gym_like import _planted_work\nfrom torchrl.newer import Name\n"
    absent += "def test_one_side(benchmark): benchmark(lambda: _planted_work())\n"
    write(
        "benchmarks/test_new.py",
        absent + "def test_both(benchmark): open('x', 'w'), benchmark(int)",
    )
    write("benchmarks/test_other.py", "import pytest\npytest.importorskip('nowhere')")
    tests = write(
        "benchmarks/test_envs.py",
        """
        import pytest

        @pytest.mark.benchmark(group="envs")
        @pytest.mark.parametrize("steps", [2, 4], ids=["z-a", "long"])
        def test_rollout(benchmark, env, steps):
            frames = benchmark(env.rollout, steps, break_when_any_done=False)
            assert len(frames) == steps and benchmark.stats["mean"] > 0

        class TestSteps:
            def test_pedantic(self, benchmark, env):
                def setup():
                    env.rollout(3)
                    return (env.rand_action(env.reset()),), {}
                benchmark.pedantic(env.step, setup=setup, rounds=10**9)

        @pytest.mark.skipif(True, reason="needs a robot")
        def test_skipped(benchmark):
            pass

        def test_wrong(benchmark):
            assert benchmark(int) == 1

        def test_no_benchmark():
            assert False
        """,
    )
    before = snapshot(tests.parent)
    _, report = compare("--pytest", tests.parent, "--counts-only")
    found = {b["name"].rpartition("/")[2]: b for b in report["benchmarks"]}
    assert found.pop("test_new.py::test_both")["calls"]
    assert found.pop("test_new.py::test_one_side")["why"] == (
        "Skipped on the base: this version has no torchrl.envs.gym_like._planted_work"
    )
    assert "could not import 'nowhere'" in found.pop("test_other.py")["why"]
    assert found.pop("test_envs.py::test_skipped")["why"] == "Skipped on both sides: needs a robot"
    assert found.pop("test_envs.py::test_wrong")["why"].startswith(
        "Failed on both sides: assert 0 == 1"
    )
    assert not list(tests.parents[2].rglob("x"))
    assert {name.partition("::")[2]: planted_calls(b) for name, b in found.items()} == {
        "test_rollout[z-a]": 400,
        "test_rollout[long]": 800,
        "TestSteps::test_pedantic": 200,
    }

    _, report = compare("--pytest", tests, "-b", "test_rollout[z-a]", status=1)
    (benchmark,) = report["benchmarks"]
    assert benchmark["profile"]["functions"][0]["function"] == "_planted_work"
    assert snapshot(tests.parent) == before


def test_a_test_that_skips_without_the_extension_gets_it(compare, write):
    text = "import pytest\ndef test_tree(benchmark):\n"
    text += "    benchmark(pytest.importorskip('torchrl._torchrl').SumSegmentTreeFp32, 8)"
    _, report = compare("--pytest", write("tree/test_tree.py", text), "--counts-only")
    (benchmark,) = report["benchmarks"]
    assert (benchmark["absences"], benchmark["calls"]["head"] > 0) == ([], True)


@pytest.mark.slow
def test_torchrls_own_benchmarks_run_from_its_wheel(on_pypi, releases, tmp_path):
    wheel = releases.history.source(releases.history.repository.resolve("v0.15.0")).wheel
    releases.index.download(wheel.project, wheel.filename, wheel.sha256, tmp_path)
    zipfile.ZipFile(tmp_path / wheel.filename).extractall(tmp_path / "wheel")
    folder = shutil.move(tmp_path / "wheel/benchmarks", tmp_path / "theirs")
    options = "--pytest", folder, "-b", "bytestream_speed[pickle]"
    on_pypi.compare("v0.14.1", "v0.15.0", *options, "--counts-only", "--json=r.json")
    (storage,) = json.loads((on_pypi.root / "r.json").read_text())["benchmarks"]
    assert (storage["absences"], storage["calls"]["head"] > 0) == ([], True)
