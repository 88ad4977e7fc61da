"""What the runs of a user's code say beside their time: their work, their state and their age."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from torchrl_asv.measure.statistics import centre_of
from torchrl_asv.measure.turns import Phases, Taken
from torchrl_asv.store.finding import Phase, Rename, SideName
from torchrl_asv_runtime.phases import UNITS

PLAIN_GAP, LEAST_DEVIATIONS = 0.1, 6
_SIDES: tuple[SideName, SideName] = "base", "head"


def account(pairs: Sequence[Taken], threshold: float, first: Phases) -> dict[str, Any]:
    """Returns a finding's `phases`, `state`, `renames` and `unequal_work`, as far as it has any.

    `first` is the work of a script's first runs, which may have left a checkpoint out of our reach.
    """
    seen = [own for phases in (first, *(pair.phases for pair in pairs)) for own in phases.values()]
    names = [name for name in UNITS if any(name in own for own in seen)]
    runs = sum(pair.units for pair in pairs)

    def total(name: str, part: int) -> list[float]:
        return [sum(_of(pair, side, name)[part] for pair in pairs) / runs for side in _SIDES]

    phases = [Phase(name, UNITS[name], *total(name, 1), *total(name, 0)) for name in names]
    base, head = (pairs[-1].notes.get(side, {}).get("state", {}) for side in _SIDES)
    fields = {
        "phases": phases,
        "unequal_work": any(
            _is_unequal(p, pairs, threshold) or _has_moved(p, first) for p in phases
        ),
        "state": {name: (base[name], head[name]) for name in base if base[name] != head[name]},
        "renames": [
            Rename(side, *names)
            for side in _SIDES
            for names in pairs[-1].notes.get(side, {}).get("renames", {}).items()
        ],
    }
    return {name: value for name, value in fields.items() if value}


def _of(pair: Taken, side: SideName, phase: str) -> list[float]:
    return pair.phases.get(side, {}).get(phase, [0, 0])


def _is_unequal(phase: Phase, pairs: Sequence[Taken], threshold: float) -> bool:
    """Says whether one side always did more of a phase's work, by enough to tip a verdict."""
    gaps = [_of(pair, "head", phase.name)[0] - _of(pair, "base", phase.name)[0] for pair in pairs]
    is_far = not math.isclose(
        phase.base_work, phase.head_work, rel_tol=min(threshold / 2, PLAIN_GAP)
    )
    # Work that varies from run to run is noise, like that of an asynchronous collector.
    return is_far and abs(fmean(gaps)) > LEAST_DEVIATIONS * stdev(gaps) / math.sqrt(len(gaps))


def _has_moved(phase: Phase, first: Phases) -> bool:
    later = zip(_SIDES, (phase.base_work, phase.head_work), strict=True)
    both = ((first[side].get(phase.name, [0])[0], work) for side, work in later if first)
    return not all(math.isclose(*two, rel_tol=2 * PLAIN_GAP) for two in both)


def aging(taken: Taken) -> tuple[float, float, float]:
    """Returns each side's last quarter of turns over its first, and the error of their ratio.

    The first tenth is left out. A warm-up there, as when the heap grows, would hide any slowing.
    """
    base, head = (taken.turns[side][len(taken.turns[side]) // 10 :] for side in _SIDES)
    part = max(2, len(base) // 4)
    early, late = centre_of(base[:part], head[:part]), centre_of(base[-part:], head[-part:])
    return late.base / early.base, late.head / early.head, math.hypot(early.error, late.error)
