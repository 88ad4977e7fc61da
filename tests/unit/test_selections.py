"""The named selections of the suite."""

import pytest

from torchrl_asv import suite
from torchrl_asv.errors import UserError
from torchrl_asv.store.asv_files import Benchmark

GRID = {"params": [["'SAC'", "'a+b'"], ["'cpu'", "'cuda'"]], "param_names": ["loss", "device"]}
CASES = suite.all_cases(
    [
        Benchmark(name="a.Plain.time_x"),
        Benchmark(name="a.Left.time_x", core=False),
        Benchmark(name="a.Some.time_x", **GRID, core={"loss": ["'a+b'"]}),
    ]
)
CORE = ["a.Plain.time_x", "a.Some.time_x('a+b', 'cpu')", "a.Some.time_x('a+b', 'cuda')"]


def chosen(*patterns):
    return list(map(str, suite.select(CASES, patterns)))


@pytest.mark.parametrize("patterns", [(), ("@core",), ("@Core",), (" '@core' ",)])
def test_the_default_is_the_core(patterns):
    assert chosen(*patterns) == CORE


def test_a_pattern_searches_everything_and_adds_to_a_selection():
    assert chosen("@all") == list(map(str, CASES))
    assert chosen("Left") == ["a.Left.time_x"]
    assert set(chosen("@core", "Left")) == {*CORE, "a.Left.time_x"}


def test_an_unknown_selection_names_the_known_ones():
    with pytest.raises(
        UserError, match=r"no selection @cor\. Give one of @one-of-each, @core, @all"
    ):
        chosen("@cor")
