"""The slowdowns that a maintainer has accepted, in a file that is written by hand."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from torchrl_asv.errors import UserError
from torchrl_asv.store.limits import require_small

ACCEPTED_FILE = "accepted.toml"
_FORM = (
    'Give each one a line [[slowdown]], and below it commit = "TAG OR HASH", reason = "WHY" '
    'and, if it holds for some cases only, benchmark = "PATTERN". Use straight quotes, and '
    "single ones around a backslash."
)
_Text = Annotated[str, Field(min_length=1)]


class Acceptance(BaseModel):
    # A misspelt `benchmark` must not accept every case.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    commit: _Text
    reason: _Text
    # As `-b` takes it.
    benchmark: _Text | None = None


def read_acceptances(results: Path) -> list[Acceptance]:
    if not (path := results / ACCEPTED_FILE).exists():
        return []
    try:
        tables = tomllib.loads(require_small(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not TOML: {error}. {_FORM}") from None
    entries = tables.pop("slowdown", [])
    if tables or not isinstance(entries, list):
        raise UserError(f"{path} has {min(tables, default='slowdown')!r} out of place. {_FORM}")
    return [_parse(entry, f"Slowdown {n} of {path}") for n, entry in enumerate(entries, start=1)]


def _parse(entry: object, place: str) -> Acceptance:
    try:
        return Acceptance.model_validate(entry)
    except ValidationError as error:
        flaws = (": ".join([*map(str, own["loc"]), own["msg"]]) for own in error.errors())
        raise UserError(f"{place} is wrong ({'; '.join(flaws)}). {_FORM}") from None
