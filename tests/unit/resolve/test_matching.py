import random

import pytest
from helpers import wheel
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from torchrl_asv.errors import BuildError
from torchrl_asv.resolve.matching import match_by_date, match_release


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
