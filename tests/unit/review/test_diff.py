import random

import pytest

from torchrl_asv.review.diff import edits_between
from torchrl_asv.versions.modules import Module

FILE = "torchrl/a.py"
SOURCE = """
import torch
LIMIT = 3

class Env(Base):
    def step(self):
        "Steps."
        def inner():
            return 1
        return inner()

    @property
    def size(self):
        return LIMIT

    @size.setter
    def size(self, value):
        pass
"""


def edits(old, new):
    found = edits_between({FILE: SOURCE.encode()}, {FILE: SOURCE.replace(old, new).encode()})
    return [(edit.function, edit.is_removed) for edit in found]


@pytest.mark.parametrize(
    ("old", "new", "functions"),
    [
        ('"Steps."', '"Takes a step."  # why', []),
        ("\n", "\r\n", []),
        ("return 1", "return (\n1)", []),
        ("return 1", "return 2", ["Env.step.<locals>.inner"]),
        ("return inner()", "return -inner()", ["Env.step"]),
        ("pass", "self.x = value", ["Env.size"]),
        ("@property", "@cached_property", ["Env.size"]),
        ("LIMIT = 3", "LIMIT = 4", ["<module>"]),
        ("(Base)", "(Other)", ["<module>"]),
        ("import torch", "def broken(:", ["<module>"]),
    ],
)
def test_only_what_can_run_differently_is_an_edit(old, new, functions):
    assert edits(old, new) == [(function, False) for function in functions]


def test_a_renamed_function_is_removed_and_added():
    assert {("Env.step", True), ("Env.go", False)} <= set(edits("def step", "def go"))


def test_other_files_are_the_extension_data_or_nothing():
    head = dict.fromkeys(["torchrl/csrc/tree.h", "torchrl/x.json", "torchrl/README.md"], b"new")
    assert [edit.function for edit in edits_between({}, head)] == ["<extension>", "<data>"]


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_functions_differ_exactly_where_their_bodies_do(seed):
    rng = random.Random(seed)
    changed = set(rng.sample(range(20), rng.randrange(5)))
    base = "".join(f"def f{n}():\n    return {n}\n" for n in range(20))
    head = "".join(
        f"# note\ndef f{n}():\n    return {n + (n in changed)}\n" for n in rng.sample(range(20), 20)
    )
    found = edits_between({FILE: base.encode()}, {FILE: head.encode()})
    assert {edit.function for edit in found} == {f"f{n}" for n in changed}


def test_names_are_those_of_the_interpreter():
    def names(code):
        inner = [constant for constant in code.co_consts if hasattr(constant, "co_code")]
        return {name for each in inner for name in (each.co_qualname, *names(each))}

    module = Module(SOURCE.encode())
    assert {name for name, _ in module.functions} == names(compile(SOURCE, "", "exec")) - {"Env"}
    assert module.function_at(9) == ("Env.step.<locals>.inner", 8)
