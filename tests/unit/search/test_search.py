"""Blame's search and attribution on simulated histories, whose steps are known."""

import math
import random

import pytest
from helpers import wheel

from torchrl_asv.measure.sampler import Sample
from torchrl_asv.search.attribution import Attribution
from torchrl_asv.search.bisection import MAX_FAILURES, next_probe
from torchrl_asv.search.evidence import Confirmer, Side
from torchrl_asv.search.line_search import Search
from torchrl_asv.store.wheels import TensordictCommit, date_of
from torchrl_asv.suite import Case


class Simulated:
    case = Case("simulated.time_it", (), 0)

    def __init__(self, seed, time, calls=lambda side: 100, broken=lambda side: False, noise=0.03):
        self.seed, self.time, self.calls, self.broken, self.noise = seed, time, calls, broken, noise
        self.pairs = set()

    def absence(self, side):
        return "broken" if self.broken(side) else None

    def sample(self, base, head, number):
        assert not self.broken(base)
        assert not self.broken(head)
        self.pairs.add((base, head, number))
        error = random.Random(repr((self.seed, base, head, number))).gauss(0, self.noise)
        return Sample(self.time(base), self.time(head) * math.exp(error))


def stepping(factors):
    return lambda side: math.prod(f for at, f in factors.items() if int(side.commit) >= at)


def search(probe, commits=200, hints=()):
    searching = Search(Confirmer(probe, 0.05, 1), [Side(str(i)) for i in range(commits)])
    return [found[:3] for found in searching.changes(*searching.usable_ends(), hints)]


@pytest.mark.parametrize("seed", range(40))
def test_exactly_the_planted_changes_are_named(seed):
    calls, waiting, speed_up = random.Random(seed).sample(range(1, 200), 3)
    counted = {calls: 1.6, speed_up: 0.8}
    probe = Simulated(seed, stepping(counted | {waiting: 1.25}), stepping(counted))
    assert search(probe) == [("step", at - 1, at) for at in sorted([calls, waiting, speed_up])]
    assert len(probe.pairs) < 150


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.3])
def test_no_change_names_nobody_however_noisy(noise):
    for seed in range(100):
        found = search(Simulated(seed, stepping({}), noise=noise))
        assert [kind for kind, *_ in found if kind == "step"] == []


def test_calls_alone_name_nobody():
    assert search(Simulated(0, stepping({}), stepping({70: 1.3}))) == [("calls only", 69, 70)]


def test_a_drift_is_not_pinned_on_a_commit():
    assert search(Simulated(0, lambda side: 1.003 ** int(side.commit))) == [("gradual", 0, 199)]


def test_broken_commits_are_stepped_over_or_give_the_range():
    def broken(side):
        return int(side.commit) in (0, 49, 50, 51, 99, 121, 199)

    probe = Simulated(0, stepping({50: 1.5, 120: 1.5}), stepping({50: 1.5}), broken)
    assert search(probe) == [("step", 48, 52), ("step", 119, 120)]


def test_a_feature_that_old_versions_lack_moves_the_start():
    probe = Simulated(0, stepping({78: 2}), broken=lambda side: int(side.commit) < 77)
    assert search(probe) == [("step", 77, 78)]


def test_a_broken_commit_in_the_middle_does_not_move_a_broken_start():
    probe = Simulated(0, stepping({40: 2}), broken=lambda side: int(side.commit) in (0, 1, 100))
    assert search(probe) == [("step", 39, 40)]


def test_a_regression_and_its_fix_are_found_from_stored_counts():
    both = stepping({20: 2, 23: 0.5})
    assert search(Simulated(0, both, both)) == []
    assert search(Simulated(0, both, both), hints=[21]) == [("step", 19, 20), ("step", 22, 23)]


def test_waiting_that_comes_and_goes_inside_a_span_is_found():
    probe = Simulated(0, stepping({30: 1.5, 110: 1 / 1.5, 190: 2}), stepping({190: 2}))
    assert search(probe) == [("step", at - 1, at) for at in (30, 110, 190)]


def test_a_long_broken_stretch_is_given_up():
    failed = []
    while (probe := next_probe(0, 10_000, failed)) is not None:
        failed.append(probe)
    assert len(failed) == len(set(failed)) == MAX_FAILURES


RELEASES = [wheel("tensordict", f"0.{minor}.0", 100 * minor) for minor in (1, 2, 3)]
NIGHTLIES = [wheel("tensordict-nightly", f"2026.1.{day}", 10 * day + 5) for day in range(10, 30)]
PUBLISHED = sorted(RELEASES + NIGHTLIES, key=lambda w: w.uploaded)


