"""The torchrl-asv command."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from torchrl_asv import options, suite
from torchrl_asv.asv_bridge import configuration
from torchrl_asv.build.builder import Build, Builder
from torchrl_asv.build.stack import Stack
from torchrl_asv.errors import BuildError, UserError
from torchrl_asv.history.index import Wheel
from torchrl_asv.history.names import find_revision
from torchrl_asv.history.revision import Revision
from torchrl_asv.measure import comparison
from torchrl_asv.project import setting
from torchrl_asv.quickstart import lay_out, measure_and_publish
from torchrl_asv.report.catalogue import catalogue
from torchrl_asv.report.json_report import comparison_json
from torchrl_asv.report.markdown import comparison_markdown
from torchrl_asv.report.terminal import plain, print_comparison

COULD_NOT_MEASURE = 2
# Without a terminal Rich would fold the table into 80 columns.
LOG_WIDTH = 140

app = typer.Typer(
    help="Performance history of TorchRL. TORCHRL_SOURCE selects the history: see the README.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
messages = Console(stderr=True, soft_wrap=True)


def say(message: str) -> None:
    messages.print(plain(message))


@app.command()
def quickstart(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Laid out first if it is new.")
    ] = None,
) -> None:
    """Measure a few releases and build the site. The last line is the path of its index.html."""
    if folder:
        lay_out(root := folder.expanduser().resolve())
    else:
        root = configuration.find_root(Path.cwd())
    os.environ["TORCHRL_SOURCE"] = setting("TORCHRL_SOURCE") or "pypi"
    project = configuration.adopt(configuration.load_configuration(root), True, say, root)
    # asv runs from the root, where a relative path would mean something else.
    os.environ["TORCHRL_SOURCE"] = project.source.location
    page = measure_and_publish(project)
    asv, source = shlex.quote(str(Path(sys.executable).with_name("asv"))), str(project.source)
    say(f"To view the site, run this in {root}: TORCHRL_SOURCE={shlex.quote(source)} {asv} preview")
    print(page)


@app.command()
def compare(
    base: Annotated[str, typer.Argument(help="A commit, branch, tag, pull request or folder.")],
    head: Annotated[str, typer.Argument(help="The same, for the version under test.")],
    bench: Annotated[
        list[str] | None,
        typer.Option("--bench", "-b", metavar="REGEX", help="The benchmarks to run. Repeatable."),
    ] = None,
    one_of_each: Annotated[
        bool, typer.Option("--one-of-each", help="One case of each kind of env and collector.")
    ] = False,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Write the results as JSON.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a comment for a pull request.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Start no new pair after this long: 10m.")
    ] = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="The change that matters: 5%.")
    ] = None,
) -> None:
    """Time two versions in alternating bursts. Exits 1 on a regression, 2 if it can't measure."""
    patterns = [*(bench or []), *([suite.ONE_OF_EACH_KIND] if one_of_each else [])]
    suite.check_patterns(patterns)
    json_file, markdown = (path and options.output_file(path) for path in (json_file, markdown))
    root = configuration.find_root(Path.cwd())
    conf = configuration.load_configuration(root)
    settings = comparison.Settings(
        conf.default_benchmark_timeout,
        None if budget is None else options.parse_budget(budget),
        None if threshold is None else options.parse_threshold(threshold),
    )
    project = configuration.adopt(conf, True, say, root)
    revisions = [find_revision(name, project.history) for name in (base, head)]
    environment = configuration.create_environment(conf)
    cases = suite.select(
        suite.comparable_cases(suite.discover(environment.stack)), patterns or conf.default_patterns
    )
    project.keep_history()
    base_build, head_build = _build_both(environment.builder, *revisions)

    if not patterns:
        say(f"Comparing all {len(cases)} cases can take hours. -b or --one-of-each chooses fewer.")
    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=messages, transient=True) as display:
        task = display.add_task("")

        def show(pair: int, case: suite.Case, still_open: int) -> None:
            line = f"Pair {pair}, {still_open} of {len(cases)} open: {case}"
            display.update(task, description=line)
            if not messages.is_terminal:
                say(line)

        result = comparison.compare(
            environment.stack, base_build, head_build, cases, settings, show
        )

    print_comparison(result, Console(width=None if sys.stdout.isatty() else LOG_WIDTH))
    if json_file:
        json_file.write_text(json.dumps(comparison_json(result), indent=2) + "\n")
    if markdown:
        markdown.write_text(comparison_markdown(result), encoding="utf-8")
    raise typer.Exit(result.exit_status)


@app.command("catalogue")
def print_catalogue() -> None:
    """List the benchmarks as Markdown: what each measures, in what unit, and from which release."""
    root = configuration.find_root(Path.cwd())
    # Listing imports no torch, so this interpreter can do it with no stack installed.
    here = Stack(Path(sys.prefix), root / configuration.load_configuration(root).benchmark_dir)
    print(catalogue(suite.discover(here)), end="")


def _build_both(builder: Builder, base: Revision, head: Revision) -> tuple[Build, Build]:
    """A folder that has no place in the history takes the other side's tensordict."""
    if base.commit is None and head.commit is not None:
        head_build = _build_head(builder, head, None)
        return builder.build(base, head_build.tensordict), head_build
    base_build = builder.build(base)
    counterpart = base_build.tensordict if head.commit is None else None
    return base_build, _build_head(builder, head, counterpart)


def _build_head(builder: Builder, head: Revision, counterpart: Wheel | None) -> Build:
    """A head that doesn't import is compared all the same: its failures are the regression."""
    unchecked = builder.prepare(head, counterpart)
    try:
        return builder.build(head, counterpart)
    except BuildError as error:
        say(str(error))
        return unchecked


def main() -> None:
    try:
        app()
    except (UserError, BuildError, OSError) as error:
        messages.print(plain(f"Error: {error}", "red"))
        sys.exit(COULD_NOT_MEASURE)
    except Exception:
        # Python's own status of 1 would read as a regression.
        messages.print_exception()
        sys.exit(COULD_NOT_MEASURE)
