"""Turns go A B B A, so that a steady drift of the machine cancels."""

import contextlib
import itertools
from types import SimpleNamespace

import pytest

from torchrl_asv.measure import pair
from torchrl_asv.suite import Case
from torchrl_asv_runtime import overhead


@pytest.mark.parametrize(
    ("bursts", "base", "head"),
    [
        (1, [0, 3, 4, 7], [1, 2, 5, 6]),
        # The first turn is of one burst, and so doesn't count.
        (5, [3, 4, 7, 8], [2, 5, 6, 9]),
    ],
)
def test_the_order_of_two_builds(monkeypatch, bursts, base, head):
    clock = itertools.count()
    sides = [SimpleNamespace(name=name, turn=lambda _: next(clock)) for name in ("base", "head")]
    monkeypatch.setattr(pair, "MIN_TURN_SECONDS", 0)
    monkeypatch.setattr(pair.Pair, "_open", lambda *_: contextlib.nullcontext(sides))
    turns = pair.Pair(None, {}, 1).sample(Case("a", (), 0), 0, bursts=bursts)
    assert turns == {"base": base, "head": head}


def test_the_order_of_a_workload_and_its_baseline(monkeypatch):
    clock = itertools.count(1)
    turns = [("raw", clock.__next__), ("own", clock.__next__)]
    monkeypatch.setattr(overhead, "_turns", lambda case: turns)
    assert [overhead.ratio(None) for _ in range(4)] == [2 / 1, 3 / 4, 6 / 5, 7 / 8]
