"""The sentences that describe what blame has found. They are plain text."""

from torchrl_asv.measure.culprit import Bridge, CaseFindings, Change, Swap, Unresolved
from torchrl_asv.measure.outcome import Outcome
from torchrl_asv.report import wording
from torchrl_asv.store.findings import Finding
from torchrl_asv.store.records import parses_arguments

UNRESOLVED: dict[Unresolved, str] = {
    "gradual": "It changed, but no single commit could be confirmed as its cause.",
    "noisy": "It may have changed, but the paired runs could not tell.",
    "calls only": "Its calls moved, but no change in time beyond the threshold was confirmed.",
}


def size(outcome: Outcome) -> str:
    if (estimate := outcome.estimate) is None:
        return wording.why(outcome) or "not measured"
    interval = f"{estimate.low:.2f} to {estimate.high:.2f}"
    return (
        f"{outcome.verdict}, ratio {estimate.ratio:.2f} ({interval}, {len(outcome.ratios)} pairs)"
    )


def culprit(change: Change) -> str:
    """Returns what made a change: a commit of torchrl, or what moved in tensordict."""
    step = change.cause.tensordict_change
    if change.cause.project != "tensordict":
        return change.after.label
    if step and step.commit and step.is_adjacent:
        return f"tensordict {step.commit[:8]}"
    part, whole = step and step.outcome.estimate, change.outcome.estimate
    if step and not (part and whole and _is_a_part(part.low, part.high, whole.low, whole.high)):
        return wording.tensordict_move(step.before, step.after)
    return wording.tensordict_move(change.before.tensordict, change.after.tensordict)


def _is_a_part(low: float, high: float, whole_low: float, whole_high: float) -> bool:
    """Says whether a move is clearly smaller than a change, and so must not bear all its size."""
    return high < whole_low if whole_low > 1 else low > whole_high


@parses_arguments
def stored_move(change: Finding) -> str:
    """Returns the narrowest move of tensordict that holds all of a stored change."""
    step = change.tensordict_step
    if step and step.commit and step.adjacent:
        return f"tensordict {step.commit[:8]}"
    is_a_part = (
        step and step.get("low") and _is_a_part(step["low"], step["high"], change.low, change.high)
    )
    versions = change.tensordict if is_a_part else step or change.tensordict
    return wording.tensordict_move(versions.before, versions.after) if versions else "tensordict"


def basis(change: Change) -> str:
    """Returns why a change is put down to its project."""
    old, new, cause = change.before.tensordict, change.after.tensordict, change.cause
    if old == new:
        return f"Both sides run tensordict {old or wording.INSIDE}."
    moved = f"tensordict went from {old or wording.INSIDE} to {new or wording.INSIDE}"
    if bridge := cause.bridge:
        sentences = [
            f"{moved}. No swap of the two runs, but both torchrls do on {bridge.tensordict}, "
            f"where the new one alone gives a ratio of about {bridge.ratio:.2f}."
        ]
    elif cause.swaps and (swap := cause.swaps[0]).stand_in:
        sentences = [
            f"{moved}. No swap of the two runs, but going as far as {swap.stand_in} "
            f"gives {_swap(swap)}."
        ]
    elif cause.swaps:
        sentences = [f"{moved}, which alone gives {' and '.join(map(_swap, cause.swaps))}."]
    elif cause.project == "tensordict":
        sentences = [f"torchrl is the same on both sides, and {moved}."]
    else:
        sentences = [f"{moved}. No swap of the two runs, so the projects can't be told apart."]
    trials: list[Swap | Bridge] = [*cause.swaps, *filter(None, [bridge])]
    if trials and not any(trial.is_certain for trial in trials):
        sentences.append("That is not enough to clear either project.")
    if narrowed := cause.tensordict_change:
        where = "the adjacent versions" if narrowed.is_adjacent else "the versions"
        ends = f"{narrowed.before} and {narrowed.after}"
        sentences.append(f"Between {where} {ends} it is {size(narrowed.outcome)}.")
    return " ".join(sentences)


@parses_arguments
def project_text(change: Finding) -> str:
    """Returns a stored change's project. `both` is also left when neither could be cleared."""
    trials = [*change.swaps, *filter(None, [change.bridge])]
    is_open = change.project == "both" and not any(trial.is_certain for trial in trials)
    return "either or both" if is_open else change.project


def headline(results: list[CaseFindings]) -> str:
    changes = [change for result in results for change in result.changes]
    moves = {culprit(change) for change in changes if change.cause.project == "tensordict"}
    commits = {change.after.commit for change in changes if change.cause.project != "tensordict"}
    places = [wording.plural(len(commits), "commit")] if commits or not moves else []
    places += [f"{wording.plural(len(moves), 'move')} of tensordict"] if moves else []
    found = f"{wording.plural(len(changes), 'change')} in {' and '.join(places)}."
    if left := sum(not result.is_finished for result in results):
        cases = wording.plural(left, "case")
        return f"{found} The budget is spent, with {cases} to go. Run this again to resume."
    verdicts = {result.overall.outcome.verdict for result in results if result.overall}
    if changes:
        return found
    if not verdicts - {"failed", "skipped"}:
        return "Nothing could be measured."
    if verdicts & {"slower", "faster"}:
        return "There is a change, but no single commit could be confirmed as its cause."
    if any(result.absence for result in results):
        return "Nobody is named, but only a part of the range could be searched."
    if verdicts == {"same"}:
        return "No change between the ends, so nobody is named."
    return "No change could be confirmed between the ends, so nobody is named."


def _swap(swap: Swap) -> str:
    return f"a ratio of about {swap.ratio:.2f} under the {swap.torchrl} torchrl"
