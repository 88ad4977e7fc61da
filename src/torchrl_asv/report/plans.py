"""What a command says before it measures: how much there is to do, and how long that will take."""

from collections.abc import Sequence

from torchrl_asv.measure.settings import (
    FIRST_SECONDS_A_CASE,
    SMALLEST_BUDGET_SECONDS,
    START_SECONDS,
    Settings,
)
from torchrl_asv.report.wording import duration, plural
from torchrl_asv.suite import Case

# What a build, a count and any other stored number take on a small machine, skips included.
BUILD_SECONDS, COUNT_SECONDS, STORED_SECONDS = 6, 1, 5


def comparison(chosen: Sequence[Case], settings: Settings) -> list[str]:
    """Returns a comparison's first lines: what it will take, and whether the budget will do."""
    cases, budget = len(chosen), settings.budget_for(chosen)
    # Nothing says how long a user's own code takes. Some of TorchRL's tests take minutes.
    about = "at least" if chosen[0].own else "about"
    if settings.counts_only:
        return [f"Counting {plural(cases, 'case')}: {about} {duration(START_SECONDS + cases / 2)}."]
    if chosen[0].is_script:
        return [
            f"Running {chosen[0]} until there is a verdict, for up to {duration(budget)}. One run "
            f"may take {duration(settings.timeout)}: --timeout changes that."
        ]
    first = START_SECONDS + FIRST_SECONDS_A_CASE * cases
    if budget < SMALLEST_BUDGET_SECONDS:
        return [
            f"A budget of {budget:g} s is too small for any verdict: the smallest is "
            f"{SMALLEST_BUDGET_SECONDS} s. Each case gets its first pairs all the same.",
            f"Comparing {plural(cases, 'case')}: {about} {duration(first)}.",
        ]
    times = (
        f"{about} {duration(first)} for plain changes, and up to {duration(budget)} for close calls"
    )
    lines = [f"Comparing {plural(cases, 'case')}: {times if first < budget else duration(budget)}."]
    if first > budget:
        enough = int((budget - START_SECONDS) / FIRST_SECONDS_A_CASE)
        lines.append(
            f"The budget is too small for all of them: about {enough} can get a verdict. "
            f"All would take at least {duration(first)}."
        )
    return lines


def seconds_a_build(cases: Sequence[Case]) -> float:
    """Returns roughly how long it takes to measure and store these cases of one build."""
    own = (c for c in cases if not c.is_on_gpu and c.measure.how not in ("start", "end"))
    return BUILD_SECONDS + sum(COUNT_SECONDS if c.is_count else STORED_SECONDS for c in own)


def run_plan(labels: Sequence[str], cases: Sequence[Case]) -> str:
    """Returns the first line of a long `asv run`, given the tag or the hash of each commit."""
    nightlies = sum(label.startswith("nightly-") for label in labels)
    among = f", {nightlies} of them nightlies," if 0 < nightlies < len(labels) else ""
    took = duration(len(labels) * seconds_a_build(cases))
    advice = " `torchrl-asv backfill` covers a range with fewer builds." * (len(labels) > 24)
    return (
        f"Measuring {plural(len(labels), 'build')}{among} with {plural(len(cases), 'case')} each: "
        f"about {took}.{advice}"
    )
