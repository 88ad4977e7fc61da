"""Reads the values that users type on the command line."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torchrl_asv.errors import UserError
from torchrl_asv.search.plan import MAX_SHARDS, Shard

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = (
    r"\s*(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*"
)


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:/|of)\s*(\d{1,9})\s*", text)
    if match is None or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise UserError(
            f"{text!r} is not a shard. Write it as I/N, such as 2/8, "
            f"with I from 1 to N and N at most {MAX_SHARDS}."
        )
    return Shard(int(match[1]), int(match[2]))


def parse_budget(text: str, name: str = "budget") -> float:
    lowered = text.lower()
    if re.fullmatch(f"(?:{_DURATION_PART})+", lowered):
        parts = re.findall(r"(\d+(?:\.\d+)?)\s*([smhd])", lowered)
        if seconds := sum(float(amount) * _SECONDS[unit] for amount, unit in parts):
            return seconds
    raise UserError(f"The {name} {text!r} is not a length of time. Write it as 90s, 10m or 1h30m.")


def parse_threshold(text: str) -> float:
    # A bare 0.5 could be meant as 0.5% or as 50%.
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*%\s*", text)
    if match is None or float(match[1]) == 0:
        raise UserError(f"The threshold {text!r} is not a percentage above zero. Write it as 5%.")
    return float(match[1]) / 100


def output_file(path: Path) -> Path:
    """Refuse now a file that could not be written after all the measuring."""
    path = path.expanduser()
    writable = path if path.exists() else path.parent
    if path.is_dir() or not path.parent.is_dir() or not os.access(writable, os.W_OK):
        raise UserError(f"Can't write {path}. Name a file in a writable folder that exists.")
    return path


def output_files(**paths: Path | None) -> list[Path | None]:
    """Checks the file of each option, and that no two would overwrite each other."""
    files = {option: path and output_file(path) for option, path in paths.items()}
    named = [(option, path) for option, path in files.items() if path]
    for (first, one), (second, other) in itertools.combinations(named, 2):
        if one.resolve() == other.resolve() and not one.is_relative_to("/dev"):
            raise UserError(f"--{first} and --{second} both name {other}. Give each its own file.")
    return list(files.values())


def refuse_repeats(argv: list[str], options: Iterable[Any]) -> None:
    """Refuses an option that takes one value and is given twice. Click would keep the last."""
    given = [word.partition("=")[0] for word in itertools.takewhile("--".__ne__, argv)]
    for option in options:
        takes_one = option.param_type_name == "option" and not (option.multiple or option.is_flag)
        if takes_one and sum(word in option.opts for word in given) > 1:
            raise UserError(f"{option.opts[0]} is given twice. Give it once.")


def with_passed_arguments(argv: list[str]) -> list[str]:
    """Turns what follows `--` into options, where it is meant for the user's script or pytest."""
    ours = list(itertools.takewhile(lambda argument: argument != "--", argv))
    if not any(argument.partition("=")[0] in ("--script", "--pytest") for argument in ours):
        return argv
    return [*ours, *(f"--argument={argument}" for argument in argv[len(ours) + 1 :])]
