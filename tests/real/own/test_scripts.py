"""Scripts as people write them, on real TorchRL. The head adds work to each step of an env."""

import gzip
import json
import textwrap
from dataclasses import replace

import pytest
from helpers import prepared, snapshot

from torchrl_asv.measure import comparison
from torchrl_asv.measure.counts import count
from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.settings import Settings
from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.own import protection
from torchrl_asv.own.cases import Own, cases_of
from torchrl_asv.own.reading import read_script
from torchrl_asv.report import explanation, wording

START = """
import os, time, torch
from torchrl.envs import GymEnv, gym_like

IS_HEAD = hasattr(gym_like, "_planted_work")

def roll(steps):
    return GymEnv("CartPole-v1").rollout(steps, break_when_any_done=False)
"""


@pytest.fixture(scope="module")
def builds(open_resolver, repo):
    resolver = open_resolver(repo.path)
    return prepared(resolver, repo.mended), prepared(resolver, repo.slow)


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "my, code: é").mkdir()
    return made


@pytest.fixture
def case_of(folder, hosts):
    def write(text, name="s.py", start=START, **changes):
        (path := folder / name).write_text(start + textwrap.dedent(text))
        code = replace(protection.protect(read_script(path, [], False)[0]), **changes)
        return cases_of(Own(code), [], hosts, (), 60)[0]

    return write


@pytest.fixture
def compare(case_of, folder, hosts, builds):
    def run(text, timeout=120, **changes):
        case, before = case_of(text, **changes), snapshot(folder)
        hosts.runs.clear()
        # With so small a budget, it takes only the first pairs.
        settings = Settings(timeout, budget=1, threshold=0.2)
        (found,) = comparison.compare(hosts, builds, [case], settings, lambda *_: None).benchmarks
        assert snapshot(folder) == before
        return found

    return run


def run_once(hosts, build, case):
    return Pair(hosts, {"head": build}, 120).ask(case, {"do": "time"})["head"]


@pytest.mark.parametrize("how", [{}, {"is_overlaid": False}], ids=["as it comes", "in a copy"])
def test_each_run_starts_from_the_same_files(case_of, folder, hosts, builds, how):
    (folder / "old.pt").write_text("kept")
    (folder / "logs").mkdir()
    (folder / "last").symlink_to(folder / "logs")
    text = """
        import shutil, sys, tempfile
        assert open("old.pt").read() == "kept" and os.listdir("last") == []
        assert not os.path.exists(cache := tempfile.gettempdir() + "/data.pt")
        for path in ("old.pt", "last/a.pt", os.path.dirname(__file__) + "/b.pt", cache):
            torch.save(roll(3)["observation"], path)
        open(os.environ["PWD"] + "/a", "w"), open(sys.argv[1].removeprefix("--to="), "w")
        os.rename("logs", "old logs")
        shutil.rmtree("old logs")
    """
    (folder.with_name("alias")).symlink_to(folder)
    arguments = [f"--to={folder.with_name('alias')}/old.pt"]
    case, before = case_of(text, arguments=arguments, **how), snapshot(folder)
    taken = Pair(hosts, {"head": builds[0]}, 120).sample(case, 0)
    assert (len(taken.turns["head"]), taken.phases["head"]["collecting"][0]) == (4, 4 * 4 * 3)
    assert snapshot(folder) == before


def test_a_script_that_resumes_and_caches_does_all_its_work_each_time(compare, tmp_path):
    found = compare(f"""
        open({str(tmp_path / "runs")!r}, "a").write("01"[IS_HEAD])
        if not os.path.exists("data.pt"):
            torch.save(roll(30)["observation"], "data.pt")
        for epoch in range(torch.load("epoch.pt") if os.path.exists("epoch.pt") else 0, 2):
            roll(30)
            torch.save(epoch + 1, "epoch.pt")
    """)
    (phase,) = found.phases
    assert (found.verdict, phase.base_work, phase.head_work) == ("slower", 90, 90)
    assert found.runs == tuple(map((tmp_path / "runs").read_text().count, "01"))
    assert found.measures.keys() >= {"first_use", "peak_memory", "kept", "operators"}


