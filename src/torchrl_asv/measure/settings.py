"""What a comparison is asked for, and how long it may take."""

from collections.abc import Sequence
from dataclasses import dataclass

from torchrl_asv.suite import Case

# The default budget. A time with workers scatters several times as far as one without.
BUDGET_SECONDS_A_CASE, MIN_BUDGET_SECONDS, SECONDS_FOR_WORKERS = 40, 120, 180
# What the imports take, and a quick case's counts and first pairs.
START_SECONDS, FIRST_SECONDS_A_CASE = 9, 6
SMALLEST_BUDGET_SECONDS = 20


@dataclass(frozen=True)
class Settings:
    # For one setup or one turn.
    timeout: float
    # In seconds. By default it grows with the number of cases.
    budget: float | None = None
    # By default each workload has its own.
    threshold: float | None = None
    counts_only: bool = False
    # How much of the budget the caller has used already.
    spent: float = 0
    # Whether each change in time is profiled.
    profile: bool = False
    # For a review, which asks only whether anything got slower: gives up all other close calls.
    stop_at_regression: bool = False
    # For choosing among many cases: counts nothing but the calls.
    calls_only: bool = False

    def budget_for(self, cases: Sequence[Case]) -> float:
        has_workers = any(not case.in_process or case.is_script for case in cases)
        default = max(MIN_BUDGET_SECONDS, BUDGET_SECONDS_A_CASE * len(cases))
        return self.budget or default + SECONDS_FOR_WORKERS * has_workers

    @property
    def is_limit(self) -> bool:
        """Whether the budget ends the first pairs too. One that is too small for them does not."""
        return (self.budget or 0) >= SMALLEST_BUDGET_SECONDS
