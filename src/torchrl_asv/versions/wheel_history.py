"""The published wheels, as a generated git repository whose hashes never change.

A hash depends on a commit's ancestors, so the wheels are chained in the order of an append-only
list, and not in whatever order the index has today. That list begins with 0.2.0, so the earlier
releases are grafted on below it.

The list is the results' own, then wheels.jsonl in this folder, then the rest of the index. To
extend that file, append the new lines of results/pypi/wheels.jsonl.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from torchrl_asv.errors import UserError
from torchrl_asv.store.files import folder_lock, replacing_folder
from torchrl_asv.store.wheels import WHEEL_LIST, Wheel, extend_wheels, read_wheels
from torchrl_asv.versions.git import Repository, run_git
from torchrl_asv.versions.index import Index
from torchrl_asv.versions.sources import WheelSource, tag

KNOWN_WHEELS = Path(__file__).with_name(WHEEL_LIST)
# Built for Python 3.9, so the index would not offer them. Their Python files run here.
EARLY_WHEELS = Path(__file__).with_name("early_wheels.jsonl")
BRANCHES = {"torchrl": "main", "torchrl-nightly": "nightly"}


class WheelHistory:
    package = "torchrl"
    branches = list(BRANCHES.values())

    def __init__(self, index: Index, results: Path, mirrors: Path, pull: bool) -> None:
        published = [w for project in BRANCHES for w in index.wheels(project)] if pull else []
        self._list = results / WHEEL_LIST
        self.wheels = extended(read_wheels(self._list), [*read_wheels(KNOWN_WHEELS), *published])
        self.repository = generate(self.wheels, mirrors, read_wheels(EARLY_WHEELS))

    def keep_list(self) -> None:
        """Store the list with the results, whose commit hashes depend on it."""
        extend_wheels(self._list, self.wheels)

    @cached_property
    def development_line(self) -> list[str]:
        return self.repository.commits(BRANCHES["torchrl-nightly"])[::-1]

    def source(self, commit: str) -> WheelSource:
        record = self.repository.text("cat-file", "blob", f"{commit}:wheel.json")
        return WheelSource.of(Wheel(**json.loads(record)), commit)

    def fork_point(self, commit: str) -> str | None:
        return None

    def addresses(self) -> list[str]:
        return []

    def pull_request(self, number: int) -> str:
        raise UserError(
            f"The published wheels have no pull request {number}. "
            "Unset TORCHRL_SOURCE, or set it to a git URL or a clone."
        )


def extended(known: Sequence[Wheel], found: Iterable[Wheel]) -> list[Wheel]:
    """Returns the known wheels, untouched, followed by the versions that they lack."""
    wheels = {tag(wheel): wheel for wheel in known}
    for wheel in found:
        wheels.setdefault(tag(wheel), wheel)
    return list(wheels.values())


def generate(wheels: Sequence[Wheel], mirrors: Path, early: Sequence[Wheel]) -> Repository:
    """Returns the history of a list. The `early` releases come before it, and change no hash."""
    # Each chain sets the branches, so the list's own comes last.
    stream = "".join([*_fast_import_commands(early), *_fast_import_commands(wheels)]).encode()
    path = mirrors / f"pypi-{hashlib.sha256(stream).hexdigest()[:12]}"
    with folder_lock(mirrors):
        if not path.exists():
            with replacing_folder(path) as draft:
                _import(draft, stream, early)
    return Repository(path)


def _import(path: Path, stream: bytes, early: Sequence[Wheel]) -> None:
    run_git("init", "--bare", "--template=", "--object-format=sha1", "-b", "main", path)
    repository = Repository(path)
    repository.raw("fast-import", "--quiet", stdin=stream)
    if early:
        # This gives the first commit of main a parent. git shows it with that, under its old hash.
        repository.raw("config", "core.useReplaceRefs", "true")
        repository.raw("replace", "--graft", repository.commits("main")[-1], tag(early[-1]))


def _fast_import_commands(wheels: Sequence[Wheel]) -> Iterator[str]:
    """Yields the history for git fast-import. Any edit changes every hash, and orphans results."""
    lines: dict[str, list[tuple[Version, int]]] = {project: [] for project in BRANCHES}
    for mark, wheel in enumerate(wheels, start=1):
        version, line = Version(wheel.version), lines[wheel.project]
        earlier = [known_mark for known, known_mark in line if known < version]
        subject, content = f"{wheel.project} {wheel.version}\n", json.dumps(wheel.record()) + "\n"
        yield f"commit refs/tags/{tag(wheel)}\nmark :{mark}\n"
        yield f"committer torchrl-asv <> {wheel.uploaded} +0000\ndata {len(subject)}\n{subject}"
        if earlier:
            yield f"from :{earlier[-1]}\n"
        yield f"M 100644 inline wheel.json\ndata {len(content)}\n{content}\n"
        # A late patch to an old series stays off the branch, as its tag would in git.
        if len(earlier) == len(line):
            line.append((version, mark))
    for project, line in lines.items():
        if line:
            yield f"reset refs/heads/{BRANCHES[project]}\nfrom :{line[-1][1]}\n\n"
