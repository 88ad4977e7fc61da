import random
from collections import Counter

import pytest

from torchrl_asv.measure.causes import compare_recordings
from torchrl_asv.measure.profiler import Frame, NotProfiledError, Thread
from torchrl_asv.measure.recording import read_threads

SOURCE = "".join(f"def {name}():\n    pass\n" for name in ("step", "recv", "work", "reset"))
LINES = {"step": 2, "recv": 4, "work": 6, "reset": 8}
TIMED = Frame("timed", "/x/torchrl_asv_runtime/profiling.py", 1)
UNTIMED = Frame("untimed", TIMED.file, 2)
TORCH = Frame("matmul", "/stack/torch/functional.py", 1)
BLOCKED = Frame("select", "/usr/lib/python3.11/selectors.py", 1)


@pytest.fixture
def recording(tmp_path):
    """From the samples of the main thread and a worker, each by function and what lies under it."""

    def make(main, worker=(), file="torchrl/a.py", shift=0, edited=None):
        (path := tmp_path / str(edited) / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n" * shift + SOURCE.replace(f"{edited}():", f"{edited}(x):"))

        def stack(*frames):
            return tuple(Frame(f, str(path), LINES[f] + shift) if f in LINES else f for f in frames)

        own = Counter({(TIMED, *stack(*key)): n for key, n in main.items()})
        own[UNTIMED, *stack("reset")] = 100
        theirs = Counter({stack(*key): n for key, n in dict(worker).items()})
        return read_threads([Thread(1, own), Thread(2, theirs)], tmp_path / str(edited))

    return make


def test_time_in_torch_is_attributed_to_its_caller_across_moved_lines_and_files(recording):
    base = recording({("step",): 500, ("work",): 500})
    head = recording({("step",): 250, ("work",): 250, ("work", TORCH): 500}, (), "torchrl/b.py", 7)
    (moved,) = compare_recordings(base, head, (1e-3, 2e-3)).functions
    assert (moved.function, moved.file, moved.line, moved.process) == (
        "work",
        "torchrl/b.py",
        12,
        "main",
    )
    assert (moved.base, moved.head) == pytest.approx((0.5e-3, 1.5e-3))


@pytest.mark.parametrize("name", ["select", "_PollLikeSelector.select"])
def test_a_parent_that_waits_for_a_slower_worker_does_not_lead(recording, name):
    waits = "recv", BLOCKED._replace(name=name)
    base = recording({("step",): 500, waits: 500}, {("work",): 500, waits: 500})
    head = recording({("step",): 100, waits: 900}, {("work",): 850, waits: 150})
    profile = compare_recordings(base, head, (1, 5))
    assert [(f.function, f.process) for f in profile.functions] == [("work", "worker")]
    assert (profile.waiting[0].function, profile.waiting[0].process) == ("recv", "main")


def test_a_worker_is_named_though_the_longer_wait_for_it_is_within_the_noise(recording):
    waits = "recv", BLOCKED
    base = recording({("step",): 400, waits: 600}, {("reset",): 1000})
    head = recording({("step",): 370, waits: 630}, {("reset",): 925, ("work",): 75})
    profile = compare_recordings(base, head, (1, 1.08))
    assert [(f.function, f.process) for f in profile.functions] == [("work", "worker")]


def test_a_wait_that_no_worker_explains_leads(recording):
    base = recording({("step",): 500, ("recv", BLOCKED): 500}, {("work",): 500})
    head = recording({("step",): 250, ("recv", BLOCKED): 750}, {("work",): 250})
    assert [f.function for f in compare_recordings(base, head, (1, 2)).functions] == ["recv"]


def test_noise_in_the_workers_does_not_hide_a_wait(recording):
    base = recording({("step",): 1000}, {("work",): 1500})
    head = recording({("step",): 900, ("recv", BLOCKED): 100}, {("work",): 1400})
    assert [f.function for f in compare_recordings(base, head, (1, 1.11)).functions] == ["recv"]


def test_a_function_that_became_cheaper_never_leads_a_slowdown(recording):
    base = recording({("step",): 600, ("reset",): 400}, {("work",): 2000})
    head = recording({("step",): 400, ("reset",): 270, ("recv", BLOCKED): 330}, {("work",): 300})
    profile = compare_recordings(base, head, (1, 1.5))
    assert [(f.function, f.waits) for f in profile.functions] == [("recv", True)]
    assert profile.share == pytest.approx(1, abs=0.05)


def test_the_edited_function_leads_and_then_its_callee(recording):
    base = recording({("step",): 500, ("reset", "work"): 500})
    head = recording({("step",): 250, ("reset", "work"): 250, ("step", "work"): 500}, edited="step")
    lead, callee = compare_recordings(base, head, (1, 2)).functions
    assert (lead.function, lead.with_callees, callee.function) == ("step", True, "work")
    assert lead.head - lead.base == pytest.approx(1)


def test_a_change_that_no_function_holds_says_so(recording):
    base = recording({(name,): 250 for name in LINES})
    head = recording({(name,): 250 for name in LINES})
    profile = compare_recordings(base, head, (1, 1.1))
    assert (profile.functions, profile.share) == ([], 0)


def test_too_few_samples_give_no_profile(recording):
    with pytest.raises(NotProfiledError, match="Only 9 samples"):
        recording({("step",): 9})


@pytest.mark.parametrize("seed", range(20))
def test_a_planted_tenth_leads_through_the_noise_of_sampling(recording, seed):
    rng = random.Random(seed)
    names = [("step",), ("recv",), ("work",), ("reset",)]
    costs = [0.02, *(0.98 / 3,) * 3]
    rng.shuffle(names)
    base = recording(Counter(rng.choices(names, costs, k=1000)))
    head = recording(Counter(rng.choices(names, [0.12, *costs[1:]], k=1000)))
    profile = compare_recordings(base, head, (1, 1.1))
    assert profile.functions[0].function == names[0][0]
    assert sum(stack.head for stack in profile.stacks) == pytest.approx(1.1)
