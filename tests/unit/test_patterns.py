import random
import re

import pytest

from torchrl_asv.errors import UserError
from torchrl_asv.store.runs import case_name
from torchrl_asv.suite import as_regex

VALUES = ("'CartPole-v1'", "'ALE/Pong-v5'", "'a.b'", "'a+b'", "1", "10", "0.5", "None")


@pytest.mark.parametrize("seed", range(20))
def test_a_printed_name_selects_that_case_alone(seed):
    rng = random.Random(seed)
    width = rng.randint(1, 3)
    names = {case_name("envs.A.time_b", tuple(rng.choices(VALUES, k=width))) for _ in range(30)}
    for name in names:
        for typed in (name, name.replace("'", ""), name.replace("'", '"'), name.replace(" ", "")):
            assert [other for other in names if re.search(as_regex(typed), other)] == [name]


@pytest.mark.parametrize("pattern", [r"time_(b|c)\(1", "A.time_(b|c)", "^envs", r"b\(.*\)$"])
def test_a_regular_expression_keeps_its_meaning(pattern):
    assert re.search(as_regex(pattern), "envs.A.time_b(1)")
    assert not re.search(as_regex(pattern), "other.A.time_d(1)")


def test_what_is_neither_is_refused():
    with pytest.raises(UserError, match="nor a case's name"):
        as_regex("[envs")
