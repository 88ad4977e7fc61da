"""What became of a change: whether it still stands in the later versions."""

from collections.abc import Iterable
from typing import NamedTuple

# A change is gone once at most the first share of it is left, and partly gone under the second.
GONE, PARTLY_GONE = 0.2, 0.75


class Status(NamedTuple):
    state: str = "stands"
    # The version since which it is gone or partly gone.
    label: str | None = None
    # "calls" or "times" if only those stored numbers say so.
    by: str | None = None


def status_of(size: float, later: Iterable[tuple[str, float]]) -> Status:
    """Returns a change's status. `later` has each version's log ratio to the one before it came."""
    status = Status()
    for label, level in later:
        left = level / size
        state = "gone" if left <= GONE else "partly gone" if left <= PARTLY_GONE else "stands"
        if state != status.state:
            # A gain that is partly back was still lost where it first was.
            since = status.label if size < 0 and status.label is not None else label
            status = Status(state, None if state == "stands" else since)
        # A slowdown after a fix is a change of its own. A gain that was lost can come back.
        if state == "gone" and size > 0:
            break
    return status
