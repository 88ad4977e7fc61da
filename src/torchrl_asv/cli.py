"""The torchrl-asv command: the entry point that pyproject.toml names."""

import sys

import typer

from torchrl_asv.commands.backfill import backfill
from torchrl_asv.commands.blame import blame
from torchrl_asv.commands.catalogue import print_catalogue
from torchrl_asv.commands.common import run
from torchrl_asv.commands.compare import compare
from torchrl_asv.commands.merge import merge
from torchrl_asv.commands.options import with_passed_arguments
from torchrl_asv.commands.quickstart import quickstart
from torchrl_asv.commands.remap import remap

app = typer.Typer(
    help="Performance history of TorchRL. TORCHRL_SOURCE selects the history: see the README.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (quickstart, compare, blame, backfill, merge):
    app.command()(command)
app.command("catalogue")(print_catalogue)
app.command("map")(remap)


def main() -> None:
    sys.argv[1:] = with_passed_arguments(sys.argv[1:])
    run(app)
