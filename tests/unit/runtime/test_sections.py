import random
from collections import Counter

import pytest

from torchrl_asv_runtime.sections import REST, Sections


class Tally:
    """A meter of steps, which are exact where seconds are not."""

    is_on, steps = False, 0

    def enable(self):
        assert not self.is_on
        self.is_on = True

    def disable(self):
        assert self.is_on
        self.is_on = False

    def step(self):
        self.steps += self.is_on


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("section", ["env", "policy", REST, None])
def test_the_sections_add_up_to_the_whole(seed, section):
    script = random.Random(seed).choices(["env", "policy", REST], k=50)
    sections, tally = Sections(), Tally()
    steps = {name: sections.wrap(name, tally.step) for name in ("env", "policy")}
    steps[REST] = tally.step

    sections.measure(lambda: [steps[name]() for name in script], section, tally)
    # Outside a burst nothing is metered.
    steps["env"]()
    assert tally.steps == (Counter(script)[section] if section else len(script))
    assert not tally.is_on


def test_a_section_that_is_never_entered_fails_and_is_not_timed_as_zero():
    with pytest.raises(LookupError, match="policy"):
        Sections().measure(lambda: None, "policy", Tally())
