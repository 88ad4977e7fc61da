"""The torchrl-asv command: the entry point that pyproject.toml names."""

import sys
from typing import Any

import typer

from torchrl_asv.commands.backfill import backfill
from torchrl_asv.commands.blame import blame
from torchrl_asv.commands.catalogue import print_catalogue
from torchrl_asv.commands.common import run
from torchrl_asv.commands.compare import compare
from torchrl_asv.commands.merge import merge
from torchrl_asv.commands.options import refuse_repeats, with_passed_arguments
from torchrl_asv.commands.profile import profile
from torchrl_asv.commands.quickstart import quickstart
from torchrl_asv.commands.remap import remap

app = typer.Typer(
    help="Performance history of TorchRL. TORCHRL_SOURCE selects the history: see the README.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (quickstart, compare, profile, blame, backfill, merge):
    app.command()(command)
app.command("catalogue")(print_catalogue)
app.command("map")(remap)


def main() -> None:
    run(_run)


def _run() -> None:
    group: Any = typer.main.get_command(app)
    if command := group.commands.get("".join(sys.argv[1:2])):
        refuse_repeats(sys.argv[2:], command.params)
    sys.argv[1:] = with_passed_arguments(sys.argv[1:])
    app()
