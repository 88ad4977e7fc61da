"""Runs a command for a program, which wants its JSON report and no exit."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import typer
from pydantic import ValidationError, validate_call

from torchrl_asv.errors import UserError
from torchrl_asv.store.records import Record, describe_invalid


def report_of(command: Callable[..., None], *names: object, **options: object) -> Record:
    """Returns what a command's --json writes. The options have the names of its parameters."""
    for name in ("bench", "script"):
        if isinstance(options.get(name), str | Path):
            options[name] = [str(options[name])]
    options = {k: str(v) if isinstance(v, Path) else v for k, v in options.items()}
    if "json_file" in options:
        raise UserError("The report is what this returns, so it takes no json_file.")
    with tempfile.NamedTemporaryFile() as report:
        try:
            validate_call(command)(*names, json_file=report.name, **options)
        except ValidationError as error:
            if error.title != command.__name__:
                raise
            raise UserError(
                f"{describe_invalid(error, error.title)}. Give the command's options, with "
                'values as you would type them: budget="90s".'
            ) from None
        except typer.Exit:
            pass
        return dict(json.load(report))
