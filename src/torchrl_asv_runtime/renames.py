"""Lets a user's code run on a TorchRL that has renamed or moved what the code imports."""

import ast
import contextlib
import importlib
import re
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any, NoReturn

from . import notebooks, suite

_PROJECTS = re.compile(r"(torchrl|tensordict)\.")
_GUARDS = re.compile("ImportError|ModuleNotFoundError|AttributeError")
# Each name that was bridged, with this version's name for it.
bridged: dict[str, str] = {}


def bridge(files: Iterable[str], is_test: bool) -> None:
    """Adds the names that some files use and this version lacks, as far as the suite knows them.

    A test file gets a stand-in for any other that it imports, which skips the tests that use it.
    """
    for file in files:
        with contextlib.suppress(SyntaxError, ValueError):
            tree = ast.parse(notebooks.source_of(file))
            texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
            for name in filter(_is_absent, dict.fromkeys(_used(tree))):
                new = next((n for n in _other_names(name) if not _is_absent(n)), None)
                # Code that asks `getattr` for the other name knows both.
                if new and new.rpartition(".")[2] not in texts:
                    _define(name, _find(new))
                    bridged[name] = new
            required = (name for node in tree.body if is_test for _, name in _imported(node))
            for name in filter(_is_absent, required):
                _define(name, _Absent(name, (), {}))


def _other_names(name: str) -> Iterator[str]:
    for places in suite.support("compat").names._LOCATIONS.values():
        names = [f"torchrl.{place.replace(':', '.')}" for place in places]
        if name.rpartition(".")[2] in (other.rpartition(".")[2] for other in names):
            yield from names


def _imported(node: ast.AST) -> list[tuple[str, str]]:
    """Returns each name that a statement binds by an import, with what it stands for."""
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [
            (a.asname or a.name, f"{node.module}.{a.name}") for a in node.names if a.name != "*"
        ]
    return (
        [(a.asname or a.name, a.name) for a in node.names] if isinstance(node, ast.Import) else []
    )


def _used(tree: ast.Module) -> Iterator[str]:
    """Yields the dotted names that a file imports or spells out, unless it expects them to fail."""
    guards = (
        n for n in ast.walk(tree) if isinstance(n, ast.Try) and any(map(_is_guard, n.handlers))
    )
    guarded = {node for guard in guards for node in ast.walk(guard)}
    nodes = [node for node in ast.walk(tree) if node not in guarded]
    aliases = dict(pair for node in nodes for pair in _imported(node))
    yield from (name for node in nodes for _, name in _imported(node))
    for node in nodes:
        if isinstance(node, ast.Attribute) and any(_other_names(node.attr)):
            first, _, rest = ast.unparse(node).partition(".")
            yield f"{aliases.get(first, first)}.{rest}"


def _is_guard(handler: ast.ExceptHandler) -> bool:
    return bool(handler.type and _GUARDS.search(ast.unparse(handler.type)))


def _find(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    found = getattr(importlib.import_module(module), attribute, _Absent)
    return importlib.import_module(name) if found is _Absent else found


def _is_absent(name: str) -> bool:
    try:
        return bool(_PROJECTS.match(name)) and isinstance(_find(name), _Absent)
    except ImportError as error:
        # Another package that is missing is for the code's own import to report.
        return not error.name or bool(_PROJECTS.match(error.name))


def _define(name: str, value: object) -> None:
    module, _, attribute = name.rpartition(".")
    if module not in sys.modules:
        _define(module, sys.modules.setdefault(module, ModuleType(module)))
    setattr(sys.modules[module], attribute, value)


class _Absent(type):
    """A class in place of a name that this version lacks. Any use of it skips the test."""

    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        import pytest

        pytest.skip(f"this version has no {cls.__mro__[-2].__name__}", allow_module_level=True)

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        cls()
