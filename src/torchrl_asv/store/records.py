"""Typed records, and how they are read from and written to JSON files."""

import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from torchrl_asv.errors import DamagedError, UserError
from torchrl_asv.store.files import write_atomically
from torchrl_asv.store.limits import require_small

Record = dict[str, Any]
T = TypeVar("T")

# The version of everything stored beside asv's own files in a results folder.
# Each only adds to the last: 2 paired times, 3 tensordict's commits and superseded results,
# and 4 the method of each time.
FORMAT = 4
_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


class Model(BaseModel):
    """A stored JSON object. It keeps the fields that this release doesn't know."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if info.context:
            if self.model_extra:
                raise ValueError(f"the field {min(self.model_extra)!r} is unknown")
            self.check_untrusted()
        return self

    def check_untrusted(self) -> None:
        """Raises ValueError for what only a record from measured code is refused for."""

    def dump(self) -> Record:
        """Returns it as it was read or made, without the defaults."""
        return self.model_dump(exclude_unset=True)

    def replace(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


def if_untrusted(kind: Any, **limits: Any) -> AfterValidator:
    """Returns an annotation that holds a field to a narrower type when it is read as untrusted."""

    def check(value: object, info: Any) -> object:
        if info.context:
            _adapter(narrower).validate_python(value, strict=True)
        return value

    narrower = Annotated[kind, Field(**limits)]
    return AfterValidator(check)


# asv's own pages write a machine's description into their HTML as it is.
Plain = Annotated[str, if_untrusted(str, pattern=r"^[\w .,:()@+/-]{0,200}$")]
Name = Annotated[str, if_untrusted(str, pattern=r"^\w[\w.+-]{0,200}$")]
Hash = Annotated[str, if_untrusted(str, pattern=r"^[0-9a-f]{40}$")]


def validate(kind: type[T], record: object, untrusted: bool) -> T:
    adapter: TypeAdapter[T] = _adapter(kind)
    if untrusted:
        return adapter.validate_json(json.dumps(record), strict=True, context="untrusted")
    return adapter.validate_python(record)


def parse(kind: type[T], record: object, place: object, untrusted: bool = False) -> T:
    """Returns a record as a model. `untrusted` is the stricter mode, for a workflow's artifact."""
    try:
        return validate(kind, record, untrusted)
    except ValidationError as error:
        flaw = describe_invalid(error, kind.__name__)
        remedy = "" if untrusted else " Restore it, or remove it."
        raise DamagedError(f"{place} is damaged ({flaw}).{remedy}") from None


def describe_invalid(error: ValidationError, title: str) -> str:
    first = error.errors()[0]
    # pydantic also lists the member of a union that it tried, which is no field.
    fields = (part for part in map(str, first["loc"]) if not part.startswith("function-after["))
    return f"{'.'.join((title, *fields))}: {first['msg']}"


def read_json(path: Path) -> Record:
    try:
        data = json.loads(require_small(path).read_bytes())
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise DamagedError(f"{path} is damaged: it is not a JSON object. Restore it, or remove it.")
    return data


def read_models(path: Path, kind: type[T], untrusted: bool = False) -> list[T]:
    """Reads a file of one model a line. A missing file has none."""
    lines = _read_lines(path).items()
    return [parse(kind, record, f"Line {n} of {path}", untrusted) for n, record in lines]


def read_records(path: Path) -> list[Record]:
    """Reads a file of one JSON object a line, whatever its fields."""
    return list(_read_lines(path).values())


def _read_lines(path: Path) -> dict[int, Record]:
    records = {}
    lines = require_small(path).read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
            stored_format = records[number].pop("format")
        except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
            raise DamagedError(
                f"Line {number} of {path} is damaged. Restore the file, or delete that line."
            ) from None
        if stored_format not in range(1, FORMAT + 1):
            raise UserError(f"{path} was written by a newer torchrl-asv. Upgrade torchrl-asv.")
    return records


def write_records(path: Path, records: Iterable[Record | Model]) -> None:
    plain = (record.dump() if isinstance(record, Model) else record for record in records)
    write_atomically(path, "".join(f"{json.dumps({'format': FORMAT, **r})}\n" for r in plain))
