import random
from types import SimpleNamespace

import pytest

from torchrl_asv.build import gpu
from torchrl_asv.judge.verdict import Estimate, finding_of
from torchrl_asv.measure.review import Review
from torchrl_asv.review.account import account
from torchrl_asv.review.choice import MOST_CHOSEN, Chooser
from torchrl_asv.review.diff import Diff, edits_between
from torchrl_asv.review.plan import Planner, promoted
from torchrl_asv.store.finding import Calls
from torchrl_asv.store.reach import Trace, Weight, read_traces, write_traces
from torchrl_asv.suite import Case

SINGLE, LOSS, BUFFER = (Case(name, (), 0, in_process=True) for name in ("single", "loss", "buffer"))
PARALLEL = Case("parallel", (), 0)
FILES = {
    "torchrl/env.py": """
from torchrl._torchrl import Tree
LIMIT = 3
UNUSED = 7
class Env:
    def __init__(self): self.x = 0
    def step(self): return LIMIT
    def render(self): return 0
    @property
    def size(self): return 8
    @size.setter
    def size(self, value): pass
def sample(): return Tree()
def work(): return 1
def checked(function):
    def wrapper(): return function()
    return wrapper
""",
    "torchrl/csrc/tree.cpp": "old",
}
WEIGHTS = {
    SINGLE: {"Env.step": (900, 0.5, 0), "Env.__init__": (0, 0, 0), "<module>": (0, 0, 0)},
    LOSS: {"Env.step": (9, 0.01, 0), "Env.__init__": (0, 0, 0), "Env.size": (9, 0.01, 0)},
    BUFFER: {"sample": (50, 0.9, 0), "checked.<locals>.wrapper": (50, 0.9, 0)},
    PARALLEL: {"Env.step": (300, 0.2, 300), "work": (40, 0.9, 40)},
}


def trace(case, weights):
    keyed = {f"torchrl/env.py:{name}": Weight(*weight) for name, weight in weights.items()}
    return Trace(str(case), "", keyed, seconds=1)


def chooser(old, new, **moved):
    base = {file: text.encode() for file, text in FILES.items()}
    head = {file: text.replace(old, new).encode() for file, text in FILES.items()}
    head |= {f"torchrl/{name}.py": text.encode() for name, text in moved.items()}
    traces = {case: trace(case, weights) for case, weights in WEIGHTS.items()}
    return Chooser(edits_between(base, head), head, traces)


def unreached(found):
    return [edit.function for edit in found.edits if not found.cases_of(edit)]


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ("return LIMIT", "return -LIMIT", {SINGLE: "rate", PARALLEL: "workers"}),
        ("return 1", "return 2", {PARALLEL: "rate"}),
        ("LIMIT = 3", "LIMIT = 4", {SINGLE: "related"}),
        ("self.x = 0", "self.x = 1", {SINGLE: "related"}),
        ("return wrapper", "return slow(wrapper)", {BUFFER: "rate"}),
        ("old", "new", {BUFFER: "related"}),
    ],
)
def test_the_cases_in_which_an_edit_weighs_most_are_chosen(old, new, reasons):
    found = chooser(old, new)
    assert {case: choice.reason for case, choice in found.chosen().items()} == reasons
    assert unreached(found) == []


def test_the_other_cases_in_one_process_are_screened():
    assert chooser("return LIMIT", "return 0").to_screen() == [SINGLE, LOSS]


def test_a_function_that_moved_to_another_file_keeps_its_cases():
    found = chooser("def sample(): return Tree()", "", other="def sample(): return 2")
    assert list(found.chosen()) == [BUFFER]
    assert unreached(found) == []


def test_code_that_nothing_runs_is_unreached_even_after_tracing():
    found, traced = chooser("return 0", "return 5"), []
    found.check(lambda cases: traced.extend(cases) or [trace(c, WEIGHTS[c]) for c in cases])
    assert SINGLE in traced
    assert (found.chosen(), unreached(found)) == ({}, ["Env.render"])


def test_a_case_that_reads_a_property_does_not_speak_for_its_setter():
    found = chooser("value): pass", "value): slow()")
    found.check(lambda cases: [trace(case, WEIGHTS[case]) for case in cases])
    assert unreached(found) == ["Env.size.setter"]


def test_an_attribute_is_not_measured_by_a_method_of_another_class_with_its_name():
    base, head = ({"torchrl/config.py": b"class Config: step = %d" % n} for n in (1, 2))
    found = Chooser(edits_between(base, head), head, {SINGLE: trace(SINGLE, WEIGHTS[SINGLE])})
    assert unreached(found) == ["<module>"]


