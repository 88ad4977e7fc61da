"""Times one case in turns with the reference build, for the store."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from torchrl_asv.measure.pair import Pair
from torchrl_asv.measure.sampler import START_SCATTER, Sample, Trial
from torchrl_asv.measure.statistics import ERROR_RATE, Centre
from torchrl_asv.measure.turns import Taken, Turns
from torchrl_asv.store.levels import PairedTime
from torchrl_asv.suite import Case

# How long each side works in one pair. Workers take longer to start, and scatter more.
IN_PROCESS_SECONDS, WORKERS_SECONDS = 0.25, 0.5
# More pairs follow until the standard error is down to the case's threshold, or time is up.
SECONDS_A_CASE = 2
# On a busy machine the error may still be past this. That is worth more time.
POOR_ERROR, MOST_TURN_SECONDS = 0.05, 8
# The first time, which gives the reference's own time too. A slow case's few turns will do.
LEVEL_PAIRS, LEVEL_SECONDS = 3, 3


def time_in_turns(
    new_pair: Callable[[int], Pair], case: Case, pairs: int, turns: int = 0, bursts: int = 0
) -> list[Taken]:
    """Returns `pairs` pairs if they are quick, the first with `turns`. Raises NotMeasuredError."""
    taken, start = list[Taken](), time.monotonic()

    def is_enough() -> bool:
        spent = sum(pair.seconds for pair in taken)
        if len(taken) < pairs and spent < LEVEL_SECONDS:
            return False
        error = _centre(case, [pair.turns for pair in taken]).error
        # A baseline is the same code on both sides, so more pairs could show nothing.
        if error <= case.threshold or not case.uses_torchrl:
            return True
        if error > max(POOR_ERROR, 2 * case.threshold):
            return spent > MOST_TURN_SECONDS
        return time.monotonic() - start > SECONDS_A_CASE

    while not (taken and is_enough()):
        # Each further pair takes longer, since turns cost less than a set-up.
        seconds = IN_PROCESS_SECONDS if case.in_process else WORKERS_SECONDS
        lasting = seconds * min(4, 2 ** max(0, len(taken) - pairs + 1))
        pair = new_pair(len(taken))
        taken.append(pair.sample(case, lasting, 0 if taken else turns, bursts, takes_end=not taken))
    return taken


def level_of(pairs: Sequence[Turns]) -> float:
    """Returns the reference's time: the mean of its turns."""
    return statistics.fmean(turn for pair in pairs for turn in pair["base"])


def paired_time(case: Case, pairs: Sequence[Turns], level: float) -> PairedTime:
    assert case.reference
    centre = _centre(case, pairs)
    ratio, low, high, *_ = centre.estimate(ERROR_RATE)
    return PairedTime(
        reference=case.reference,
        level=level,
        ratio=ratio,
        low=low,
        high=high,
        error=centre.error,
        pairs=[{side: [float(f"{t:.4g}") for t in pair[side]] for side in pair} for pair in pairs],
    )


def _centre(case: Case, pairs: Sequence[Turns]) -> Centre:
    # What is stored is what was measured, also under the floor.
    trial = Trial(own := replace(case, series=None, noise_floor=0), case.threshold)
    for turns in pairs:
        sample = Sample.of(own, Taken(turns, units=len(turns["base"])))
        trial.samples.append(sample._replace(scatter=START_SCATTER) if case.series else sample)
    return trial.centre
