"""Applies forwarding.toml, the table of every name that has moved, as modules are imported."""

import functools
import operator
import pkgutil
import re
import sys
import tomllib
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = "torchrl_asv."
_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if not (name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in _TABLE):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _Loader(name, ""), is_package=True)
        spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    """Runs a module, if it still has a file, and then adds its entries of the table."""

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        moved = {}
        for old, new in _TABLE[self.name.removeprefix(_PACKAGE)].items():
            if match := re.fullmatch(r"(?:(\w+)\.)?(\w+)\((\w+)\)", old):
                owner = getattr(module, match[1]) if match[1] else module
                setattr(owner, match[2], _with_keyword(getattr(owner, match[2]), match[3], new))
            elif "." in old:
                owner, member = old.split(".")
                setattr(getattr(module, owner), member, _Member(new))
            else:
                moved[old] = new

        def find_moved(name: str) -> Any:
            if name not in moved:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return _find(moved[name])

        vars(module).update(
            {"__getattr__": find_moved} | ({} if self.path else {"__all__": [*moved]})
        )


def _find(place: str) -> Any:
    return pkgutil.resolve_name(_PACKAGE + place)


@dataclass
class _Member:
    """Stands for another member of the same object, or for a function elsewhere."""

    new: str

    def __get__(self, instance: object, owner: type) -> Any:
        if ":" in self.new:
            return _find(self.new).__get__(instance, owner)
        return operator.attrgetter(self.new)(owner if instance is None else instance)

    def __set__(self, instance: object, value: object) -> None:
        setattr(instance, self.new, value)


def _with_keyword(function: Any, old: str, new: str) -> Any:
    @functools.wraps(function)
    def call(*args: object, **keywords: object) -> Any:
        # The old name wins, because `dataclasses.replace` passes the new one too.
        if old in keywords:
            keywords[new] = keywords.pop(old)
        return function(*args, **keywords)

    return call
