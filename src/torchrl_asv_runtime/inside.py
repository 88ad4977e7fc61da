"""Puts a meter inside a function that is imported already, wherever it has been handed to.

The function gets new code in place, so its decorators, aliases and closures all stay as they are.
"""

import ast
import gc
import importlib
import threading
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar

from . import accessors, kept
from .sections import Meter, Sections

Value = TypeVar("Value")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Inside(Sections):
    """The section of a burst that lies within one function. `calls` counts the outermost."""

    def __init__(self) -> None:
        super().__init__()
        self.calls = self._depth = 0
        self._on: Meter | None = None
        self._thread = threading.get_ident()

    def measure(self, work: Callable[[], Any], section: str | None, meter: Meter) -> Any:
        self._on, self._depth = meter, 0
        try:
            return work()
        finally:
            self._on = None

    def __enter__(self) -> None:
        self.calls += not self._depth and threading.get_ident() == self._thread
        self.resume(None)

    def __exit__(self, error: type | None, *_: object) -> None:
        # A generator that is closed has paused before.
        if error is not GeneratorExit:
            self.pause(None)

    def resume(self, value: Value) -> Value:
        if threading.get_ident() == self._thread:
            self._depth += 1
            if self._depth == 1 and self._on:
                self._on.enable()
        return value

    def pause(self, value: Value) -> Value:
        if self._depth and threading.get_ident() == self._thread:
            self._depth -= 1
            if not self._depth and self._on:
                self._on.disable()
        return value

    def delegate(self, items: Any) -> Generator[Any, None, Any]:
        """Does a `yield from`, and leaves out the time between two of its items."""
        items = iter(items)
        while True:
            try:
                item = next(items)
            except StopIteration as end:
                return end.value
            self.resume((yield self.pause(item)))


def instrument(file: str, names: list[str]) -> dict[str, Inside]:
    """Returns a section for each of a file's functions, by qualified name."""
    module = importlib.import_module(
        file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )
    assert module.__file__
    tree, sections = ast.parse(Path(module.__file__).read_bytes()), {}
    statements: list[ast.stmt] = [
        n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"
    ]
    for number, name in enumerate(names):
        vars(module)[variable := f"_torchrl_asv_{number}"] = sections[name] = Inside()
        path = (own := accessors.qualified(name)).replace(".<locals>", "").split(".")
        for statement in tree.body:
            for node in list(_named(statement, path)):
                if own + accessors.suffix(node) == name:
                    _wrap(node, variable)
                    statements += [statement] * (statement not in statements)
    tree.body = statements
    compiled = compile(ast.fix_missing_locations(tree), module.__file__, "exec", dont_inherit=True)
    codes = {(code.co_qualname, code.co_firstlineno): code for code in _codes(compiled)}
    for found in gc.get_objects() + kept.imported:
        if type(found) is FunctionType and found.__globals__ is vars(module):
            old = found.__code__
            # An outer function holds the code of those that it defines.
            if any(f"{name}.".startswith(f"{old.co_qualname}.") for name in names):
                found.__code__ = codes.get((old.co_qualname, old.co_firstlineno), old)
    return sections


def _named(node: ast.AST, path: list[str]) -> Iterator[_Function]:
    if isinstance(node, _Function | ast.ClassDef):
        if path[:1] != [node.name]:
            return
        if not (path := path[1:]) and isinstance(node, _Function):
            yield node
    for child in ast.iter_child_nodes(node):
        yield from _named(child, path)


def _wrap(function: _Function, variable: str) -> None:
    def call(method: str, value: ast.expr | None) -> ast.Call:
        bound = ast.Attribute(ast.Name(variable, ast.Load()), method, ast.Load())
        return ast.Call(bound, [value or ast.Constant(None)], [])

    class PauseAtYields(ast.NodeTransformer):
        def visit_Yield(self, node: ast.Yield) -> ast.AST:
            return call("resume", ast.Yield(call("pause", node.value)))

        def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.AST:
            return ast.YieldFrom(call("delegate", node.value))

        def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
            return node

    body = list(map(PauseAtYields().visit, function.body))
    function.body = [ast.With([ast.withitem(ast.Name(variable, ast.Load()))], body)]


def _codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes(constant)
