"""The issues that report one commit's confirmed regressions, or the benchmarks that it stopped."""

from pathlib import Path

from torchrl_asv.judge.accepted import Accepted
from torchrl_asv.judge.stops import Stop
from torchrl_asv.report.blame_wording import culprit, project_text
from torchrl_asv.report.markdown import MAX_CHARACTERS, code, table
from torchrl_asv.report.profile_wording import functions, seconds
from torchrl_asv.report.wording import call_counts, plural, tensordict_move
from torchrl_asv.store import logs
from torchrl_asv.store.finding import Finding, TensordictStep

FUNCTIONS_SHOWN, CASES_SHOWN = 4, 50


def regressions(results: Path) -> list[Finding]:
    """Returns the confirmed slowdowns that nobody has accepted."""
    accepted = Accepted(results)
    slower = (found for found in logs.changes(results).latest() if found.verdict == "slower")
    return [found for found in slower if not accepted.reason(found)]


def title(changes: list[Finding]) -> str:
    """Returns the issue's title. It holds no text from outside, since it can't quote any."""
    worst = max(change.ratio or 1 for change in changes)
    cases = plural(len(changes), "benchmark")
    place = culprit(changes[0]) if _is_tensordicts(changes) else changes[0].commit[:8]
    return f"Regression in {place}: {cases}, up to {worst:.2f} times the cost"


def body(changes: list[Finding]) -> str:
    first = changes[0]
    rows = (
        [code(s.case), f"{s.ratio:.2f}", f"{s.low:.2f} to {s.high:.2f}", _project(s)]
        for s in changes
    )
    blocks = [
        _culprit(changes),
        f"Paired runs against {code(first.before_label)} confirmed this, on "
        f"{code(first.machine)}. To repeat them: "
        + code(f"torchrl-asv compare {first.before} {first.commit} -b {first.name}"),
        table(["Benchmark", "After / before", "99% interval", "Project"], rows),
        *map(_cause, changes),
    ]
    if not (first.exact or _is_tensordicts(changes)):
        builds = plural(len(first.candidates), "build")
        blocks.insert(1, f"The cause is one of {builds} up to this one. Failures hide which.")
    while len(text := "\n\n".join(blocks)) > MAX_CHARACTERS:
        blocks.pop()
    return text


def stopped_title(stops: list[Stop]) -> str:
    moved = ", where tensordict moves too" * any(stop.tensordicts for stop in stops)
    return f"No number since {stops[0].commit[:8]}{moved}: {plural(len(stops), 'benchmark')}"


def stopped_body(stops: list[Stop]) -> str:
    rows = ([code(s.case), code(s.before[:8]), code(s.reason[:300])] for s in stops[:CASES_SHOWN])
    rest = f" The first {CASES_SHOWN} are listed." * (len(stops) > CASES_SHOWN)
    if move := next(filter(None, (stop.tensordicts for stop in stops)), None):
        rest += f" The cause may be {code(tensordict_move(*move))}, and not that commit."
    return (
        f"These gave numbers, and have given none since {code(stops[0].commit[:8])}. A slowdown in "
        f"them would go unseen.{rest} To see the tracebacks: "
        f"{code(f'asv run {stops[0].commit}^! -e -b NAME')}\n\n"
        + table(["Benchmark", "Last number", "Reason"], rows)
    )


def _is_tensordicts(changes: list[Finding]) -> bool:
    return all(change.project == "tensordict" for change in changes)


def _culprit(changes: list[Finding]) -> str:
    first = changes[0]
    if not _is_tensordicts(changes):
        named = next(change for change in changes if change.project != "tensordict")
        return f"{code(first.label)}: {code(first.subject)}  \n{_links(named)}"
    step = first.tensordict_step
    subject = f": {code(step.subject)}" if step and step.subject else ""
    return (
        f"{code(culprit(first))}{subject}  \n{_links(step) if step else ''}\n\n"
        f"torchrl is cleared. It shows at {code(first.label)}, where TorchRL takes the newer one."
    )


def _links(change: Finding | TensordictStep) -> str:
    links = {"Changes": change.url, "Pull request": change.pull_request}
    return " · ".join(f"[{text}]({url})" for text, url in links.items() if url)


def _project(change: Finding) -> str:
    return code(culprit(change)) if change.project == "tensordict" else project_text(change)


def _cause(change: Finding) -> str:
    times = (
        f"- {code(f.function)} in {code(f.file or 'no file')}: {seconds(f.base, f.head)}"
        + ", in a worker" * (f.process == "worker")
        for f in functions(change)[:FUNCTIONS_SHOWN]
    )
    called = change.calls.functions[:FUNCTIONS_SHOWN] if change.calls else []
    lines = (
        f"- {code(f.function)} in {code(f.file or 'C')}: {call_counts(f)} calls"
        + (f", under {code(f.caller.function)}" if f.caller else "")
        for f in called
    )
    return "\n".join(
        [f"{code(change.case)}: {code(change.basis)} {code(change.why or '')}", *times, *lines]
    )
