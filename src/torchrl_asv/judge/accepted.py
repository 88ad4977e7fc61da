"""Says which slowdowns a maintainer has accepted. It never changes a verdict."""

import re
from pathlib import Path

from torchrl_asv.errors import UserError
from torchrl_asv.store.accepted import ACCEPTED_FILE, Acceptance, read_acceptances
from torchrl_asv.store.finding import Finding
from torchrl_asv.suite import as_regex

# As git prints it. Fewer digits would match other commits too.
SHORTEST_HASH = 7


class Accepted:
    """The acceptances of one results folder."""

    def __init__(self, results: Path) -> None:
        self._path = results / ACCEPTED_FILE
        self._used: set[int] = set()
        acceptances = read_acceptances(results)
        try:
            self._patterns = [(own, as_regex(own.benchmark or "")) for own in acceptances]
        except UserError as error:
            raise UserError(f"{self._path} is wrong. {error}") from None

    def reason(self, finding: Finding) -> str | None:
        """Returns why a slowdown is accepted, or None if it is not."""
        matching = [
            index
            for index, (own, pattern) in enumerate(self._patterns)
            if finding.verdict == "slower"
            and _names(own, finding)
            and re.search(pattern, finding.case)
        ]
        self._used.update(matching)
        return self._patterns[matching[0]][0].reason if matching else None

    def warnings(self) -> list[str]:
        """Returns one for each acceptance that has matched none of the findings asked about."""
        return [
            f"Slowdown {index + 1} of {self._path} accepts nothing: none is known at {own.commit}"
            f"{f' in {own.benchmark}' if own.benchmark else ''}. Copy its tag, or at least "
            f"{SHORTEST_HASH} digits of its hash, and its case from the Changes page."
            for index, (own, _) in enumerate(self._patterns)
            if index not in self._used
        ]


def _names(acceptance: Acceptance, finding: Finding) -> bool:
    name, step = acceptance.commit.lower(), finding.tensordict_step
    hashes = (finding.commit, step.commit or "" if step else "")
    is_hash = len(name) >= SHORTEST_HASH and any(own.startswith(name) for own in hashes)
    return is_hash or name.removeprefix("v") == finding.label.lower().removeprefix("v")
