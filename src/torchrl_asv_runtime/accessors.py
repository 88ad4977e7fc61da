"""Tells a property's setter and deleter from its getter. The interpreter gives all one name."""

import ast
import re

_SUFFIX = re.compile(r"\.(setter|deleter)$")


def suffix_of(decorator: str) -> str:
    """Returns what a function's first decorator adds to its name, such as `.setter`."""
    found = _SUFFIX.search(decorator.partition("#")[0].strip())
    return found[0] if found else ""


def suffix(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    return suffix_of("".join(map(ast.unparse, function.decorator_list[:1])))


def qualified(name: str) -> str:
    """Returns the interpreter's name for a function."""
    return _SUFFIX.sub("", name)
