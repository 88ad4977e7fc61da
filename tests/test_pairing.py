import random

import pytest
from helpers import wheel
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from torchrl_asv.history.pairing import Pairings, pair_by_date, pair_release

from torchrl_asv.errors import BuildError, UserError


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
    chosen = pair_release(published, bound, wheels)
    assert chosen.version in bound
    for other in (w for w in wheels if w.version in bound):
        if chosen.uploaded <= published:
            assert other.uploaded > published or Version(other.version) <= Version(chosen.version)
        else:
            assert other.uploaded > published
            assert Version(other.version) >= Version(chosen.version)


def test_a_bound_that_nothing_meets_fails_the_build():
    with pytest.raises(BuildError, match="tensordict>=9"):
        pair_release(5, SpecifierSet(">=9"), [wheel("tensordict", "0.1.0", 1)])


@pytest.mark.parametrize("seed", range(50))
def test_a_commit_takes_the_next_published_and_then_its_neighbours(seed):
    rng = random.Random(seed)
    wheels, date = tensordicts(rng), rng.randrange(1100)
    first, *neighbours = pair_by_date(date, wheels)
    later = [w for w in wheels if w.uploaded >= date]
    assert first == (later[0] if later else wheels[-1])
    distances = [abs(wheels.index(w) - wheels.index(first)) for w in neighbours]
    assert distances == sorted(distances)
    assert set(distances) <= {1, 2}
    assert bool(neighbours) == (len(wheels) > 1)


def test_the_first_stored_pairing_stands(tmp_path):
    old, new = wheel("tensordict", "0.1.0", 1), wheel("tensordict", "0.2.0", 2)
    Pairings(tmp_path).keep("abc", old)
    Pairings(tmp_path).keep("abc", new)
    assert Pairings(tmp_path).get("abc") == old


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 1, "comm', "Line 1 .* damaged"), ('{"format": 2}', "newer")]
)
def test_an_unreadable_store_is_named_and_kept(tmp_path, text, message):
    (tmp_path / "pairings.jsonl").write_text(text)
    with pytest.raises(UserError, match=message):
        Pairings(tmp_path).keep("abc", wheel("tensordict", "0.1.0", 1))
    assert (tmp_path / "pairings.jsonl").read_text() == text
