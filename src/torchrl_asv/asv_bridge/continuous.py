"""`asv continuous`: stores both commits as asv does, then lets them take turns for a verdict."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from asv.commands import common_args
from asv.commands.run import Run
from asv.console import log
from asv.repo import get_repo
from asv_runner.console import color_print

from torchrl_asv.asv_bridge.environment import TorchRLEnvironment
from torchrl_asv.asv_bridge.tables import Row, print_table
from torchrl_asv.build.stack import discover
from torchrl_asv.judge.verdict import as_finding
from torchrl_asv.measure import comparison
from torchrl_asv.measure.reports import STILL_OPEN
from torchrl_asv.measure.settings import Settings
from torchrl_asv.report import explanation, plans, wording
from torchrl_asv.store.finding import Finding
from torchrl_asv.store.runs import Reading
from torchrl_asv.suite import Case, comparable_cases

_RUN_OPTIONS = (
    *("bench", "attribute", "show_stderr", "machine", "env_spec", "record_samples"),
    *("append_samples", "quick", "interleave_rounds", "launch_method"),
)
# What `asv run` exits with if a benchmark has failed.
_FAILED = 2


def continuous(conf: Any, args: Namespace) -> int:
    """Returns asv's status: 2 if a benchmark failed, 1 if one got worse, 3 if that is open."""
    ran: dict[str, Any] = {}
    options = {name: getattr(args, name) for name in _RUN_OPTIONS}
    status = Run.run(conf, range_spec=[args.branch, args.base], _returns=ran, **options) or 0
    if not ran:
        return int(status)
    rows = [row for env in ran["environments"] for row in _rows(conf, args, env)]
    commits, repo = [args.base, args.branch], get_repo(conf)
    print_table(rows, commits, {c: repo.get_name_from_hash(c) for c in commits}, args)
    color_print("")
    findings = [row.finding for row in rows if row.finding]
    for finding in (
        f for f in findings if f.absences or (f.why and (f.regression or f.open_measures))
    ):
        color_print(f"{finding.case}: {wording.verdict(finding)}. {finding.why}", "yellow")
    marks = {row.mark for row in rows}
    is_open = any(finding.open_measures for finding in findings if finding.why)
    if is_open and not marks & {*"+!"}:
        color_print("NOT SETTLED: A SLOWDOWN IS STILL POSSIBLE.", "yellow")
    elif marks & {*"+!-*"}:
        colour, way = ("red", "DECREASED") if marks & {*"+!"} else ("green", "INCREASED")
        color_print(f"SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE {way}.", colour)
    else:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    has_failed = any(finding.verdict == "failed" for finding in findings)
    return _FAILED if has_failed else int(status or bool(marks & {*"+!"}) or STILL_OPEN * is_open)


def _rows(conf: Any, args: Namespace, env: TorchRLEnvironment) -> list[Row]:
    """Returns the findings of turns, and for what takes none those of the numbers just stored."""
    base, head = env.readings[args.base], env.readings[args.branch]
    threshold = _threshold(args)
    rows = {}
    for case in base:
        least = threshold or (case.threshold if case.is_workload else args.factor - 1)
        rows[case] = Row.of(case, base[case], head[case], least, args.use_stats)
    numbered = [case for case in base if None not in (base[case].value, head[case].value)]
    timeout = (args.attribute or {}).get("timeout", conf.default_benchmark_timeout)
    settings = Settings(timeout, 1 if args.quick else None, threshold)
    in_turns = [case for case in numbered if case.measure.how in ("turns", "start", "end")]
    for case, finding in compare_commits(env, args.base, args.branch, in_turns, settings).items():
        # The remedies that it names are options of that command.
        remedy = " See `torchrl-asv compare`." * bool(finding.open_measures)
        finding.why = f"{explanation.why(finding) or ''}{remedy}"
        rows[case] = Row(case, Reading(), Reading(), finding)
        for name, measured in finding.measures.items():
            own = next((c for c in rows if (c.work, c.series) == (case.work, name)), None)
            if own or measured.verdict in ("slower", "faster"):
                own = own or case.of_measure(name)
                rows[own] = Row(own, Reading(), Reading(), as_finding(own, measured))
    return [row._replace(environment=env.name) for row in rows.values()]


def compare_commits(
    env: TorchRLEnvironment,
    base: str,
    head: str,
    cases: Sequence[Case],
    settings: Settings,
) -> dict[Case, Finding]:
    """Runs the comparison of `torchrl-asv compare` on those cases that can take turns."""
    works = {case.work for case in cases if case.is_workload}
    timed = [c for c in comparable_cases(discover(env.stack)) if c.work in works] if works else []
    if not timed:
        return {}
    plan = plans.comparison(timed, settings)[-1]
    log.info(f"Letting {base[:8]} and {head[:8]} take turns. {plan}")
    resolver, source = env.resolver, env.project.history.source
    old, new = map(resolver.builds.make, resolver.resolve_both(source(base), source(head)))
    result = comparison.compare(env.hosts, (old, new), timed, settings, lambda *_: log.dot())
    if warning := wording.tensordict_warning(result):
        log.warning(warning)
    return dict(zip(timed, result.benchmarks, strict=True))


def _threshold(args: Namespace) -> float | None:
    """Returns what --factor asks for. Without it, each workload has its own threshold."""
    common_args.add_compare(parser := ArgumentParser())
    # By identity, since a factor that was typed may equal asv's default.
    return None if args.factor is parser.get_default("factor") else max(args.factor - 1, 1e-9)
