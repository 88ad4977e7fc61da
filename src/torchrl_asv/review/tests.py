"""Finds the tests of the base that reach an edited function, and makes a case of it."""

import contextlib
import itertools
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from torchrl_asv.build.builds import Build
from torchrl_asv.build.wheels import Files
from torchrl_asv.measure.hosts import Hosts
from torchrl_asv.processes.host import Job, JobError
from torchrl_asv.review.diff import Edit
from torchrl_asv.suite import Case
from torchrl_asv.versions.modules import Module
from torchrl_asv_runtime import accessors
from torchrl_asv_runtime.own_code import OwnCode

# Tiny inputs scatter widely.
THRESHOLD = 0.25
MOST_FUNCTIONS = 20
# What is collected: for each function, and of files in all.
TESTS_A_FUNCTION, MOST_BYTES = 12, 3e6
# Of one test's parameters, how many are tried.
ITEMS_A_TEST = 3
# For trying tests in all, for importing them, and for one test.
SEARCH_SECONDS, COLLECT_SECONDS, TEST_SECONDS = 25, 90, 10
# What a burst may take, unless its one test takes longer, and what timing adds to each call.
BURST_SECONDS, SECONDS_A_CALL, MOST_TESTS = 0.1, 1e-4, 6
_TEST_FILE = re.compile(r"(.*/)?(test_\w*|\w*_test)\.py")


class _Test(NamedTuple):
    file: str
    name: str


def likely_tests(files: Files, names: dict[Edit, list[str]]) -> dict[Edit, list[_Test]]:
    """Returns the tests that mention most of each edit's names, the best first.

    An edit has its own qualified name, and then those of its callers.
    """
    words = {edit: _words(own) for edit, own in names.items()}
    texts = {
        f: data.decode(errors="replace") for f, data in files.items() if _TEST_FILE.fullmatch(f)
    }
    # A word says the more, the fewer files have it.
    for own in words.values():
        own |= {word: own[word] / max(1, sum(word in t for t in texts.values())) for word in own}
    ranked = [sorted(texts, key=lambda file: -_score(own, texts[file])) for own in words.values()]
    chosen: list[str] = []
    for file in dict.fromkeys(itertools.chain(*zip(*ranked, strict=True))):
        if not chosen or sum(len(texts[own]) for own in (*chosen, file)) < MOST_BYTES:
            chosen.append(file)
    tests = {test: text for file in chosen for test, text in _tests_in(file, files[file])}
    best = {}
    for edit, own in words.items():
        in_file = {file: _score(own, texts[file]) for file in chosen}
        scores = {t: 10 * _score(own, text) + in_file[t.file] for t, text in tests.items()}
        best[edit] = sorted(tests, key=lambda test: -scores[test])[:TESTS_A_FUNCTION]
    return best


def _words(names: Sequence[str]) -> dict[str, float]:
    paths = (accessors.qualified(name).split(".") for name in names)
    parts = [(n, part.strip("_")) for n, path in enumerate(paths) for part in path]
    return {part: 0.3 if n else 1 for n, part in reversed(parts) if part not in ("", "<locals>")}


def _score(words: dict[str, float], text: str) -> float:
    return sum(weight for word, weight in words.items() if word in text)


def _tests_in(file: str, source: bytes) -> Iterator[tuple[_Test, str]]:
    """Yields each test with its text, and that of the helpers which it mentions."""
    module = Module(source)
    texts = {name: module.text_of(name).decode(errors="replace") for name in module.by_name}
    by_name = {name.rpartition(".")[2]: text for name, text in texts.items()}
    for name, text in texts.items():
        if name.rpartition(".")[2].startswith("test") and "<locals>" not in name:
            helpers = (by_name.get(word, "") for word in set(re.findall(r"\w+", text)))
            yield _Test(file, name), " ".join([name, text, *helpers])


