"""`asv continuous`: stores both commits as asv does, then lets them take turns for a verdict."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from asv.commands import common_args, compare
from asv.commands.run import Run
from asv.console import log
from asv.repo import get_repo
from asv.results import Results, get_filename
from asv_runner.console import color_print

from torchrl_asv import suite
from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.tables import Cell, cells, is_missing, print_table
from torchrl_asv.measure import comparison
from torchrl_asv.measure.outcome import Outcome
from torchrl_asv.report import wording
from torchrl_asv.suite import Case

_RUN_OPTIONS = (
    *("bench", "attribute", "show_stderr", "machine", "env_spec", "record_samples"),
    *("append_samples", "quick", "interleave_rounds", "launch_method"),
)
# What `asv run` exits with if a benchmark has failed.
_FAILED = 2


def continuous(conf: Any, args: Namespace) -> int:
    """Returns asv's status: 2 if a benchmark failed, else 1 if one got worse."""
    ran: dict[str, Any] = {}
    options = {name: getattr(args, name) for name in _RUN_OPTIONS}
    status = Run.run(conf, range_spec=[args.branch, args.base], _returns=ran, **options) or 0
    if not ran:
        return int(status)
    rows: list[tuple[Cell, Cell]] = []
    outcomes: list[Outcome] = []
    for env in ran["environments"]:
        stored = _stored_rows(conf, args, ran, env)
        judged = _judge(conf, args, env, ran["benchmarks"]._all_benchmarks.values(), stored)
        rows += [_decide(args, case, *row, judged.get(case.work)) for case, row in stored.items()]
        outcomes += judged.values()

    repo, table = get_repo(conf), {n: getattr(args, n) for n in ("split", "only_changed", "sort")}
    table |= {"resultset_1": [row[0] for row in rows], "resultset_2": [row[1] for row in rows]}
    names = {commit: repo.get_name_from_hash(commit) for commit in (args.base, args.branch)}
    worsened, improved = print_table(
        conf, args.base, args.branch, factor=1, commit_names=names, **table
    )
    color_print("")
    for outcome in outcomes:
        if outcome.verdict == "unknown" or outcome.absences:
            color_print(f"{outcome.case}: {outcome.verdict}. {_caveat(outcome)}", "yellow")
    if worsened or improved:
        colour, way = ("red", "DECREASED") if worsened else ("green", "INCREASED")
        color_print(f"SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE {way}.", colour)
    else:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    has_failed = any(outcome.verdict == "failed" for outcome in outcomes)
    return _FAILED if has_failed else int(status or worsened)


def _caveat(outcome: Outcome) -> str:
    # The remedies that it names are options of that command.
    remedy = "" if outcome.absences else " See `torchrl-asv compare`."
    return f"{wording.why(outcome)}{remedy}"


def _stored_rows(
    conf: Any, args: Namespace, ran: dict[str, Any], env: TorchRLEnvironment
) -> dict[Case, tuple[Cell, Cell]]:
    """Returns what the run has just stored for each selected case, on the base and the head."""
    machine, benchmarks = ran["machine_params"]["machine"], ran["benchmarks"]
    paths = (
        f"{conf.results_dir}/{get_filename(machine, c, env.name)}" for c in (args.base, args.branch)
    )
    base, head = ({c.key: c for c in cells(Results.load(p), conf.results_dir)} for p in paths)
    rows = {}
    for case in suite.all_cases(benchmarks.values()):
        selected, key = (
            benchmarks.benchmark_selection.get(case.name),
            (case.name, case.params, env.name),
        )
        if selected is None or case.index in selected:
            rows[case] = (
                _of_this_run(base[key], env.kept[args.base], case),
                _of_this_run(head[key], env.kept[args.branch], case),
            )
    return rows


def _of_this_run(cell: Cell, kept: dict[str, float | None], case: Case) -> Cell:
    """Returns a stored cell, less a number that only an earlier run gave."""
    return cell._replace(version="", values=[kept.get(case.id, cell.values[0])])


def _judge(
    conf: Any,
    args: Namespace,
    env: TorchRLEnvironment,
    benchmarks: Any,
    stored: dict[Case, tuple[Cell, Cell]],
) -> dict[object, Outcome]:
    """Returns the paired verdict of each work that has a number on both sides, counts apart."""
    works = {c.work for c, row in stored.items() if not (c.is_count or any(map(is_missing, row)))}
    cases = [case for case in suite.comparable_cases(list(benchmarks)) if case.work in works]
    timeout = (args.attribute or {}).get("timeout", conf.default_benchmark_timeout)
    settings = comparison.Settings(timeout, 1 if args.quick else None, _threshold(args))
    outcomes = compare_commits(env, args.base, args.branch, cases, settings) if cases else ()
    return {outcome.case.work: outcome for outcome in outcomes}


def compare_commits(
    env: TorchRLEnvironment,
    base: str,
    head: str,
    cases: Sequence[Case],
    settings: comparison.Settings,
) -> tuple[Outcome, ...]:
    """Runs the comparison of `torchrl-asv compare` on two commits, with asv's log for progress."""
    log.info(
        f"Letting {base[:8]} and {head[:8]} take turns. {wording.plan(len(cases), settings)[-1]}"
    )
    resolver, source = env.resolver, env.project.history.source
    old, new = map(resolver.builds.make, resolver.resolve_both(source(base), source(head)))
    result = comparison.compare(
        env.stack, old, new, cases, settings, lambda *_: log.dot(), env.hosts
    )
    if warning := wording.tensordict_warning(result):
        log.warning(warning)
    return result.outcomes


def _threshold(args: Namespace) -> float | None:
    """Returns what --factor asks for. Without it, each workload has its own threshold."""
    common_args.add_compare(parser := ArgumentParser())
    # By identity, since a factor that was typed may equal asv's default.
    return None if args.factor is parser.get_default("factor") else max(args.factor - 1, 1e-9)


def _decide(
    args: Namespace, case: Case, base: Cell, head: Cell, outcome: Outcome | None
) -> tuple[Cell, Cell]:
    """Returns a row whose ratio and mark are those of the paired run, or of the exact counts."""
    if is_missing(base) or is_missing(head):
        return base, head
    before, after = base.values[0], head.values[0]
    if outcome is None and not case.is_count:
        # A plain asv class can't take turns, and keeps asv's own test.
        sides = [(cell.values[0], (cell.stats[0], cell.samples[0])) for cell in (base, head)]
        has_changed = any(
            compare._is_result_better(a, b, a_stats, b_stats, args.factor, args.use_stats)
            for (a, a_stats), (b, b_stats) in (sides, sides[::-1])
        )
        return base.decided(before, has_changed), head.decided(after, has_changed)
    is_confirmed = True
    if outcome and not case.is_count:
        # An overhead moves with its time, since the raw simulator is the same on both sides.
        after = before * outcome.estimate.ratio if outcome.estimate else math.nan
        is_confirmed = outcome.has_changed or not args.use_stats
        # The ratio is that of values which were raised to the floor.
        if before <= case.noise_floor and outcome.estimate:
            after = outcome.head_value
    factor = 1 + (_threshold(args) or case.threshold)
    has_changed = is_confirmed and max(before, after) > factor * min(before, after)
    return base.decided(before, has_changed), head.decided(after, has_changed)
