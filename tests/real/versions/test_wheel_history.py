import random

import pytest
from helpers import wheel

from torchrl_asv.store.wheels import read_wheels
from torchrl_asv.versions.wheel_history import (
    EARLY_WHEELS,
    KNOWN_WHEELS,
    WheelHistory,
    extended,
    generate,
)


class FakeIndex:
    def __init__(self, wheels):
        self.all = wheels

    def wheels(self, project):
        return [w for w in self.all if w.project == project]


def test_hashes_are_those_that_stored_results_use(tmp_path):
    tags = generate(read_wheels(KNOWN_WHEELS), tmp_path, []).tags
    assert tags["v0.2.0"].startswith("130d8b18")
    assert tags["v0.15.0"].startswith("73548246")
    assert tags["nightly-2026.10.27"].startswith("6d49b142")


def test_the_early_releases_come_first_and_change_no_hash(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_NO_REPLACE_OBJECTS", "1")
    known, early = read_wheels(KNOWN_WHEELS), read_wheels(EARLY_WHEELS)
    without, whole = generate(known, tmp_path, []), generate(known, tmp_path, early)
    assert without.tags.items() < whole.tags.items()
    assert whole.commits("main")[::-1] == whole.release_commits
    assert whole.resolve("0.2.0^") == whole.resolve("0.1.1")
    assert whole.label(whole.resolve("0.0.2a0")) == "v0.0.2a0"


@pytest.mark.parametrize("seed", range(5))
def test_hashes_survive_any_change_of_the_index(tmp_path, seed):
    rng = random.Random(seed)
    published = [
        wheel(rng.choice(["torchrl", "torchrl-nightly"]), f"1.{minor}.0", 2_000_000_000 + upload)
        for upload, minor in enumerate(rng.sample(range(100), 20))
    ]
    known, tags = [], {}
    for day in range(4, 21, 4):
        # The index has gained files, and has dropped some.
        known = extended(known, [w for w in published[:day] if rng.random() < 0.7])
        today = generate(known, tmp_path, []).tags
        assert tags.items() <= today.items()
        tags = today


def test_a_late_patch_stays_off_main(tmp_path):
    wheels = [wheel("torchrl", v, i) for i, v in enumerate(["1.0.0", "1.1.0", "1.0.1", "1.2.0"])]
    repository = generate(wheels, tmp_path, [])
    assert [repository.label(c) for c in repository.commits("main")] == [
        "v1.2.0",
        "v1.1.0",
        "v1.0.0",
    ]
    assert repository.resolve("v1.0.1^") == repository.resolve("v1.0.0")


def test_results_keep_a_nightly_that_the_index_has_dropped(tmp_path):
    first, second = (
        wheel("torchrl-nightly", f"2030.1.{day}", 1_900_000_000 + day) for day in (1, 2)
    )
    before = WheelHistory(FakeIndex([first, second]), tmp_path / "results", tmp_path, pull=True)
    before.keep_list()
    after = WheelHistory(FakeIndex([second]), tmp_path / "results", tmp_path, pull=True)
    assert after.repository.tags == before.repository.tags
    assert after.source(after.repository.resolve("nightly")).wheel == second
