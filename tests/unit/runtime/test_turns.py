"""Turns go A B B A, so that a steady drift of the machine cancels."""

import itertools
from types import SimpleNamespace

import pytest

from torchrl_asv.measure import turns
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
    clock, case = itertools.count(), Case("a", (), 0, unit="bytes")

    def ask(do, **_):
        return {"value": next(clock)} if do == "time" else {}

    sides = [SimpleNamespace(name=name, case=case, take=ask, ask=ask) for name in ("base", "head")]
    monkeypatch.setattr(turns, "MIN_TURN_SECONDS", 0)
    taken = turns.TurnTaker(sides, turns.Lane(0, is_whole=True)).take(0, 0, bursts)
    assert taken.turns == {"base": base, "head": head}


def test_the_order_of_a_workload_and_its_baseline(monkeypatch):
    clock = itertools.count(1)
    both = [("raw", clock.__next__), ("own", clock.__next__)]
    monkeypatch.setattr(overhead, "_turns", lambda case: both)
    assert [overhead.ratio(None) for _ in range(4)] == [2 / 1, 3 / 4, 6 / 5, 7 / 8]


def test_a_slow_first_half_is_followed_by_a_second(monkeypatch):
    asked, clock = [], iter([*[0] * 3, *[1] * 3, *[1000] * 99])

    def ask(do, **_):
        asked.append(do)
        return {"value": 1, "seconds": 1, "wall": 1}

    side = SimpleNamespace(name="head", case=Case("a", (), 0), take=ask, ask=ask)
    monkeypatch.setattr(turns, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    turns.TurnTaker([side], turns.Lane(0, is_whole=True)).take(100, 0, 1)
    first, second = (n for n, do in enumerate(asked) if do == "mark")
    assert second - first > turns.LEAST_TURNS
    assert asked[second + 1 : second + 3] == ["time", "time"]
