"""Finds the project behind a change, by running each tensordict under each torchrl.

Where neither torchrl runs with the other's tensordict, it takes the last nightly that the old one
runs with. If the new one runs with that too, the two are compared on it. If not, the nightly stands
in for the new tensordict, which can clear torchrl but never tensordict.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from torchrl_asv.measure.side import NotMeasuredError
from torchrl_asv.search.evidence import Confirmer, Side, rough_estimates, rough_size, scatter_of
from torchrl_asv.search.narrowing import furthest, narrow
from torchrl_asv.store.finding import Bridge, Finding, ProjectName, Swap, TensordictStep
from torchrl_asv.store.wheels import Tensordict

MIN_PAIRS, MAX_PAIRS = 2, 8
# A project is cleared if it makes less than the first share, and surely under the second.
MINOR_SHARE, BOUNDING_SHARE = 1 / 3, 1 / 2
# By the share of a change that a swap of tensordict makes.
_CLEARED: dict[str, Literal["torchrl", "tensordict"]] = {"little": "tensordict", "most": "torchrl"}


class _Part(NamedTuple):
    """How much of a change lies between two sides."""

    ratio: float
    share: Literal["little", "some", "most", "uncertain"]


@dataclass
class Attribution:
    """Finds the cause of one change. Its sides name their tensordict, one of the `published`."""

    confirm: Confirmer
    change: Finding
    published: Sequence[Tensordict]

    def of(self, old: Side, new: Side, is_same_torchrl: bool) -> Finding:
        """Returns the change with its project, and the runs that show it."""
        held: dict[Literal["old", "new"], tuple[Side, Side]] = {
            "old": (old, replace(old, tensordict=new.tensordict)),
            "new": (replace(new, tensordict=old.tensordict), new),
        }
        if is_same_torchrl:
            return self._cause("tensordict", self._narrow(*held["old"]))
        swaps = [swap for which, sides in held.items() if (swap := self._swap(which, *sides))]
        if not swaps:
            return self._by_stand_in(old, new)
        cleared = {swap.clears for swap in swaps if swap.is_certain}
        project: ProjectName = "both"
        if cleared in ({"tensordict"}, {"torchrl"}):
            project = "torchrl" if cleared == {"tensordict"} else "tensordict"
        guilty = [swap for swap in swaps if swap.is_certain and swap.clears != "tensordict"]
        step = self._narrow(*held[guilty[0].torchrl], guilty[0].ratio) if guilty else None
        return self._cause(project, step, swaps=swaps)

    def _by_stand_in(self, old: Side, new: Side) -> Finding:
        """Returns the cause where no swap runs, by way of a nightly between the tensordicts."""
        assert new.tensordict
        reached = furthest(self.confirm, old, new.tensordict, self.published)
        if reached == old:
            return self._cause("both")
        assert reached.tensordict
        version, crossed = reached.tensordict.version, replace(new, tensordict=reached.tensordict)
        if part := self._part(reached, crossed):
            is_certain = part.share != "uncertain"
            bridge = Bridge(tensordict=version, ratio=part.ratio, is_certain=is_certain)
            if part.share in ("most", "uncertain"):
                return self._cause("torchrl" if is_certain else "both", bridge=bridge)
            step = self._narrow(old, reached) or self._narrow(crossed, new)
            return self._cause(
                "tensordict" if part.share == "little" else "both", step, bridge=bridge
            )
        if (swap := self._swap("old", old, reached)) is None:
            return self._cause("both")
        swap.stand_in = version
        # What this leaves unexplained may be either project's, so it can't clear tensordict.
        if swap.clears != "torchrl":
            return self._cause("both", swaps=[swap.replace(clears=None, is_certain=False)])
        return self._cause("tensordict", self._narrow(old, reached), swaps=[swap])

    def _cause(
        self, project: ProjectName, step: TensordictStep | None = None, **runs: object
    ) -> Finding:
        return self.change.replace(project=project, tensordict_step=step, **runs)

    def _narrow(self, base: Side, head: Side, ratio: float = 0) -> TensordictStep | None:
        size = math.log(ratio) if ratio else self.change.log_ratio
        return narrow(self.confirm, base, head, size, scatter_of(self.change), self.published)

    def _swap(self, torchrl: Literal["old", "new"], base: Side, head: Side) -> Swap | None:
        if (part := self._part(base, head)) is None:
            return None
        clears, is_certain = _CLEARED.get(part.share), part.share != "uncertain"
        return Swap(torchrl=torchrl, ratio=part.ratio, clears=clears, is_certain=is_certain)

    def _part(self, base: Side, head: Side) -> _Part | None:
        """Returns how much of the change lies between two sides, or None if one doesn't run."""
        probe, whole = self.confirm.probe, rough_size(self.change)
        if probe.absence(base) or probe.absence(head):
            return None
        size, sign = abs(whole.centre), math.copysign(1, whole.centre)
        bound = max(BOUNDING_SHARE * size, min(self.confirm.limit, size))
        looks = rough_estimates(probe, base, head, MAX_PAIRS, scatter_of(self.change))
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