def cause_of(seed, torchrl, tensordict, broken=lambda side: False):
    def time(side):
        return torchrl ** int(side.commit) * tensordict ** (side.tensordict.uploaded >= 245)

    confirm = Confirmer(Simulated(seed, time, broken=broken), 0.05, 1)
    old, new = Side("0", RELEASES[0]), Side("1", RELEASES[-1])
    return Attribution(confirm, confirm(old, new), PUBLISHED).of(old, new, False)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("torchrl", "tensordict", "project"),
    [
        (1.4, 1, "torchrl"),
        (1, 1.4, "tensordict"),
        (1, 0.7, "tensordict"),
        (1.4, 1.4, "both"),
        (2, 0.8, "torchrl"),
    ],
)
def test_the_swaps_tell_the_projects_apart(seed, torchrl, tensordict, project):
    cause = cause_of(seed, torchrl, tensordict)
    assert cause.project == project
    narrowed = cause.tensordict_step
    if project == "torchrl":
        assert narrowed is None
    else:
        assert (narrowed.before, narrowed.after, narrowed.adjacent) == (
            "2026.1.23",
            "2026.1.24",
            True,
        )


def test_one_swap_is_enough_and_none_clears_nobody():
    def needs_new(side):
        return side.commit == "1" and side.tensordict != RELEASES[-1]

    def needs_own(side):
        return side.tensordict != RELEASES[-int(side.commit)]

    assert cause_of(0, 1, 1.4, needs_new).project == "tensordict"
    cause = cause_of(0, 1, 1.4, needs_own)
    assert (cause.project, cause.swaps, cause.tensordict_step) == ("both", [], None)


@pytest.mark.parametrize(
    ("torchrl", "tensordict", "new_runs_from", "project", "narrowed_to"),
    [
        (1.4, 1, 250, "torchrl", None),
        (1, 1.4, 250, "tensordict", "2026.1.24"),
        (1.4, 1.4, 250, "both", "2026.1.24"),
        (1, 1.4, 300, "tensordict", "2026.1.24"),
        # The last tensordicts, which the old torchrl can't run with, may have done it.
        (1.4, 1, 300, "both", None),
    ],
)
def test_a_nightly_stands_in_where_no_swap_runs(
    torchrl, tensordict, new_runs_from, project, narrowed_to
):
    def broken(side):
        uploaded = side.tensordict.uploaded
        return uploaded > 270 if side.commit == "0" else uploaded < new_runs_from

    cause = cause_of(0, torchrl, tensordict, broken)
    assert cause.project == project
    assert (cause.tensordict_step and cause.tensordict_step.after) == narrowed_to
    assert (cause.bridge.tensordict if cause.bridge else cause.swaps[0].stand_in) == "2026.1.26"


@pytest.mark.parametrize(
    ("patch_has", "expected"),
    [(200, ("2026.1.22", "2026.1.23")), (280, ("2026.1.28", "2026.1.29"))],
)
def test_the_largest_part_is_found_even_in_a_nightly_older_than_a_patch(patch_has, expected):
    patch = wheel("tensordict", "0.2.1", 280)

    def cost(side):
        content = patch_has if side.tensordict == patch else side.tensordict.uploaded
        return math.prod(f for at, f in {210: 0.9, 230: 0.6, 290: 0.75}.items() if content >= at)

    confirm = Confirmer(Simulated(0, cost, cost), 0.05, 1)
    old, new = Side("0", patch), Side("0", RELEASES[-1])
    published = sorted([*PUBLISHED, patch], key=lambda w: w.uploaded)
    step = Attribution(confirm, confirm(old, new), published).of(old, new, True).tensordict_step
    assert (step.before, step.after, step.adjacent) == (*expected, True)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("ends", ["commits", "releases"])
def test_a_change_is_followed_into_the_commits_of_tensordict(seed, ends):
    commits = [TensordictCommit(f"c{n}", f"t{n}", 99.5 + n, f"0+g{n}") for n in range(201)]
    planted = random.Random(seed).choice(commits[1:100] + commits[102:])

    def cost(side):
        return 1.4 ** (date_of(side.tensordict) >= planted.date)

    confirm, line = (
        Confirmer(Simulated(seed, cost), 0.05, 1),
        commits if ends == "commits" else RELEASES,
    )
    old, new = Side("0", line[0]), Side("1", line[-1])
    published = sorted(RELEASES + commits, key=date_of)
    cause = Attribution(confirm, confirm(old, new), published).of(old, new, False)
    step = cause.tensordict_step
    assert (cause.project, step.commit, step.adjacent) == ("tensordict", planted.commit, True)
