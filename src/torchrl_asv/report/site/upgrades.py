"""The finding between any two versions of one case on one machine, for every page."""

from collections.abc import Iterator
from itertools import combinations

from torchrl_asv.judge.verdict import reverse
from torchrl_asv.judge.versions import Plateaus
from torchrl_asv.report.site.archive import Setup
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.records import Record

_FIGURES = ("ratio", "low", "high", "base_value", "head_value")


class Upgrades:
    def __init__(self, setup: Setup, number: int) -> None:
        case, readings = setup.cases[number], setup.readings.get(number, {})
        self.plateaus = Plateaus(case, setup.lines if readings else [], readings)
        # Those that a reader is likely to pick. Among all commits, some two would differ by chance.
        releases = set(setup.places.releases)
        usual = [p.commit for p in setup.versions if p in releases or p == setup.newest]
        # By their two commits: the findings that take the place of the plateaus'.
        self.direct = {(found.before, found.commit): found for found in self.plateaus.hidden(usual)}
        checks = *setup.checks.get(number, ()), *setup.confirmed.get(number, ())
        on_a_branch = (p.commit for p in setup.versions if p in releases and not p.is_beside)
        self._checked = [commit for commit in on_a_branch if checks and commit in readings]
        for check in checks:
            ends = check.before, check.commit
            stored = self.finding(*ends) if readings.keys() >= set(ends) else None
            if settles(check, stored):
                self.direct[ends] = check

    def finding(self, before: str, commit: str) -> Finding | None:
        """Returns that of two versions with a number, unless those are of different kinds."""
        if backward := self.direct.get((commit, before)):
            return reverse(backward)
        return self.direct.get((before, commit)) or self.plateaus.between(before, commit)

    def changes(self) -> Iterator[Finding]:
        """Yields the changes that may lie on no listed move from one plateau to the next.

        A paired run can clear such a move, while releases on either side of it still differ.
        """
        for before, commit in dict.fromkeys([*self.direct, *combinations(self._checked, 2)]):
            if (found := self.finding(before, commit)) and found.has_changed:
                yield found.replace(before=before, commit=commit)

    def record(self) -> Record:
        """Returns the same as two tables, in which a page looks two versions up."""
        used, direct = range(len(self.plateaus.plateaus)), self.direct.values()
        return {
            "direct": {
                f"{f.before} {f.commit}": shown(f) for f in (*map(reverse, direct), *direct)
            },
            "plateaus": [[shown(self.plateaus.finding(old, new)) for new in used] for old in used],
        }


def settles(check: Finding, stored: Finding | None) -> bool:
    """Says whether a paired run counts in place of the stored numbers of the same two versions.

    One that looked only for large changes leaves a smaller one within its interval standing.
    """
    if check.verdict != "same":
        return check.has_changed
    if stored is None or not stored.has_changed:
        return True
    return not (check.low or 0) <= (stored.ratio or 1) <= (check.high or 0)


def shown(finding: Finding | None) -> Record | None:
    """Returns the figures of a finding, the same for every page."""
    if finding is None:
        return None
    figures = {name: getattr(finding, name) for name in _FIGURES}
    short = {name: value and float(f"{value:.5g}") for name, value in figures.items()}
    return short | {name: getattr(finding, name) for name in ("verdict", "threshold", "pairs")}
