"""Each mistake gets one message, with no traceback, and leaves the results as they were."""

import json
import socket
from http.server import BaseHTTPRequestHandler

import pytest
from helpers import SINGLE, snapshot

from experiments.browser import serve
from torchrl_asv.store.wheels import read_wheels
from torchrl_asv.versions.wheel_history import KNOWN_WHEELS


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def refused(workspace, *args, **env):
    before = snapshot(workspace.root / "results")
    message = workspace.asv(*args, status=1, **env)
    assert snapshot(workspace.root / "results") == before
    return message


@pytest.mark.parametrize("source", ["pipy", "/no/such/folder", "benchmarks", "{}/rl.git"])
def test_a_bad_source(forked_pypi, closed_port, source):
    message = refused(forked_pypi, "run", "HEAD^!", TORCHRL_SOURCE=source.format(closed_port))
    assert "TORCHRL_SOURCE=pypi" in message


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "nope^!"], "Unknown revision 'nope^!'"),
        (["continuous", "nope", "HEAD"], "Unknown revision 'nope'"),
        (["find", "nope..HEAD", "x"], "Unknown revision"),
        (["profile", "x", "nope"], "Unknown revision"),
        (["compare", "nope", "HEAD"], "Unknown revision"),
        (["run", "v0.5.0..v0.4.0"], "OLDER..NEWER"),
        (["run", "HEAD^!", "-b", "rollout("], "not a regular expression"),
    ],
)
def test_bad_arguments(forked_pypi, args, message):
    assert message in refused(forked_pypi, *args)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TENSORDICT_VERSION", "latest"),
        ("TENSORDICT_VERSION", "9.9.9"),
        ("TENSORDICT_SOURCE", "benchmarks"),
        ("TORCHRL_ASV_CACHE_SIZE", "big"),
        ("TORCHRL_ASV_STACK", "rllib"),
        ("TORCHRL_ASV_REFERENCE", "off"),
        ("TORCHRL_ASV_WORKERS_PER_CORE", "many"),
    ],
)
def test_bad_settings(forked_pypi, name, value):
    assert name in refused(forked_pypi, "run", "HEAD^!", **{name: value})


def test_an_unsupported_python(on_pypi):
    on_pypi.configure(pythons=["3.9"])
    assert "Python 3.9 is not supported" in refused(on_pypi, "run", "HEAD^!")


def test_an_index_that_does_not_answer(forked_pypi, closed_port):
    assert "gave no usable answer" in refused(
        forked_pypi, "run", "HEAD^!", PIP_INDEX_URL=closed_port
    )


class TamperedIndex(BaseHTTPRequestHandler):
    wheel = read_wheels(KNOWN_WHEELS)[0]

    def do_GET(self):
        file = {"filename": self.wheel.filename, "url": "/file", "hashes": {}}
        page = {"meta": {"api-version": "1.0"}, "name": "torchrl", "files": [file]}
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        self.wfile.write(b"not the wheel" if self.path == "/file" else json.dumps(page).encode())

    def log_message(self, *args):
        pass


def test_a_wheel_with_the_wrong_hash(forked_pypi, tmp_path):
    with serve(TamperedIndex) as address:
        env = {"PIP_INDEX_URL": address, "TORCHRL_ASV_CACHE": str(tmp_path / "cache")}
        message = forked_pypi.asv("run", "--no-pull", "v0.2.0^!", "-b", SINGLE, status=1, **env)
    assert "has the wrong hash" in message
    assert list(forked_pypi.root.glob("results/*/*/*-py3.11-*")) == []
    assert list(tmp_path.glob("cache/entries/*")) == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["v0.7.0", "v0.7.1", "-b", "Atari"], "can be compared matches 'Atari'"),
        (["v0.7.0", "nope"], "Unknown revision 'nope'"),
        (["v0.7.0", "benchmarks"], "not a TorchRL tree"),
        (["v0.7.0", "#12"], "no pull request 12"),
        (["v0.7.0", "v0.7.1", "--json", "missing/out.json"], "Can't write missing/out.json"),
        (["v0.7.0", "v0.7.1", "--json=out", "--markdown=out"], "Give each its own file"),
        (["v0.7.0", "v0.7.1", "--budget", "10"], "90s, 10m or 1h30m"),
        (["v0.7.0", "v0.7.1", "--threshold", "0.05"], "Write it as 5%"),
    ],
)
def test_compare_exits_2(forked_pypi, args, message):
    assert message in forked_pypi.compare(*args, status=2)
    assert not (forked_pypi.root / "results").exists()
