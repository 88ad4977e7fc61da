"""Corrects stored matches that go backwards, which would show as a change that never happened."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from torchrl_asv.errors import UserError
from torchrl_asv.resolve import matching
from torchrl_asv.store.files import folder_lock
from torchrl_asv.store.superseding import supersede
from torchrl_asv.store.wheels import Match, Matches, Wheel
from torchrl_asv.versions.base import History
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.wheel_history import WheelHistory


@dataclass
class Correction:
    history: History
    index: Index
    say: Callable[[str], None]

    def is_due(self, results: Path) -> bool:
        matches = Matches(results)
        if not (stored := matches.all()):
            return False
        line = self.history.development_line
        return bool(self._patches(matches) or matching.out_of_order(line, stored))

    def apply(self, results: Path) -> None:
        """Removes each wrong match, so that its commit gets a new one, and keeps its numbers."""
        if not self.is_due(results):
            return
        with folder_lock(results):
            matches = Matches(results)
            stored, verdicts = matches.all(), self._judge(self._patches(matches))
            wrong = {commit for commit, is_on_main in verdicts.items() if not is_on_main}
            rest = {commit: match for commit, match in stored.items() if commit not in wrong}
            wrong |= matching.out_of_order(self.history.development_line, rest)
            supersede(results, {commit: stored[commit].version for commit in wrong}, self.say)
            # Last, so that an interrupted correction is made again.
            matches.settle(wrong, verdicts)
        if wrong:
            labels = sorted(map(self.history.repository.label, wrong))
            more = f" and {len(labels) - 3} more" * (len(labels) > 3)
            self.say(
                f"The tensordict of {', '.join(labels[:3])}{more} was out of order along the "
                "branch. The numbers are kept, marked as superseded. `backfill` or `asv run` "
                "measures anew, with the right one."
            )

    def _patches(self, matches: Matches) -> list[Match]:
        """Returns the patch releases that an earlier format chose by date."""
        patches = [m for m in matches.read() if not m.is_on_main and _is_patch(m.tensordict)]
        if patches and isinstance(self.history, WheelHistory):
            nightlies = set(self.history.development_line)
            return [match for match in patches if match.commit in nightlies]
        return patches

    def _judge(self, patches: list[Match]) -> dict[str, bool]:
        try:
            published = matching.published_tensordicts(self.index) if patches else []
        except UserError as error:
            self.say(f"Results with patch releases of tensordict stay unchecked for now. {error}")
            return {}
        versions = {wheel.version for wheel in matching.along_main(published)}
        return {match.commit: match.tensordict.version in versions for match in patches}


def _is_patch(tensordict: object) -> bool:
    if not isinstance(tensordict, Wheel) or tensordict.is_nightly:
        return False
    return Version(tensordict.version).micro > 0
