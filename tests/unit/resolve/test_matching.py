import random
from itertools import combinations
from types import SimpleNamespace

import pytest
from helpers import wheel
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from torchrl_asv.errors import BuildError
from torchrl_asv.resolve.matching import (
    along_main,
    bounds_along,
    match_by_date,
    match_release,
    out_of_order,
)
from torchrl_asv.resolve.tensordicts import Tensordicts
from torchrl_asv.store.wheels import TensordictCommit, date_of


def tensordicts(rng):
    uploads = sorted(rng.sample(range(1000), rng.randint(1, 12)))
    return [
        wheel("tensordict", f"0.{m}.0", t)
        for t, m in zip(uploads, rng.sample(range(20), 12), strict=False)
    ]


@pytest.mark.parametrize("seed", range(50))
def test_a_release_takes_the_newest_allowed_that_existed(seed):
    rng = random.Random(seed)
    wheels, published = tensordicts(rng), rng.randrange(1000)
    bound = SpecifierSet(f">={rng.choice(wheels).version}")
    chosen = match_release(published, bound, wheels)
    assert chosen.version in bound
    for other in (w for w in wheels if w.version in bound):
        if chosen.uploaded <= published:
            assert other.uploaded > published or Version(other.version) <= Version(chosen.version)
        else:
            assert other.uploaded > published
            assert Version(other.version) >= Version(chosen.version)


def test_a_bound_that_nothing_meets_fails_the_build():
    with pytest.raises(BuildError, match="tensordict>=9"):
        match_release(5, SpecifierSet(">=9"), [wheel("tensordict", "0.1.0", 1)])


@pytest.mark.parametrize("seed", range(50))
def test_a_commit_takes_the_next_published_and_then_its_neighbours(seed):
    rng = random.Random(seed)
    wheels, date = tensordicts(rng), rng.randrange(1100)
    first, *neighbours = match_by_date(date, wheels)
    later = [w for w in wheels if w.uploaded >= date]
    assert first == (later[0] if later else wheels[-1])
    distances = [abs(wheels.index(w) - wheels.index(first)) for w in neighbours]
    assert distances == sorted(distances)
    assert set(distances) <= {1, 2}
    assert bool(neighbours) == (len(wheels) > 1)


DAY = 86_400


def test_a_release_stands_in_only_where_nightlies_have_stopped():
    days = {"0.1.0": 1, "2026.1.10": 10, "0.1.1": 11, "0.1.2": 20, "0.2.0": 21, "0.1.3": 22}
    days |= {"0.2.1": 23, "2026.1.30": 30, "0.2.2": 31, "0.2.3": 40}
    published = [
        wheel("tensordict" + "-nightly" * (v[0] == "2"), v, d * DAY) for v, d in days.items()
    ]
    assert [days[w.version] for w in along_main(published)] == [1, 10, 21, 23, 30, 40]


def test_the_match_of_the_next_commit_is_tried_though_the_steps_miss_it():
    commits = [TensordictCommit(f"c{n}", f"t{n}", n, "0") for n in range(30)]
    git = SimpleNamespace(commits=commits, require_date=lambda date: None)
    tried = Tensordicts(None, git).by_date(10, (commits[0], commits[12]))
    assert [commit.date for commit in tried] == [10, 11, 9, 6, 12]


@pytest.mark.parametrize("seed", range(50))
def test_matches_never_go_backwards_whatever_fails_and_in_whatever_order(seed):
    rng = random.Random(seed)
    nightlies = [wheel("tensordict-nightly", f"2026.1.{n}", 10 * n) for n in range(20)]
    line, stored = list(range(0, 220, 4)), {}
    for turn, date in enumerate(rng.sample(line, len(line))):
        # The index grows as they are measured.
        published = nightlies[: 3 + turn]
        index = SimpleNamespace(wheels=lambda p, own=published: own if "nightly" in p else [])
        candidates = Tensordicts(index, None).by_date(date, bounds_along(line, stored)[date])
        if working := [candidate for candidate in candidates if rng.random() < 0.6]:
            stored[date] = working[0]
    dates = [date_of(stored[date]) for date in line if date in stored]
    assert len(dates) > 20
    assert dates == sorted(dates)


@pytest.mark.parametrize("seed", range(50))
def test_the_fewest_matches_are_out_of_order(seed):
    rng = random.Random(seed)
    stored = {name: wheel("tensordict-nightly", "1", rng.randrange(5)) for name in "abcdefg"}

    def is_in_order(removed):
        dates = [date_of(match) for name, match in stored.items() if name not in removed]
        return dates == sorted(dates)

    wrong = out_of_order("axbcdefgy", stored)
    assert is_in_order(wrong)
    assert not wrong or not any(map(is_in_order, combinations(stored, len(wrong) - 1)))
