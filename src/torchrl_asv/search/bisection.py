"""Where to look next between two builds, when some of those between them give no number."""

from collections.abc import Iterable
from itertools import pairwise

# A long broken stretch would otherwise be tried build by build.
MAX_FAILURES = 16


def next_probe(start: int, end: int, failed: Iterable[int]) -> int | None:
    """Returns the build to try next, or None once the gap is as narrow as it will get."""
    inside = sorted(index for index in failed if start < index < end)
    if len(inside) >= MAX_FAILURES:
        return None
    spans = [(a, b) for a, b in pairwise([start, *inside, end]) if b - a > 1]
    if not spans:
        return None
    # Broken builds come in runs, so what lies between two of them is tried last.
    a, b = max(spans, key=lambda span: (span[0] == start or span[1] == end, span[1] - span[0]))
    return (a + b) // 2
