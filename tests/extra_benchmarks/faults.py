"""Benchmarks that misbehave. Tests copy this file into a suite."""

import json
import os
import signal
import time
from functools import partial
from pathlib import Path

import psutil

from .envs import _Rollout
from .support.simulators import CARTPOLE, make_env
from .support.skips import Skip
from .support.workload import Workload


def record(name, text=""):
    with Path(os.environ["TEST_FOLDER"], name).open("a") as file:
        file.write(f"{text}\n")


def on_the_head():
    import torchrl

    return hasattr(torchrl, "IS_HEAD")


class Quick(Workload):
    version = "1"
    warmup_bursts = 0

    def setup(self):
        record("setups")

    def time_nothing(self):
        time.sleep(0.002)

    def verify(self, output):
        return 100


class Variables(Quick):
    def setup(self):
        record("variables", json.dumps(dict(os.environ)))

    def time_nothing(self):
        super().time_nothing()


class WithWorkers(_Rollout):
    """Has workers and named semaphores, and tells the test once it is under way."""

    version = "1"
    params = [["hangs", "loses a worker", "works"]]
    param_names = ["fault"]
    in_process = False

    def setup(self, fault):
        import multiprocessing

        from torchrl.envs import ParallelEnv

        self.lock = multiprocessing.get_context("spawn").Lock()
        self.use(CARTPOLE, ParallelEnv(2, partial(make_env, CARTPOLE)))
        self.steps = 3
        self.env.reset()
        record("cores", [sorted(os.sched_getaffinity(w.pid)) for w in self.env._workers])
        record("started", os.environ["TORCHRL_ASV_SHM_PREFIX"])

    def time_rollout(self, fault):
        if fault == "hangs":
            time.sleep(3600)
        if fault == "loses a worker":
            for worker in self.env._workers:
                psutil.Process(worker.pid).kill()
        return self.rollout()


class Broken(_Rollout):
    version = "1"
    params = [["stops at done", "crashes", "not implemented", "setup fails"]]
    param_names = ["fault"]

    def setup(self, fault):
        self.use(CARTPOLE, make_env(CARTPOLE))
        if fault == "setup fails":
            self.defer(partial(record, "closed"))
            raise ValueError("half set up")
        if fault == "not implemented":
            raise NotImplementedError("raised by TorchRL itself")

    def time_rollout(self, fault):
        if fault == "crashes":
            os.kill(os.getpid(), signal.SIGSEGV)
        return self.env.rollout(self.steps)


class OnlyOnHead(Quick):
    params = [["fails", "skips", "hangs", "kills its host"]]
    param_names = ["fault"]

    def setup(self, fault):
        if on_the_head() and fault == "skips":
            raise Skip("the head lacks it")

    def time_nothing(self, fault):
        if on_the_head():
            if fault == "kills its host":
                os.kill(os.getppid(), signal.SIGKILL)
            if fault != "fails":
                time.sleep(3600)
            raise ValueError("`@everyone` | <b>bad</b>")
        super().time_nothing()


class Steady(Quick):
    """One real step, and a wait that grows with the planted calls. Load hardly moves it."""

    def setup(self):
        from torchrl.envs import gym_like

        self.env = make_env(CARTPOLE)
        self.state = self.env.rand_action(self.env.reset())
        self.seconds = 0.1 if hasattr(gym_like, "_planted_work") else 0.03

    def time_nothing(self):
        self.env.reset()
        self.env.step(self.state.clone())
        time.sleep(self.seconds)


class Newer(Quick):
    """Runs only where the calls are planted."""

    def setup(self):
        from torchrl.envs import gym_like

        if not hasattr(gym_like, "_planted_work"):
            raise Skip("it is too old")

    def time_nothing(self):
        super().time_nothing()


class OwnReference(Quick):
    reference = "0.4.0"


class Tracked(Workload):
    version = "1"
    params = [[0, 1000]]
    param_names = ["size"]
    unit = "bytes"
    noise_floor = 100

    def track_size(self, size):
        return 2 * size + 50 if on_the_head() else size


class Plain:
    """An ordinary asv class, which keeps asv's own behaviour."""

    def time_sum(self):
        sum(range(100))


class Unwell(Quick):
    """Goes wrong as the file `ailment` says, or on 0.15.0 `ailment-0.15.0`, while that exists."""

    def time_nothing(self):
        import torchrl

        ailment = Path(os.environ["TEST_FOLDER"], "ailment")
        if not ailment.exists():
            ailment = ailment.with_name(f"ailment-{torchrl.__version__}")
        if ailment.exists():
            record("started")
            match ailment.read_text():
                case "hangs":
                    time.sleep(3600)
                case "crashes":
                    os.kill(os.getpid(), signal.SIGSEGV)
                case "allocates too much":
                    bytearray(2**60)
                case "is killed for memory":
                    os.kill(os.getpid(), signal.SIGKILL)
        super().time_nothing()


class PlainSkip:
    def setup(self):
        raise NotImplementedError

    def time_never(self):
        pass
