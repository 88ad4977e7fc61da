import pytest

from torchrl_asv.judge.status import Status, status_of


@pytest.mark.parametrize(
    ("size", "levels", "expected"),
    [
        (1, [], ("stands", None)),
        (1, [0.9, 0.5], ("partly gone", 1)),
        (1, [0.5, 0.1, 2], ("gone", 1)),
        (-1, [0, 0.5], ("gone", 0)),
        (-1, [0, -0.5], ("partly gone", 0)),
        (-1, [0, -1], ("stands", None)),
    ],
)
def test_what_became_of_a_change(size, levels, expected):
    assert status_of(size, enumerate(levels)) == Status(*expected)