@dataclass
class Search:
    """Tries tests on both builds, in a scratch copy, until each function has enough of them."""

    hosts: Hosts
    builds: tuple[Build, Build]
    folder: Path
    # The folders that hold pytest.
    packages: Sequence[Path]
    timeout: float
    show: Callable[[str], None]
    # By edit: why a test that was tried for it, or that reaches it, was passed over.
    reasons: dict[Edit, str] = field(default_factory=dict)

    def cases(self, likely: dict[Edit, list[_Test]]) -> dict[Edit, Case]:
        every = {test for own in likely.values() for test in own}
        files, names = sorted({t.file for t in every}), sorted({t.name for t in every})
        request = {"folder": str(self.folder), "files": files, "tests": names}
        self._preload = json.dumps([list(map(str, self.packages)), request])
        self._jobs: dict[int, Job] = {}
        self._edits = list(likely)
        self.show("Collecting TorchRL's tests")
        try:
            found = self._search(likely)
        except JobError as error:
            self.reasons |= dict.fromkeys(likely, f"the tests can't be collected: {error}")
            return {}
        finally:
            for job in self._jobs.values():
                job.stop()
        return {edit: self._case(edit, costs) for edit, costs in found.items() if costs}

    def _search(self, likely: dict[Edit, list[_Test]]) -> dict[Edit, dict[str, float]]:
        """Returns the tests that pass and reach each edit, with the seconds that they cost."""
        hosts = [self.hosts.get(build, preload=self._preload) for build in self.builds]
        for host in hosts:
            host.wait_until_ready(COLLECT_SECONDS)
        base, head = (host.run(self.hosts.stack.job("list_tests"), self.timeout) for host in hosts)
        items = defaultdict(list)
        for item in filter(head["tests"].__contains__, base["tests"]):
            items[_Test(item.partition("::")[0], base["tests"][item])].append(item)
        broken = head["files"] | base["files"]
        for edit, tests in likely.items():
            if tests and tests[0].file in broken:
                self.reasons[edit] = f"{tests[0].file} can't be collected: {broken[tests[0].file]}"
        queues = {e: [i for t in own for i in _spread(items[t])] for e, own in likely.items()}
        found: dict[Edit, dict[str, float]] = {edit: {} for edit in likely}
        tried, end = set(), time.monotonic() + SEARCH_SECONDS
        while queues and time.monotonic() < end:
            for edit, queue in list(queues.items()):
                costs = found[edit].values()
                if not queue or len(costs) >= MOST_TESTS or sum(costs) > BURST_SECONDS:
                    del queues[edit]
                elif (item := queue.pop(0)) not in tried:
                    tried.add(item)
                    for reached, cost in self._try(item, edit).items():
                        found[reached][item] = cost
        return found

    def _try(self, test: str, wanted: Edit) -> dict[Edit, float]:
        """Returns what a test costs, for each edit that it calls equally often on both sides."""
        self.show(f"Trying: {test}")
        calls, seconds = [], 0.0
        for side, name in enumerate(("base", "head")):
            try:
                reply = self._job(side).ask(test, min(self.timeout, TEST_SECONDS))
            except JobError as error:
                if job := self._jobs.pop(side, None):
                    job.stop()
                reply = {"problem": str(error), "calls": []}
            own = {(file, function): count for file, function, count in reply["calls"] if count}
            calls.append({e: own[k] for e in self._edits if (k := _place(e, side)) in own})
            if reply["problem"]:
                reason = f"{test} does not pass on the {name}: {reply['problem']}"
                self.reasons = {wanted: reason} | self.reasons | dict.fromkeys(calls[0], reason)
                return {}
            if not calls[0]:
                return {}
            seconds = max(seconds, reply["seconds"])
        base, head = calls
        for edit in (edit for edit in base if base[edit] != head.get(edit)):
            self.reasons[edit] = f"{test} calls it {base[edit]} times, then {head.get(edit, 0)}"
        return {e: seconds + SECONDS_A_CALL * n for e, n in base.items() if head.get(e) == n}

    def _job(self, side: int) -> Job:
        if side not in self._jobs:
            functions = defaultdict(list)
            for file, function in (_place(edit, side) for edit in self._edits):
                functions[file].append(function)
            host = self.hosts.get(self.builds[side], preload=self._preload)
            self._jobs[side] = host.start(self.hosts.stack.job("try_tests"), functions=functions)
            broken = self._jobs[side].receive(self.timeout)["files"]
            for edit in self._edits:
                with contextlib.suppress(KeyError):
                    self.reasons[edit] = f"its file can't be imported: {broken[edit.file]}"
        return self._jobs[side]

    def _case(self, edit: Edit, costs: dict[str, float]) -> Case:
        cheapest = sorted(costs, key=costs.__getitem__)[:MOST_TESTS]
        totals = itertools.accumulate(costs[test] for test in cheapest)
        tests = cheapest[: max(1, sum(total <= BURST_SECONDS for total in totals))]
        base, head = (
            json.dumps(asdict(OwnCode("function", file, "", tests, function=function)))
            for file, function in (_place(edit, 0), _place(edit, 1))
        )
        return Case(
            *(f"{edit.file}:{edit.function}", (), 0),
            per="call",
            threshold=THRESHOLD,
            in_process=True,
            may_have_workers=True,
            needs_extension=False,
            own=base,
            head_own=head,
            own_kind="function",
            preload=self._preload,
        )


def _place(edit: Edit, side: int) -> tuple[str, str]:
    return edit.file if side else edit.base_file or edit.file, edit.function


def _spread(items: list[str]) -> list[str]:
    """Returns a few of a test's items, from its first to its last."""
    places = (n * (len(items) - 1) // (ITEMS_A_TEST - 1) for n in range(ITEMS_A_TEST))
    return [items[place] for place in dict.fromkeys(places)] if items else []
