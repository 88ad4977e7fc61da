"""Finds the project behind a change, by running each tensordict under each torchrl."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from torchrl_asv.measure.culprit import Bridge, Cause, Swap
from torchrl_asv.measure.outcome import Outcome
from torchrl_asv.measure.pair import NotMeasuredError
from torchrl_asv.search.evidence import (
    Judge,
    RoughEstimate,
    Side,
    log_ratios_of,
    rough_estimates,
    scatter_of,
)
from torchrl_asv.search.narrowing import furthest, narrow
from torchrl_asv.store.findings import ProjectName
from torchrl_asv.store.wheels import Tensordict

MIN_PAIRS, MAX_PAIRS = 2, 8
# A project is cleared if it makes less than the first share, and surely under the second.
MINOR_SHARE, BOUNDING_SHARE = 1 / 3, 1 / 2


class _Part(NamedTuple):
    """How much of a change lies between two sides."""

    ratio: float
    share: Literal["little", "some", "most", "uncertain"]


def attribute(
    judge: Judge,
    old: Side,
    new: Side,
    change: Outcome,
    is_same_torchrl: bool,
    published: Sequence[Tensordict],
) -> Cause:
    """Returns a change's cause. Both sides name their tensordict, one of the `published`."""
    assert old.tensordict and new.tensordict
    if old.tensordict == new.tensordict:
        return Cause("torchrl")
    held = {
        "old": (old, replace(old, tensordict=new.tensordict)),
        "new": (replace(new, tensordict=old.tensordict), new),
    }
    if is_same_torchrl:
        size = RoughEstimate.at(log_ratios_of(change)).centre
        return Cause(
            "tensordict", (), narrow(judge, *held["old"], size, scatter_of(change), published)
        )

    tried = (_swap(judge, "old", *held["old"], change), _swap(judge, "new", *held["new"], change))
    swaps = tuple(filter(None, tried))
    if not swaps:
        return _attribute_by_stand_in(judge, old, new, change, published)
    cleared = {swap.clears for swap in swaps if swap.is_certain}
    project: ProjectName = "both"
    if cleared in ({"tensordict"}, {"torchrl"}):
        project = "torchrl" if cleared == {"tensordict"} else "tensordict"
    guilty = [swap for swap in swaps if swap.is_certain and swap.clears != "tensordict"]
    if not guilty:
        return Cause(project, swaps)
    size = math.log(guilty[0].ratio)
    return Cause(
        project, swaps, narrow(judge, *held[guilty[0].torchrl], size, scatter_of(change), published)
    )


def _attribute_by_stand_in(
    judge: Judge, old: Side, new: Side, change: Outcome, published: Sequence[Tensordict]
) -> Cause:
    """Returns the cause where no swap runs, by way of a nightly between the two tensordicts."""
    assert new.tensordict
    reached = furthest(judge, old, new.tensordict, published)
    if reached == old:
        return Cause("both")
    assert reached.tensordict
    version, crossed = reached.tensordict.version, replace(new, tensordict=reached.tensordict)
    size, scatter = RoughEstimate.at(log_ratios_of(change)).centre, scatter_of(change)

    if part := _part(judge, reached, crossed, change):
        bridge = Bridge(version, part.ratio, part.share != "uncertain")
        if part.share in ("most", "uncertain"):
            return Cause("torchrl" if part.share == "most" else "both", bridge=bridge)
        legs = ((old, reached), (crossed, new))
        found = (narrow(judge, *leg, size, scatter, published) for leg in legs)
        project: ProjectName = "tensordict" if part.share == "little" else "both"
        return Cause(project, (), next(filter(None, found), None), bridge)

    if (swap := _swap(judge, "old", old, reached, change)) is None:
        return Cause("both")
    # What this leaves unexplained may be either project's, so it can't clear tensordict.
    if swap.clears != "torchrl":
        return Cause("both", (Swap("old", swap.ratio, None, False, version),))
    narrowed = narrow(judge, old, reached, size, scatter, published)
    return Cause("tensordict", (replace(swap, stand_in=version),), narrowed)


def _swap(
    judge: Judge, torchrl: Literal["old", "new"], base: Side, head: Side, change: Outcome
) -> Swap | None:
    match _part(judge, base, head, change):
        case (ratio, "little"):
            return Swap(torchrl, ratio, "tensordict", True)
        case (ratio, "most"):
            return Swap(torchrl, ratio, "torchrl", True)
        case (ratio, share):
            return Swap(torchrl, ratio, None, share == "some")
    return None


def _part(judge: Judge, base: Side, head: Side, change: Outcome) -> _Part | None:
    """Returns how much of a change lies between two sides, or None if one doesn't run."""
    if judge.probe.absence(base) or judge.probe.absence(head):
        return None
    whole = RoughEstimate.at(log_ratios_of(change))
    size, sign = abs(whole.centre), math.copysign(1, whole.centre)
    bound = max(BOUNDING_SHARE * size, min(judge.limit, size))
    looks = rough_estimates(judge.probe, base, head, MAX_PAIRS, scatter_of(change))
    try:
        for centre, margin in itertools.islice(looks, MIN_PAIRS - 1, None):
            ratio, inside, rest = math.exp(centre), sign * centre, size - sign * centre
            rest_margin = math.hypot(margin, whole.margin)
            if inside < MINOR_SHARE * size and inside + margin < bound:
                return _Part(ratio, "little")
            if rest < MINOR_SHARE * size and rest + rest_margin < bound:
                return _Part(ratio, "most")
            if min(inside - margin, rest - rest_margin) > MINOR_SHARE * size:
                break
    except NotMeasuredError:
        return None
    return _Part(ratio, "some" if inside > margin and rest > rest_margin else "uncertain")
