"""Finds the cases that gave a number on one commit, and have given none since."""

from collections.abc import Iterable
from typing import NamedTuple

from torchrl_asv.store.runs import Run, case_name


class Stop(NamedTuple):
    case: str
    # The last commit that was seen to give a number, and the first that was seen to give none.
    before: str
    commit: str
    reason: str
    # The versions before and after, if tensordict moves there.
    tensordicts: tuple[str, str] | None = None


def stops(runs: Iterable[Run]) -> list[Stop]:
    """Returns the cases that have stopped, from runs of one machine and stack, oldest first.

    A trouble that may be the machine's counts once it has been seen twice.
    """
    last_number: dict[tuple[str, str | None], tuple[str, str | None]] = {}
    stopped: dict[str, Stop] = {}
    unconfirmed: set[str] = set()
    for run in runs:
        for name in run.names:
            for params, reading in run.readings(name, version := run.row(name).version).items():
                case = case_name(name, params)
                if reading.value is not None:
                    last_number[case, version] = run.commit, run.notes.tensordict
                    stopped.pop(case, None)
                elif case in stopped:
                    unconfirmed.discard(case)
                elif last := last_number.get((case, version)):
                    reason = reading.failed or f"skipped, because {reading.skipped}"
                    (before, old), new = last, run.notes.tensordict
                    move = (old, new) if old and new and old != new else None
                    stopped[case] = Stop(case, before, run.commit, reason, move)
                    unconfirmed.discard(case)
                    if run.notes.tries.get(case) == 1:
                        unconfirmed.add(case)
    return [stop for case, stop in stopped.items() if case not in unconfirmed]
