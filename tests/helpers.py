"""What several test modules need: a scratch benchmark folder, git, and a census of processes."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

from torchrl_asv.measure.pair import Pair
from torchrl_asv.resolve.names import find_source
from torchrl_asv.store.notes import Notes
from torchrl_asv.store.wheels import Wheel

ROOT = Path(__file__).parent.parent
# The stack and the builds are shared with the checkout, as two runs in one folder would share them.
ENV_DIR = ROOT / ".asv" / "env"
CACHE = ROOT / ".asv" / "cache"
# Real results of a few releases.
STORED = ROOT / "tests" / "stored" / "format-1"
# For a command whose times are to be taken alone, with no reference.
RAW = {"TORCHRL_ASV_REFERENCE": "none"}
SINGLE = r"envs.Single.time_rollout\('CartPole-v1', 'cpu'\)"
SINGLE_CALLS = r"envs.Single.track_rollout_calls\('CartPole-v1', 'cpu'\)"


MAKE_ENV = "from torchrl.envs import GymEnv\n\ndef make_env():\n    return GymEnv('CartPole-v1')\n"


def git(repository, *args, date="2026-11-10T12:00:00Z"):
    who = {"NAME": "torchrl-asv tests", "EMAIL": "tests@example.invalid", "DATE": date}
    env = {f"GIT_{role}_{key}": v for role in ("AUTHOR", "COMMITTER") for key, v in who.items()}
    env = {**os.environ, **env, "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", repository, *args]
    return subprocess.run(
        command, env=env, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(repository, subject, **options):
    git(repository, "add", "--all")
    git(repository, "commit", "--allow-empty", "--message", subject, **options)
    return git(repository, "rev-parse", "HEAD")


def append(path, text):
    path.write_text(path.read_text() + text)


def wheel(project, version, uploaded):
    return Wheel(project, version, f"{project}-{version}.whl", "0" * 64, uploaded)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def built(resolver, torchrl):
    """The build of a name or a source, with a tensordict that has passed the check."""
    source = find_source(torchrl, resolver.history) if isinstance(torchrl, str) else torchrl
    return resolver.builds.make(resolver.resolve(source))


def prepared(resolver, torchrl):
    """The same with the likeliest tensordict, untried."""
    source = resolver.history.source(torchrl) if isinstance(torchrl, str) else torchrl
    return resolver.builds.make(resolver.likeliest(source))


def track(hosts, build, case, number=0):
    """One value of a case, from a fresh process. None if that measure skips."""
    pair = Pair(hosts, {"head": build}, 600, number)
    return pair.ask(case, {"do": case.series or "time"})["head"].get("value")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def planted_calls(benchmark):
    return next(
        f["head"] for f in benchmark["calls"]["functions"] if f["function"] == "_planted_work"
    )


class Workspace:
    """A benchmark folder in which the real commands run, as a user would type them."""

    def __init__(self, root, source, extra_benchmarks=False):
        self.root = root
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "benchmarks", root / "benchmarks", ignore=ignore)
        if extra_benchmarks:
            shutil.copy(ROOT / "tests" / "extra_benchmarks" / "faults.py", root / "benchmarks")
        shutil.copy(ROOT / "asv.conf.json", root)
        self.configure(env_dir=str(ENV_DIR))
        self.mark = uuid.uuid4().hex
        self.env = {
            **os.environ,
            "TORCHRL_SOURCE": str(source),
            "TORCHRL_ASV_CACHE": str(CACHE),
            # So that a site holds only what its test has put there.
            "TORCHRL_ASV_SHIPPED": "none",
            "TEST_MARK": self.mark,
            "TEST_FOLDER": str(root),
        }

    def configure(self, **settings):
        path = self.root / "asv.conf.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))

    def start(self, program, *args, cwd=".", **env):
        return subprocess.Popen(
            [Path(sys.executable).with_name(program), *map(str, args)],
            cwd=self.root / cwd,
            env={**self.env, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # As in a terminal, even if the tests were started in the background and ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, program, *args, status=0, **options):
        process = self.start(program, *args, **options)
        output = process.communicate(timeout=3600)[0]
        assert process.returncode == status, output
        # asv shows a failed benchmark's own traceback, indented.
        assert not re.search("^\\W{0,12}Traceback", output, re.MULTILINE), output
        # asv wraps its messages, and tests look for phrases.
        return " ".join(output.split())

    def asv(self, *args, **options):
        return self.run("asv", *args, **options)

    def compare(self, *args, **options):
        return self.run("torchrl-asv", "compare", *args, **options)

    def tool(self, *args, **options):
        return self.run("torchrl-asv", *args, **options)

    def add_stored_sample(self):
        return shutil.copytree(STORED, self.root / "results" / "pypi")

    def result_files(self):
        return list(self.root.glob("results/*/*/*-*.json"))

    def result_file(self, commit):
        (path,) = self.root.glob(f"results/*/*/{commit[:8]}-*.json")
        return path

    def row(self, commit, name):
        data = json.loads(self.result_file(commit).read_text())
        return dict(zip(data["result_columns"], data["results"][name], strict=False))

    def notes(self, commit):
        return Notes.beside(self.result_file(commit))

    def processes(self):
        """Every process that a command here has started, however it was orphaned."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self.mark:
                    found.append(process)
        return found
