"""The finding between any two versions on one machine, for the front page and the upgrade page."""

from torchrl_asv.judge.verdict import reverse
from torchrl_asv.judge.versions import Plateaus
from torchrl_asv.report.site.archive import Archive, Setup
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record
from torchrl_asv.store.shipped import is_shipped

_SHOWN = {"ratio", "low", "high", "verdict", "machine"}


class Upgrades:
    def __init__(self, archive: Archive, setup: Setup, checks: list[Finding]) -> None:
        self.plateaus = {
            number: Plateaus(archive.cases[number], setup.lines, readings)
            for number, readings in setup.readings.items()
            if archive.is_subject(number)
        }
        # Those that a reader is likely to pick: the releases and the newest.
        newest = (place for number in self.plateaus for place in setup.versions(number)[-1:])
        self._usual = sorted({place.commit for place in (*archive.places.releases, *newest)})
        # A ratio holds on another machine too, but a shipped one never stands for the site's own.
        alike = [c for c in checks if is_shipped(c.machine) == setup.description["shipped"]]
        settled = [check for check in alike if check.verdict != "unknown"]
        self._paired = {
            (archive.number_of(found), found.before, found.commit): found
            for found in sorted(
                [*map(reverse, settled), *settled], key=lambda c: c.machine == setup.machine
            )
        }

    def finding(self, number: int, before: str, commit: str) -> Finding | None:
        """Returns that of a paired run of the two, or else that of their stored numbers."""
        paired = self._paired.get((number, before, commit))
        return paired or self.plateaus[number].between(before, commit)

    def record(self) -> Record:
        """Returns the same for a page: the findings of paired runs and stored numbers."""
        return {
            "paired": {" ".join(map(str, key)): _shown(f) for key, f in self._paired.items()},
            "direct": {
                f"{number} {before} {commit}": _shown(found)
                for number, own in self.plateaus.items()
                for before, commit, found in own.hidden(self._usual)
            },
            "stored": {number: _table(own) for number, own in self.plateaus.items()},
        }


def _table(plateaus: Plateaus) -> dict[int, object]:
    used = range(len(plateaus.plateaus))
    return {base: {head: _shown(plateaus.finding(base, head)) for head in used} for base in used}


def _shown(finding: Finding | None) -> Record | None:
    return finding.model_dump(include=_SHOWN, exclude_unset=True) if finding else None
