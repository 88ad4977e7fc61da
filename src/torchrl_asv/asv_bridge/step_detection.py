"""asv's step detection, for the rule for change. It imports nothing of ours."""

from collections.abc import Sequence


def fit_levels(values: Sequence[float], weights: Sequence[float], penalty: float) -> list[int]:
    """Returns where each level of the best stepwise fit ends. A further level costs `penalty`."""
    from asv.step_detect import solve_potts_approx

    return list(solve_potts_approx(list(values), list(weights), gamma=penalty)[0])