def test_a_script_that_runs_for_a_fixed_time_gets_no_verdict(compare):
    found = compare("""
        env, end = GymEnv("CartPole-v1"), time.process_time() + 0.3
        while time.process_time() < end:
            env.rollout(5, break_when_any_done=False)
    """)
    assert (wording.verdict(found), found.ratio) == ("unequal work", None)
    assert found.phases[0].head_work < found.phases[0].base_work


def test_a_part_of_a_loss_that_a_script_calls_itself_is_a_pass(case_of, hosts, builds):
    case = case_of("""
        from torchrl.modules import Actor, ValueOperator
        from torchrl.objectives import DDPGLoss

        frames = roll(4)
        frames["action"] = frames["action"].float()
        critic = ValueOperator(torch.nn.Bilinear(4, 2, 1), in_keys=["observation", "action"])
        loss = DDPGLoss(Actor(torch.nn.Linear(4, 2)), critic, delay_value=False)
        loss.loss_actor(frames), loss.loss_value(frames), loss(frames)
    """)
    reply = Pair(hosts, {"head": builds[0]}, 120).ask(case, {"do": "time"})["head"]
    assert reply["phases"]["loss"][0] == 3


def test_a_training_script_has_phases_and_its_leak_and_state_are_named(compare):
    found = compare("""
        from torchrl.collectors import SyncDataCollector
        from torchrl.data import LazyTensorStorage, ReplayBuffer
        from torchrl.modules import QValueActor
        from torchrl.objectives import DQNLoss

        env = GymEnv("CartPole-v1")
        actor = QValueActor(torch.nn.Linear(4, 2), spec=env.action_spec)
        loss = DQNLoss(actor, delay_value=False)
        buffer = ReplayBuffer(storage=LazyTensorStorage(99))
        optimizer = torch.optim.SGD(loss.parameters(), lr=0)
        gym_like.seen = []
        for batch in SyncDataCollector(env, actor, frames_per_batch=10, total_frames=90):
            buffer.extend(batch)
            loss(buffer.sample(4))["loss"].backward()
            optimizer.step()
            gym_like.seen += [1.5] * 500 * IS_HEAD
        gym_like.seen.clear()
        if IS_HEAD:
            torch.set_num_threads(1)
    """)
    work = {phase.name: phase.head_work for phase in found.phases}
    assert work == {"collecting": 90, "sampling": 9, "loss": 9, "optimizer": 9}
    assert sum(phase.head for phase in found.phases) < found.head_value
    assert found.measures["kept"].cause == "float in a list, torchrl.envs.gym_like.seen"
    assert found.state == {"torch's number of threads": ("not set", "set to 1")}
    edit = "change torchrl.collectors.SyncDataCollector to torchrl.collectors.Collector"
    assert f"To run on the head, your code must {edit}." in explanation.notes(found)


@pytest.mark.parametrize(("work", "runs_at_once"), [("int", True), ("lambda: roll(300)", False)])
def test_only_threads_that_do_real_work_need_cores(case_of, hosts, builds, work, runs_at_once):
    case = case_of(f"import threading\nthreading.Thread(target={work}).start()\nroll(100)")
    found = count(Pair(hosts, {"base": builds[0], "head": builds[0]}, 120), case)
    assert (found.case.runs_at_once, found.case.threshold) == (runs_at_once, 0.05)


def test_a_run_that_slows_with_age_is_worse_in_aging(compare):
    found = compare("""
        def setup():
            return [0]

        def run(calls):
            calls[0] += 1
            sum(range(20_000 + 40 * calls[0] * IS_HEAD))
    """)
    assert found.measures["aging"].verdict == "slower"


