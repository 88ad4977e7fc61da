"""The tensordicts that there are to choose from: wheels, and commits if its git is at hand."""

from dataclasses import dataclass
from functools import cached_property

from torchrl_asv.errors import UserError
from torchrl_asv.resolve import matching
from torchrl_asv.resolve.matching import Bounds
from torchrl_asv.store.wheels import Tensordict, Wheel, date_of
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.sources import Source, WheelSource
from torchrl_asv.versions.tensordict_history import TensordictHistory


@dataclass
class Tensordicts:
    index: Index
    git: TensordictHistory | None

    def by_date(self, date: int, bounds: Bounds) -> list[Tensordict]:
        """Returns those of a date, best first, that don't go backwards from the bounds."""
        (low, high), near = bounds, self._near(date)
        if low and date_of(near[0]) < date_of(low):
            near = [low, *self._near(date_of(low))]
        elif high and date_of(near[0]) > date_of(high):
            near = [high, *self._near(date_of(high))]
        # A bound has passed for a commit nearby, and the steps may have jumped over it.
        dates = [date_of(tensordict) for tensordict in near]
        near += [
            bound for bound in (high, low) if bound and min(dates) < date_of(bound) < max(dates)
        ]
        first, *others = dict.fromkeys(near)
        return [first, *(other for other in others if matching.is_within(other, bounds))]

    def source(self, tensordict: Tensordict) -> Source:
        if isinstance(tensordict, Wheel):
            return WheelSource.of(tensordict)
        if self.git is None:
            raise UserError(
                f"These results were measured with tensordict's commit {tensordict.version}. "
                "Set TENSORDICT_SOURCE to its repository."
            )
        return self.git.matched(tensordict)

    def identify(self, source: Source | None) -> Tensordict | None:
        """Returns a source as a match. A folder, or a commit off main, can't be one."""
        if isinstance(source, WheelSource):
            return source.wheel
        commits = self.git.commits if self.git and source else ()
        return next((c for c in commits if source and c.commit == source.commit), None)

    @cached_property
    def searchable(self) -> list[Tensordict]:
        """What a change can be narrowed to, oldest first: releases, and commits or nightlies."""
        if self.git:
            return sorted([*self.index.wheels("tensordict"), *self.git.commits], key=date_of)
        return [*matching.published_tensordicts(self.index)]

    @cached_property
    def wheels_along_main(self) -> list[Wheel]:
        return matching.along_main(matching.published_tensordicts(self.index))

    def _near(self, date: int) -> list[Tensordict]:
        if self.git:
            self.git.require_date(date)
            return [*matching.match_commit(date, self.git.commits)]
        return [*matching.match_by_date(date, self.wheels_along_main)]
