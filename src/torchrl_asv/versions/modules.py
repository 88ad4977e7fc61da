"""The functions in a Python file, under the interpreter's names, or as `size.setter`."""

import ast
import copy
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from torchrl_asv_runtime import accessors

# What the interpreter calls a file's code outside its functions.
MODULE = "<module>"

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


class Module:
    def __init__(self, source: bytes) -> None:
        self._source, self.lines = source, source.splitlines()
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(source)
        except (SyntaxError, ValueError):
            self.tree = ast.parse("")

    @cached_property
    def error(self) -> str | None:
        """Why it doesn't compile. If it doesn't even parse, it has no code."""
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(
                    self.tree if self.tree.body else self._source, "", "exec", dont_inherit=True
                )
        except (SyntaxError, ValueError) as error:
            return f"line {getattr(error, 'lineno', 1)}: {getattr(error, 'msg', error)}"
        return None

    @cached_property
    def by_name(self) -> dict[str, list[FunctionNode]]:
        nodes = defaultdict(list)
        for name, node in self.functions:
            nodes[name].append(node)
        return dict(nodes)

    def text_of(self, name: str) -> bytes:
        spans = ((_first_line(node), node.end_lineno) for node in self.by_name.get(name, ()))
        return b"\n".join(line for first, last in spans for line in self.lines[first - 1 : last])

    def decorators(self, name: str) -> list[str]:
        return [ast.dump(d) for node in self.by_name.get(name, ()) for d in node.decorator_list]

    def differs(self, other: "Module", name: str) -> bool:
        """Says whether a function may run differently in another version of its file."""
        if self.text_of(name) == other.text_of(name):
            return False
        own, theirs = (list(map(_body, m.by_name.get(name, ()))) for m in (self, other))
        return own != theirs

    @cached_property
    def classes(self) -> set[str]:
        return {node.name for node in self.tree.body if isinstance(node, ast.ClassDef)} | {
            accessors.qualified(name).rpartition(".")[0] for name in self.by_name if "." in name
        }

    @cached_property
    def functions(self) -> list[tuple[str, FunctionNode]]:
        """Each function with its qualified name, the outer ones first. A name may repeat."""
        return list(_functions(self.tree, ""))

    def function_at(self, line: int) -> tuple[str, int]:
        """Returns the innermost function that holds a line, and the line of its `def`."""
        for name, node in reversed(self.functions):
            if _first_line(node) <= line <= (node.end_lineno or 0):
                return name, node.lineno
        return MODULE, 1


def _first_line(function: FunctionNode) -> int:
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


def own_code(statement: ast.stmt) -> ast.AST | None:
    """Returns a statement without its docstrings and functions, or None if it is only that."""
    found: ast.AST | None = _OwnCode().visit(copy.deepcopy(statement))
    return found


def _body(function: FunctionNode) -> str:
    own = copy.deepcopy(function)
    own.returns = None
    return ast.dump(_OwnCode().generic_visit(own))


class _OwnCode(ast.NodeTransformer):
    """Drops docstrings, annotations, and the functions within, which stand by themselves."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: FunctionNode) -> None:
        return None

    visit_AsyncFunctionDef = visit_FunctionDef


def _functions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, FunctionNode]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, FunctionNode):
            yield prefix + node.name + accessors.suffix(node), node
            yield from _functions(node, f"{prefix}{node.name}.<locals>.")
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _functions(node, prefix)