def test_repeated_runs_do_not_pay_for_memory_that_malloc_gives_back(case_of, hosts, builds):
    text = """
        import resource

        def setup():
            run(None)
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            run(None)
            assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 2000

        def run(_):
            [b"x" * 4_000_000 for _ in range(30)]
    """
    assert run_once(hosts, builds[0], case_of(text))


@pytest.mark.parametrize("bursts", ["", "def setup(): pass\ndef run(state): pass"])
def test_a_run_ends_as_under_python(case_of, hosts, builds, tmp_path, bursts):
    text = f"""
        import atexit, gzip, pathlib
        out = pathlib.Path({str(tmp_path)!r})
        log, packed = open(out / "log", "a"), gzip.open(out / "log.gz", "wt")
        atexit.register((out / "finished").touch)
        log.write("done"), packed.write("packed")
    """
    run_once(hosts, builds[0], case_of(textwrap.dedent(text) + bursts))
    assert (tmp_path / "log").read_text() == "done"
    assert gzip.decompress((tmp_path / "log.gz").read_bytes()) == b"packed"
    assert (tmp_path / "finished").exists()


def test_a_notebook_runs_as_a_script(case_of, hosts, builds):
    sources = "%matplotlib inline\n!touch x", START, "%time display(roll(7))"
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
    reply = run_once(hosts, builds[0], case_of(json.dumps(notebook), "a.ipynb", start=""))
    assert reply["phases"]["collecting"][0] == 7


def test_a_timeout_shows_where_the_worker_is(case_of, hosts, builds):
    case = case_of("""
        import multiprocessing, threading

        def log():
            time.sleep(999)

        def wait_for_simulator():
            time.sleep(999)

        if __name__ == "__main__":
            worker = multiprocessing.get_context("fork").Process(target=wait_for_simulator)
            worker.start()
            threading.Thread(target=log).start()
            worker.join()
    """)
    with pytest.raises(NotMeasuredError) as caught:
        Pair(hosts, {"head": builds[0]}, 4).ask(case, {"do": "time"})
    process, *others = caught.value.absences[0].traceback.split("A worker or thread was in:")
    assert "<module>" in process
    assert [other.split()[0] for other in others] == ["log", "wait_for_simulator"]


def test_an_old_release_gets_new_names_and_says_why_it_lacks_the_extension(case_of, hosts, release):
    text = (
        "import torchrl.collectors as c\nfrom torchrl.data import PrioritizedSampler\nc.Collector"
    )
    renames = run_once(hosts, release("v0.6.0"), case_of(text))["renames"]
    assert renames == {"torchrl.collectors.Collector": "torchrl.collectors.SyncDataCollector"}
    reply = run_once(hosts, release("v0.6.0"), case_of(f"{text}\nPrioritizedSampler(9, 1, 1)"))
    assert reply["skipped"].endswith("C++ extension, and this version ships no C++ sources")


def test_tensors_in_cycles_raise_the_peak(case_of, hosts, releases, release):
    case = case_of("""
        from tensordict import TensorDict

        def setup():
            return 1000

        def run(size):
            TensorDict({"x": torch.ones(size, size)}, [size]).sum(dim=0)
    """)
    sides = {"base": release("v0.15.0"), "head": release("v0.6.0")}
    peaks = Pair(hosts, sides, 120).sample(case, 0.5).others["peak_memory"]
    assert peaks["head"]["value"] - peaks["base"]["value"] > 50e6


def test_what_cannot_be_protected_is_named(folder, tmp_path):
    (folder / "data").symlink_to(tmp_path)
    (path := folder / "s.py").write_text("import torchrl, wandb\nopen('/tmp/out'), f'{a}/log'")
    code, program = read_script(path, ["--to=~/runs"], False)
    outside = protection.named_outside(code := protection.protect(code), program.trees.values())
    assert outside == ["/tmp/out", "~/runs"]
    notice = protection.notice(code, outside, program.packages)
    assert f"~/runs, {folder / 'data'}, and what it sends over the network, as wandb may" in notice
