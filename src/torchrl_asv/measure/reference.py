"""Times one case in turns with the reference build, for the store."""

import math
import statistics
import time
from collections.abc import Callable, Sequence

from torchrl_asv.measure.pair import NotMeasuredError, Pair, Turns
from torchrl_asv.measure.sampler import Sample, Trial, run_pairs
from torchrl_asv.measure.statistics import ERROR_RATE
from torchrl_asv.store.levels import PairedTime
from torchrl_asv.suite import Case

# How long one pair's turns last. Workers take longer to start, and scatter more.
IN_PROCESS_SECONDS, WORKERS_SECONDS = 0.5, 1
# More pairs follow until the standard error is this share of the case's threshold, or time is up.
ENOUGH_ERROR, SECONDS_A_CASE = 0.5, 2
# On a busy machine the error may still be past this and the threshold. That is worth longer turns.
POOR_ERROR, MOST_TURN_SECONDS, LONGEST_PAIR_SECONDS = 0.04, 8, 3
# The first time, which gives the reference's level too. A slow case's few turns span long enough.
LEVEL_PAIRS, LEVEL_SECONDS = 3, 3


class _StoredTrial(Trial):
    """A trial that is open until its ratio is known well enough, whatever the verdict."""

    def __init__(self, case: Case, least: int) -> None:
        super().__init__(case, case.threshold)
        self._least, self._deadline = least, time.monotonic() + SECONDS_A_CASE
        self.turn_seconds = 0.0

    @property
    def is_open(self) -> bool:
        if self.absences or not self.samples:
            return not self.absences
        if len(self.samples) < self._least and self.turn_seconds < LEVEL_SECONDS:
            return True
        # A baseline is the same code on both sides, so more pairs could show nothing.
        if not self.case.uses_torchrl:
            return False
        error = self.centre.error
        if error > max(POOR_ERROR, self.threshold):
            return self.turn_seconds < MOST_TURN_SECONDS
        return error > ENOUGH_ERROR * self.threshold and time.monotonic() < self._deadline


def time_in_turns(
    new_pair: Callable[[int], Pair], case: Case, pairs: int, turns: int = 0, bursts: int = 0
) -> list[Turns]:
    """Returns `pairs` pairs if they are quick, the first with `turns`. Raises NotMeasuredError."""
    trial, taken = _StoredTrial(case, pairs), list[Turns]()
    seconds = IN_PROCESS_SECONDS if case.in_process else WORKERS_SECONDS

    def sample(case: Case, number: int) -> Sample:
        least = 0 if taken else turns
        pair = new_pair(number)
        # Each further pair takes longer, since turns cost less than a set-up.
        lasting = min(seconds * 2 ** max(0, number - pairs + 1), LONGEST_PAIR_SECONDS)
        taken.append(pair.sample(case, lasting, least=least, bursts=bursts))
        trial.turn_seconds += pair.seconds
        return Sample.of(case, taken[-1])

    list(run_pairs([trial], sample))
    if trial.absences:
        raise NotMeasuredError(*trial.absences)
    return taken


def level_of(pairs: Sequence[Turns]) -> float:
    """Returns the reference's time on an undisturbed machine: the lower quartile of its turns."""
    return statistics.quantiles([turn for pair in pairs for turn in pair["base"]], n=4)[0]


def paired_time(case: Case, pairs: Sequence[Turns], level: float) -> PairedTime:
    assert case.reference
    trial = Trial(case, case.threshold)
    trial.samples = [Sample.of(case, turns) for turns in pairs]
    centre = trial.centre
    margin = centre.margin(ERROR_RATE)
    return PairedTime(
        reference=case.reference,
        level=level,
        ratio=math.exp(centre.value),
        low=math.exp(centre.value - margin),
        high=math.exp(centre.value + margin),
        error=centre.error,
        pairs=[{side: [float(f"{t:.4g}") for t in pair[side]] for side in pair} for pair in pairs],
    )
