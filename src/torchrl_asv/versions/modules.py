"""The functions in a Python file, under the names that the interpreter gives them."""

import ast
import warnings
from collections.abc import Iterator
from functools import cached_property

# What the interpreter calls a file's code outside its functions.
MODULE = "<module>"

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Module:
    def __init__(self, source: bytes) -> None:
        self.lines, self.is_valid = source.splitlines(), True
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(source)
        except (SyntaxError, ValueError):
            self.tree, self.is_valid = ast.parse(""), False

    @cached_property
    def functions(self) -> list[tuple[str, FunctionNode]]:
        """Each function with its qualified name, the outer ones first. A name may repeat."""
        return list(_functions(self.tree, ""))

    def function_at(self, line: int) -> tuple[str, int]:
        """Returns the innermost function that holds a line, and the line of its `def`."""
        for name, node in reversed(self.functions):
            first = min(part.lineno for part in (node, *node.decorator_list))
            if first <= line <= (node.end_lineno or first):
                return name, node.lineno
        return MODULE, 1


def _functions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, FunctionNode]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, FunctionNode):
            yield prefix + node.name, node
            yield from _functions(node, f"{prefix}{node.name}.<locals>.")
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _functions(node, prefix)
