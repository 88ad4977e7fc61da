"""Every public name of every release is still there, and takes the arguments that it took."""

import ast
import importlib
import inspect
import re

import pytest
from helpers import ROOT
from released.list_names import names_in


def released_modules():
    for path in sorted(ROOT.glob("tests/released/*.txt")):
        for block in re.findall(r"^\S.*\n(?: .*\n)*", path.read_text(), re.MULTILINE):
            module, *names = map(str.strip, block.splitlines())
            yield pytest.param(module, names, id=f"{path.stem}-{module}")


def has_member(owner, member):
    """Without an instance: it is on the class, declared as a field, or set by a method."""
    return any(
        member in vars(kind)
        or member in inspect.get_annotations(kind)
        or (
            kind.__module__.startswith(("torchrl_asv", "benchmarks"))
            and re.search(rf"self\.{member}\b", inspect.getsource(kind))
        )
        for kind in owner.__mro__
    )


def accepts(function, old):
    """The old parameters come first, each by its old name too, and the new ones are optional."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    renamed = {}
    while "old" in (closure := inspect.getclosurevars(function).nonlocals):
        renamed[closure["old"]], function = closure["new"], closure["function"]
    is_same = [renamed.get(name, name) for name in old] == [p.name for p in named[: len(old)]]
    return is_same and all(p.default is not p.empty for p in named[len(old) :])


def is_offered(module, entry):
    name, _, parameters = entry.removesuffix(")").partition("(")
    outer, _, member = name.partition(".")
    if not hasattr(module, outer):
        return False
    found = getattr(module, outer)
    if not entry.endswith(")"):
        return not member or has_member(found, member)
    function = getattr(found, member, None) if member else found
    old = re.findall(r"\w+", parameters)
    if member and inspect.isfunction(function) and function.__name__ == function.__qualname__:
        # A function that stands in for a method names its object first.
        old.insert(0, next(iter(inspect.signature(function).parameters)))
    return function is not None and accepts(function, old)


@pytest.mark.parametrize(("module", "names"), list(released_modules()))
def test_a_released_module_offers_all_its_names(module, names):
    # Parts of the runtime need a suite.
    importlib.import_module("benchmarks")
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        # It runs in the stack only, so its text has to do.
        assert error.name in ("torch", "gymnasium"), error
        path = module.replace(".", "/") + ".py"
        (source,) = [*ROOT.glob(path), *ROOT.glob(f"src/{path}")]
        assert set(names) <= set(names_in(ast.parse(source.read_text()).body))
    else:
        assert [entry for entry in names if not is_offered(imported, entry)] == []