@pytest.mark.parametrize(
    ("use", "is_reached"),
    [
        ("from torchrl.config import (\n    A,\n    SIZE,\n)\ndef work(): return SIZE", True),
        ("from . import config\ndef work(): return config.SIZE", True),
        ("def work(SIZE): return SIZE", False),
    ],
)
def test_a_constant_bears_on_another_file_only_if_that_takes_it(use, is_reached):
    base, head = (
        {"torchrl/config.py": b"SIZE = %d" % n, "torchrl/env.py": use.encode()} for n in (1, 2)
    )
    found = Chooser(edits_between(base, head), head, {SINGLE: trace(SINGLE, {"work": (9, 1, 0)})})
    assert (not unreached(found)) == is_reached


def test_a_case_that_uses_one_constant_does_not_speak_for_the_next():
    found = chooser("LIMIT = 3\nUNUSED = 7", "LIMIT = 4\nUNUSED = 8")
    same = finding_of(SINGLE, 0.02, Estimate.between(1, 1))
    review, _ = account(Review(), found, dict.fromkeys(found.chosen(), same), {}, {})
    assert list(found.chosen()) == [SINGLE]
    assert [(code.function, code.reason) for code in review.unmeasured] == [("<module>", "UNUSED")]
    assert review.edits == 1


def test_a_function_that_is_newer_than_the_map_is_found_by_tracing_the_head():
    found = chooser("return 0", "return 5")
    newer = {SINGLE: WEIGHTS[SINGLE] | {"Env.render": (70, 0.1, 0)}}
    found.check(lambda cases: [trace(case, (WEIGHTS | newer)[case]) for case in cases])
    assert (list(found.chosen()), unreached(found)) == ([SINGLE], [])


def test_a_case_that_no_longer_runs_the_function_gives_way():
    found = chooser("return LIMIT", "return 0")
    found.check(lambda cases: [trace(c, WEIGHTS[c] if c == LOSS else {}) for c in cases])
    assert list(found.chosen()) == [LOSS]


def test_a_screened_case_is_timed_if_its_calls_move_most():
    def promoted_of(heads):
        counts = {}
        for case, head in heads.items():
            calls = Calls(name=case.name, params=[], base=100, head=head, functions=[])
            counts[case] = finding_of(case, 0.03, None, calls=calls, timed=False)
        return list(promoted([SINGLE], counts))

    assert promoted_of({SINGLE: 105, LOSS: 150, BUFFER: 104}) == [LOSS]
    assert promoted_of({SINGLE: 100, LOSS: 101}) == [LOSS]
    assert promoted_of({SINGLE: 100, LOSS: 100.1}) == []


@pytest.mark.parametrize("card", [None, "NVIDIA H100"])
def test_a_chosen_case_runs_on_the_gpu_too_where_there_is_one(monkeypatch, card):
    monkeypatch.setattr(gpu, "model", lambda: card)
    cases = [Case("a", (repr(device),), 0, ("device",)) for device in ("cpu", "cuda")]
    base, head = ({"torchrl/env.py": b"def work(): return %d" % n} for n in (1, 2))
    traced = trace(cases[0], {"work": (9, 1, 0)})
    planner = Planner(Diff(edits_between(base, head), head), cases, {cases[0]: traced})
    host = SimpleNamespace(wait_until_ready=lambda: None)
    tracer = SimpleNamespace(
        hosts=SimpleNamespace(get=lambda _: host), trace_all=lambda *_: [traced]
    )
    assert planner.plan(None, None, tracer, None)[0] == cases[: 1 + bool(card)]


def test_the_largest_buffer_is_timed_too():
    small, large = (Case("b", (size,), 0, ("capacity",), in_process=True) for size in ("9", "10"))
    weights = {small: {"sample": (900, 0.9, 0)}, large: {"sample": (9, 0.1, 0)}}
    base, head = ({"torchrl/env.py": b"def sample(): return %d" % n} for n in (1, 2))
    traces = {case: trace(case, own) for case, own in weights.items()}
    chosen = Chooser(edits_between(base, head), head, traces).chosen()
    assert {case: choice.reason for case, choice in chosen.items()} == {
        small: "rate",
        large: "size",
    }


@pytest.mark.parametrize("seed", range(20))
def test_every_edit_is_timed_where_it_weighs_nearly_most(seed):
    rng = random.Random(seed)
    names = [f"f{n}" for n in range(rng.randint(1, MOST_CHOSEN))]
    rates = {Case(f"c{n}", (), 0): {f: rng.lognormvariate(3, 2) for f in names} for n in range(30)}
    head = {"torchrl/env.py": "".join(f"def {name}(): pass\n" for name in names).encode()}
    base = {file: text.replace(b"pass", b"return") for file, text in head.items()}
    traces = {c: trace(c, {f: (rate, 0, 0) for f, rate in own.items()}) for c, own in rates.items()}
    chosen = Chooser(edits_between(base, head), head, traces).chosen()
    for name in names:
        assert max(rates[c][name] for c in chosen) >= 0.7 * max(r[name] for r in rates.values())


def test_a_map_survives_its_file(tmp_path):
    traces = [trace(case, weights) for case, weights in WEIGHTS.items()]
    write_traces(tmp_path / "map", traces)
    assert read_traces(tmp_path / "map") == traces
