import random

import pytest

from torchrl_asv.judge.verdict import finding_of
from torchrl_asv.review.choice import MOST_CHOSEN, Chooser
from torchrl_asv.review.diff import edits_between
from torchrl_asv.review.plan import promoted
from torchrl_asv.store.finding import Calls
from torchrl_asv.store.reach import Trace, Weight, read_traces, write_traces
from torchrl_asv.suite import Case

SINGLE, LOSS, BUFFER = (Case(name, (), 0, in_process=True) for name in ("single", "loss", "buffer"))
PARALLEL = Case("parallel", (), 0)
FILES = {
    "torchrl/env.py": """
from torchrl._torchrl import Tree
LIMIT = 3
class Env:
    def __init__(self): self.x = 0
    def step(self): return LIMIT
    def render(self): return 0
def sample(): return Tree()
def work(): return 1
""",
    "torchrl/csrc/tree.cpp": "old",
}
WEIGHTS = {
    SINGLE: {"Env.step": (900, 0.5, 0), "Env.__init__": (0, 0, 0), "<module>": (0, 0, 0)},
    LOSS: {"Env.step": (9, 0.01, 0), "Env.__init__": (0, 0, 0)},
    BUFFER: {"sample": (50, 0.9, 0)},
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


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ("return LIMIT", "return -LIMIT", {SINGLE: "rate", PARALLEL: "workers"}),
        ("return 1", "return 2", {PARALLEL: "rate"}),
        ("LIMIT = 3", "LIMIT = 4", {SINGLE: "related"}),
        ("self.x = 0", "self.x = 1", {SINGLE: "related"}),
        ("old", "new", {BUFFER: "related"}),
    ],
)
def test_the_cases_in_which_an_edit_weighs_most_are_chosen(old, new, reasons):
    found = chooser(old, new)
    assert {case: choice.reason for case, choice in found.chosen().items()} == reasons
    assert found.unreached() == []


def test_the_other_cases_in_one_process_are_screened():
    assert chooser("return LIMIT", "return 0").to_screen() == [SINGLE, LOSS]


def test_a_function_that_moved_to_another_file_keeps_its_cases():
    found = chooser("def sample(): return Tree()", "", other="def sample(): return 2")
    assert list(found.chosen()) == [BUFFER]
    assert found.unreached() == []


def test_code_that_nothing_runs_is_unreached_even_after_tracing():
    found, traced = chooser("return 0", "return 5"), []
    found.check(lambda case: traced.append(case) or trace(case, WEIGHTS[case]))
    assert SINGLE in traced
    assert (found.chosen(), [code.function for code in found.unreached()]) == ({}, ["Env.render"])


def test_a_function_that_is_newer_than_the_map_is_found_by_tracing_the_head():
    found = chooser("return 0", "return 5")
    newer = {SINGLE: WEIGHTS[SINGLE] | {"Env.render": (70, 0.1, 0)}}
    found.check(lambda case: trace(case, (WEIGHTS | newer)[case]))
    assert (list(found.chosen()), found.unreached()) == ([SINGLE], [])


def test_a_case_that_no_longer_runs_the_function_gives_way():
    found = chooser("return LIMIT", "return 0")
    found.check(lambda case: trace(case, WEIGHTS[case] if case == LOSS else {}))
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


@pytest.mark.parametrize("seed", range(20))
def test_every_edit_is_timed_where_it_weighs_nearly_most(seed):
    rng = random.Random(seed)
    names = [f"f{n}" for n in range(rng.randint(1, MOST_CHOSEN))]
    rates = {Case(f"c{n}", (), 0): {f: rng.lognormvariate(3, 2) for f in names} for n in range(30)}
    head = {"torchrl/env.py": "".join(f"def {name}(): pass\n" for name in names).encode()}
    traces = {c: trace(c, {f: (rate, 0, 0) for f, rate in own.items()}) for c, own in rates.items()}
    chosen = Chooser(edits_between({}, head), head, traces).chosen()
    for name in names:
        assert max(rates[c][name] for c in chosen) >= 0.7 * max(r[name] for r in rates.values())


def test_a_map_survives_its_file(tmp_path):
    traces = [trace(case, weights) for case, weights in WEIGHTS.items()]
    write_traces(tmp_path / "map", traces)
    assert read_traces(tmp_path / "map") == traces
