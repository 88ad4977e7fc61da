"""`torchrl-asv map`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from torchrl_asv import suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.commands import common, options
from torchrl_asv.report.wording import plural
from torchrl_asv.resolve.names import find_source
from torchrl_asv.review.reach import ReachMap, Tracer, mappable
from torchrl_asv.store.reach import write_traces


def remap(
    version: Annotated[str, typer.Argument(help="A commit, branch, tag or folder.")] = "main",
    bench: Annotated[
        list[str] | None,
        typer.Option("--bench", "-b", metavar="REGEX", help="Trace only these. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the map here, to ship it.")
    ] = None,
) -> None:
    """Trace which functions each case runs on a version, for `compare HEAD` to choose by."""
    patterns = common.patterns_of(bench, None)
    output = output and options.output_file(output)
    conf, project = common.open_project()
    source = find_source(version, project.history)
    every = mappable(suite.comparable_cases(common.suite_of(conf)))
    cases = suite.select(every, patterns or [suite.ALL], "timing of TorchRL on the CPU")
    environment = configuration.create_environment(conf)
    environment.prepare_for(cases)
    project.keep_history()
    resolver, hosts = environment.resolver, environment.hosts
    build = resolver.builds.make(resolver.resolve(source, host_for=hosts.get))
    with common.progress() as show:
        tracer = Tracer(hosts, project.cache, conf.default_benchmark_timeout, show)
        traces = tracer.trace_all(cases, build)
    reach = ReachMap(project.reach_map)
    # A case that doesn't run on this version keeps what another has shown.
    reach.add([t for c, t in zip(cases, traces, strict=True) if not (t.absence and reach.get(c))])
    if output:
        write_traces(output, filter(None, map(reach.get, every)))
    functions = {name for trace in traces for name in trace.weights}
    absences = Counter(trace.absence for trace in traces)
    common.output().print(
        f"{plural(absences[None], 'case')} ran {plural(len(functions), 'function')}. "
        f"{absences['skipped']} skipped, and {absences['failed']} failed."
    )
