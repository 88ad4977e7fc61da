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


class Simulated:
    """A side whose nth burst takes `cost(n)` seconds of the clock, and keeps `kept` bytes."""

    def __init__(self, name, clock, cost, kept=0, in_process=False):
        self.name, self.clock, self.cost, self.kept = name, clock, cost, kept
        self.case, self.timeout = Case("a", (), 0, in_process=in_process), 1
        self.asked, self.bursts = [], 0
        self.job = SimpleNamespace(
            pid=0, is_one_thread=lambda _: True, memory=lambda: kept * self.bursts
        )

    def ask(self, do, bursts=0):
        self.asked.append(do)
        seconds = sum(map(self.cost, range(self.bursts, self.bursts + bursts)))
        self.bursts += bursts
        self.clock.now += seconds
        return {"value": seconds / (bursts or 1), "seconds": seconds, "wall": seconds}

    take = ask

    def tell(self, request):
        self.reply = self.ask(**request)
        self.asked[-1] = "at once"

    def receive(self, _):
        return self.reply


@pytest.fixture
def clock(monkeypatch):
    made = SimpleNamespace(now=0, perf_counter=lambda: made.now)
    monkeypatch.setattr(turns, "time", made)
    monkeypatch.setattr(turns.os, "sched_setaffinity", lambda *_: None)
    return made


def take(sides, seconds):
    return turns.TurnTaker(list(sides), turns.Lane(0, is_whole=True)).take(seconds, 0, 1)


def test_a_slow_first_half_is_followed_by_a_second(clock):
    take([side := Simulated("head", clock, lambda n: 1000 if n == 3 else 1)], 100)
    first, second = (n for n, do in enumerate(side.asked) if do == "mark")
    assert second - first > turns.LEAST_TURNS
    assert side.asked[second + 1 : second + 3] == ["time", "time"]


@pytest.mark.parametrize("slow", [1, 7, 50, 101])
def test_turns_grow_after_a_warm_up_which_still_counts(clock, slow):
    def cost(n):
        return 5e-3 if n < slow else 1e-4

    taken = take([side := Simulated("head", clock, cost)], 1.5)
    assert taken.bursts * 1e-4 >= turns.MIN_TURN_SECONDS / 2
    # All but the one burst that sized the first turn.
    total = sum(map(cost, range(1, side.bursts)))
    assert sum(taken.turns["head"]) * taken.bursts == pytest.approx(total)


@pytest.mark.parametrize(
    ("base", "head", "stays"), [(0, 0, True), (4e7, 4e7, True), (0, 4e7, False)]
)
def test_a_side_that_fills_the_caches_does_not_work_beside_the_other(clock, base, head, stays):
    kept = {"base": base, "head": head}
    sides = [Simulated(name, clock, lambda _: 0.1, kept[name], in_process=True) for name in kept]
    take(sides, 1.5)
    assert "at once" in sides[0].asked
    assert ("time" not in sides[0].asked) == stays
