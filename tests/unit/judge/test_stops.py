from types import SimpleNamespace

import pytest

from torchrl_asv.judge.stops import stops
from torchrl_asv.store.notes import Notes

BROKEN, LATE = "ValueError: broken", "timed out after 9 s"


def run(commit, outcome, version="1"):
    failed = outcome if isinstance(outcome, str) else None
    reading = SimpleNamespace(value=None if failed else outcome, failed=failed, skipped=None)
    return SimpleNamespace(
        commit=commit,
        names=["b"],
        row=lambda name: SimpleNamespace(version=version),
        readings=lambda name, version: {(): reading},
        notes=Notes(failed={"b": failed} if failed else {}),
    )


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([1, 1, BROKEN, BROKEN], ["bc"]),
        ([1, BROKEN, 1], []),
        ([1, BROKEN, 1, BROKEN], ["cd"]),
        ([BROKEN, BROKEN], []),
        ([1, LATE], []),
        ([1, LATE, LATE], ["ab"]),
    ],
)
def test_a_case_has_stopped_if_it_had_a_number_and_lastingly_has_none(outcomes, expected):
    found = stops(run(commit, outcome) for commit, outcome in zip("abcd", outcomes, strict=False))
    assert [stop.before + stop.commit for stop in found] == expected


def test_a_benchmark_that_was_edited_is_not_laid_on_a_commit():
    assert stops([run("a", 1), run("b", BROKEN, version="2")]) == []
