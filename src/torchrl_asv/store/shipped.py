"""The results that come with the package. Only the site reads them, beside the user's own."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from torchrl_asv.store.finding import Finding
from torchrl_asv.store.logs import Log
from torchrl_asv.store.records import Model, read_models
from torchrl_asv.store.runs import Run, result_files

# A results folder of `pypi`, with a list of its commits' tags.
FOLDER = Path(__file__).parents[1] / "shipped"
TAGS_FILE = "tags.jsonl"
# Before the name of the machine that measured them, which a user's own may share.
PREFIX = "shipped-"


class Tag(Model):
    commit: str
    tag: str


def is_shipped(machine: str) -> bool:
    return machine.startswith(PREFIX)


class Shipped:
    """Those of the shipped results whose tags a history has, at its own commits for them."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        listed = read_models(FOLDER / TAGS_FILE, Tag)
        self.commits = {entry.commit: tags[entry.tag] for entry in listed if entry.tag in tags}

    def runs(self) -> Iterator[Run]:
        for commit, own in self.commits.items():
            for run in map(Run.read, result_files(FOLDER, commit)):
                run.data.commit_hash = own
                yield run

    def findings(self, log: Log) -> list[Finding]:
        """Returns the lines of one of the folder's logs."""
        known = (f for f in log.latest() if {f.before, f.commit} <= self.commits.keys())
        return [
            f.replace(before=self.commits[f.before], commit=self.commits[f.commit]) for f in known
        ]
