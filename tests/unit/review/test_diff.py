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
    return [(edit.function, edit.kind) for edit in found]


@pytest.mark.parametrize(
    ("old", "new", "functions"),
    [
        ('"Steps."', '"Takes a step."  # why', []),
        ("\n", "\r\n", []),
        ("return 1", "return (\n1)", []),
        ("def step(self):", "def step(self: 'Env') -> int:", []),
        ("import torch", "import torch\n__all__ = ['Env']\nif TYPE_CHECKING: import a", []),
        ("import torch", "import numpy as torch", ["<module>"]),
        ("import torch", "import torch\ntorch.set_num_threads(9)", ["<module>"]),
        ("(Base):", "(Base):\n    batched = True", ["<module>"]),
        ("return 1", "return 2", ["Env.step.<locals>.inner"]),
        ("return inner()", "return -inner()", ["Env.step"]),
        ("pass", "self.x = value", ["Env.size.setter"]),
        ("@property", "@cached_property", ["Env.size"]),
        ("LIMIT = 3", "LIMIT = 4", ["<module>"]),
        ("(Base)", "(Other)", ["<module>"]),
        ("import torch", "def broken(:", ["<module>"]),
    ],
)
def test_only_what_can_run_differently_is_an_edit(old, new, functions):
    assert edits(old, new) == [(function, "edited") for function in functions]


def test_a_renamed_function_is_removed_and_added():
    assert {("Env.step", "deleted"), ("Env.go", "new")} <= set(edits("def step", "def go"))


@pytest.mark.parametrize(
    ("added", "function", "affects_old_code"),
    [
        ("import os\nOTHER = f(4)", "<module>", False),
        ("def helper(): pass", "helper", False),
        ("    def helper(self): pass", "Env.helper", False),
        ("    def render(self): pass", "Env.render", True),
        ("    def __len__(self): pass", "Env.__len__", True),
        ("class Other:\n    def render(self): pass", "Other.render", False),
    ],
)
def test_new_code_matters_only_if_it_may_override(added, function, affects_old_code):
    parent = {"torchrl/b.py": b"class Base:\n    def render(self): pass"}
    base, head = (parent | {FILE: text.encode()} for text in (SOURCE, SOURCE + added))
    (edit,) = edits_between(base, head)
    assert (edit.function, edit.kind, edit.affects_old_code) == (function, "new", affects_old_code)


def test_a_method_that_is_new_in_every_class_overrides_nothing():
    base = "class A:\n    x = 1\nclass B(A):\n    x = 1\n"
    head = base.replace("1\n", "1\n    def devices(self): pass\n")
    found = edits_between({FILE: base.encode()}, {FILE: head.encode()})
    assert [(edit.kind, edit.overrides) for edit in found] == [("new", False)] * 2


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [("", "", []), ("return 1", "return 2", ["Env.step.<locals>.inner"]), ("3", "4", ["<module>"])],
)
def test_a_move_to_another_file_is_no_edit_and_hides_none(old, new, edited):
    found = edits_between(
        {FILE: SOURCE.encode()}, {"torchrl/b.py": SOURCE.replace(old, new).encode()}
    )
    assert [edit.function for edit in found if edit.kind == "edited"] == edited
    assert all(edit.base_file == FILE for edit in found if "inner" in edit.function)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("X = 1\nX = 2", "X = 1"),
        ("def f(): pass\nf = cache(f)", "def f(): pass"),
        ("if C:\n    def f(): pass", "if not C:\n    def f(): pass"),
    ],
)
def test_what_only_leaves_the_top_level_may_be_an_edit(base, head):
    (edit,) = edits_between({FILE: base.encode()}, {FILE: head.encode()})
    assert (edit.function, edit.kind) == ("<module>", "edited")


@pytest.mark.parametrize("line", [b"def broken(:", b"return"])
def test_a_syntax_error_has_its_line(line):
    (edit,) = edits_between({}, {FILE: b"x = 1\n" + line})
    assert edit.error.startswith("line 2: ")


def test_what_each_build_of_a_wheel_makes_anew_is_no_edit():
    files = "torchrl/_torchrl.cpython-311-x86_64-linux-gnu.so", "torchrl/version.py"
    assert edits_between(dict.fromkeys(files, b"a = 1"), dict.fromkeys(files, b"a = 2")) == []
    assert edits_between({"tensordict/_C.so": b"1"}, {"tensordict/_C.so": b"2"})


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
    theirs = names(compile(SOURCE, "", "exec")) - {"Env"}
    assert {name for name, _ in module.functions} == theirs | {"Env.size.setter"}
    assert module.function_at(9) == ("Env.step.<locals>.inner", 8)
