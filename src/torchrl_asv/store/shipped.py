"""The results that come with the package. Only the site reads them, beside the user's own."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from torchrl_asv.store.commit_counts import CommitCounts
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.logs import Log
from torchrl_asv.store.records import Model, read_models
from torchrl_asv.store.runs import Run, result_files

# A results folder of `pypi`, with its commits' tags, and the counts of upstream's commits.
FOLDER = Path(__file__).parents[1] / "shipped"
TAGS_FILE, COUNTS_FILE = "tags.jsonl", "commits.jsonl"
# Before the name of the machine that measured them, which a user's own may share.
PREFIX = "shipped-"
# The counts are a machine of their own, so that no series joins them with counts taken otherwise.
COUNTS_MACHINE = f"{PREFIX}commit-counts"


class Tag(Model):
    commit: str
    tag: str


def is_shipped(machine: str) -> bool:
    return machine.startswith(PREFIX)


class Shipped:
    """The shipped results for a history with these tags. With None for the tags, there are none."""

    def __init__(self, tags: Mapping[str, str] | None) -> None:
        listed = read_models(FOLDER / TAGS_FILE, Tag)
        # The wheels whose tags the history has, with its own commits for them.
        self.wheels = {own.commit: tags[own.tag] for own in listed if tags and own.tag in tags}
        self._counts = [] if tags is None else read_models(FOLDER / COUNTS_FILE, CommitCounts)
        # Upstream's commits, oldest first, whether or not the history has them.
        self.commits = [counted for counts in self._counts for counted in counts.commits]

    def runs(self) -> Iterator[Run]:
        for commit, own in self.wheels.items():
            for run in map(Run.read, result_files(FOLDER, commit)):
                run.data.commit_hash = own
                yield run
        for counts in self._counts:
            yield from counts.runs(FOLDER, COUNTS_MACHINE)

    def findings(self, log: Log) -> list[Finding]:
        """Returns the lines of one of the folder's logs."""
        known = (f for f in log.latest() if {f.before, f.commit} <= self.wheels.keys())
        return [
            f.replace(before=self.wheels[f.before], commit=self.wheels[f.commit]) for f in known
        ]
