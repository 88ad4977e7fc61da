"""The sentences that say which commit and which project made a change. They are plain text."""

from torchrl_asv.measure.reports import CaseSearch
from torchrl_asv.report import explanation, wording
from torchrl_asv.store.finding import Finding, Swap, TensordictStep, Unresolved, Versions

UNRESOLVED: dict[Unresolved | None, str] = {
    "gradual": "It changed, but no single commit could be confirmed as its cause.",
    "noisy": "It may have changed, but the paired runs could not tell.",
    "calls only": "Its calls moved, but no change in time beyond the threshold was confirmed.",
}


def size(found: Finding | TensordictStep) -> str:
    if isinstance(found, Finding) and found.ratio is None:
        return explanation.why(found) or "not measured"
    interval = f"{found.low:.2f} to {found.high:.2f}"
    return f"{found.verdict}, ratio {found.ratio:.2f} ({interval}, {found.pairs} pairs)"


def move(versions: Versions) -> str:
    return wording.tensordict_move(versions.before, versions.after)


def culprit(change: Finding) -> str:
    """Returns a commit of torchrl, or the narrowest move of tensordict that holds all a change."""
    step = change.tensordict_step
    if change.project != "tensordict":
        return change.label
    if step and step.commit and step.adjacent:
        return f"tensordict {step.commit[:8]}"
    versions = step if step and not _is_a_part(step, change) else change.tensordict
    return move(versions) if versions else "tensordict"


def _is_a_part(step: TensordictStep, whole: Finding) -> bool:
    """Says whether a move is clearly smaller than a change, and so must not bear all its size."""
    assert whole.low is not None and whole.high is not None
    return bool(step.pairs) and (step.high < whole.low if whole.low > 1 else step.low > whole.high)


def suspects(span: Finding) -> str:
    """Returns what may be behind a difference that no search has narrowed."""
    ends = f"{span.before_label}..{span.label}"
    if not span.tensordict:
        return ends
    if span.project == "tensordict":
        return f"{move(span.tensordict)} (at {ends}, with no change in torchrl)"
    return f"{move(span.tensordict)}, or {ends}"


def basis(change: Finding) -> str:
    """Returns why a change is put down to its project."""
    versions = change.tensordict or Versions(before=None, after=None)
    old, new = (version or wording.INSIDE for version in (versions.before, versions.after))
    if old == new:
        return f"Both sides run tensordict {old}."
    moved = f"tensordict went from {old} to {new}"
    if bridge := change.bridge:
        text = (
            f"{moved}. No swap of the two runs, but both torchrls do on {bridge.tensordict}, "
            f"where the new one alone gives a ratio of about {bridge.ratio:.2f}."
        )
    elif change.swaps and (stand_in := change.swaps[0].stand_in):
        gives = _swap(change.swaps[0])
        text = f"{moved}. No swap of the two runs, but going as far as {stand_in} gives {gives}."
    elif change.swaps:
        text = f"{moved}, which alone gives {' and '.join(map(_swap, change.swaps))}."
    elif change.project == "tensordict":
        text = f"torchrl is the same on both sides, and {moved}."
    else:
        text = f"{moved}. No swap of the two runs, so the projects can't be told apart."
    if (change.swaps or bridge) and not _is_certain(change):
        text += " That is not enough to clear either project."
    if step := change.tensordict_step:
        where = "the adjacent versions" if step.adjacent else "the versions"
        text += f" Between {where} {step.before} and {step.after} it is {size(step)}."
    return text


def project_text(change: Finding) -> str:
    """Returns a change's project. `both` is also left when neither could be cleared."""
    is_open = change.project == "both" and not _is_certain(change)
    return "either or both" if is_open else str(change.project)


def headline(results: list[CaseSearch]) -> str:
    changes = [change for result in results for change in result.changes]
    moves = {culprit(change) for change in changes if change.project == "tensordict"}
    commits = {change.commit for change in changes if change.project != "tensordict"}
    places = [wording.plural(len(commits), "commit")] if commits or not moves else []
    places += [f"{wording.plural(len(moves), 'move')} of tensordict"] if moves else []
    found = f"{wording.plural(len(changes), 'change')} in {' and '.join(places)}."
    if left := sum(not result.is_finished for result in results):
        cases = wording.plural(left, "case")
        return f"{found} The budget is spent, with {cases} to go. Run this again to resume."
    verdicts = {result.overall.verdict for result in results if result.overall}
    if changes:
        return found
    if not verdicts - {"failed", "skipped"}:
        return "Nothing could be measured."
    if verdicts & {"slower", "faster"}:
        return "There is a change, but no single commit could be confirmed as its cause."
    if any(result.absence for result in results):
        return "No commit was found, but only a part of the range could be searched."
    if verdicts == {"same"}:
        return "No change between the ends, so no commit is to blame."
    return "No change could be confirmed between the ends, so no commit is to blame."


def _is_certain(change: Finding) -> bool:
    by_bridge = bool(change.bridge and change.bridge.is_certain)
    return by_bridge or any(swap.is_certain for swap in change.swaps)


def _swap(swap: Swap) -> str:
    return f"a ratio of about {swap.ratio:.2f} under the {swap.torchrl} torchrl"
