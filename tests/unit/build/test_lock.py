import json

import pytest
from helpers import ROOT

from torchrl_asv.asv_bridge.environment import stack_id
from torchrl_asv.build.lock import Lock, lockable
from torchrl_asv.errors import UserError

CONF = json.loads((ROOT / "asv.conf.json").read_text())


@pytest.fixture
def lock(tmp_path):
    (tmp_path / "shipped.txt").write_text("numpy==2.4.6\ntorch==2.13.0\n")
    return Lock(tmp_path / "stacks" / "own.txt", tmp_path / "shipped.txt")


def test_the_main_stack_keeps_the_name_that_stored_results_have():
    assert stack_id(CONF["matrix"]["req"]) == "958bf373"


@pytest.mark.parametrize("name", ["", *CONF["stacks"]])
def test_every_stack_has_a_lock_that_holds_its_pins(name):
    pins = CONF["matrix"]["req"] | (CONF["stacks"][name]["req"] if name else {})
    pins = {package: version for package, version in pins.items() if version}
    path = ROOT / "stacks" / f"{stack_id(pins)}.txt"
    plain = {package.partition("[")[0]: version for package, version in pins.items()}
    assert Lock(path, path).read().items() > lockable(plain).items()


def test_a_lock_only_gains_lines(lock):
    assert not lock.extend({"torch": "2.13.0+cpu", "pip": "26"})
    assert not lock.path.exists()
    assert lock.extend({"NumPy": "3", "Dm_Env": "2.0"})
    assert lock.path.read_text() == "dm-env==2.0\nnumpy==2.4.6\ntorch==2.13.0\n"


def test_a_lock_as_people_save_it(lock):
    lock.shipped.write_text("# mine\r\n\r\nNumPy == 2.4.6  # why\r\n", "utf-8-sig", newline="")
    assert lock.read() == {"numpy": "2.4.6"}


@pytest.mark.parametrize("data", [b"numpy>=2", b"numpy", b"<<<<<<< HEAD", "a==1".encode("utf-16")])
def test_a_line_that_locks_nothing_is_named(lock, data):
    lock.shipped.write_bytes(data)
    with pytest.raises(UserError, match=r"shipped\.txt has the line .* NAME==VERSION"):
        lock.read()
