import cProfile

from torchrl_asv_runtime import counting


def step_in(file):
    names = {}
    exec(compile("def step():\n    return abs(-1)", file, "exec"), names)
    return names["step"]


def count(*steps):
    with cProfile.Profile() as profile:
        for step in steps:
            step()
    return counting._functions(profile)


def test_code_with_a_dict_among_its_constants_is_counted():
    # As torch.compile writes it, for TorchRL's DreamerV3ValueLoss.
    step = step_in("torchrl/loss.py")
    step.__code__ = step.__code__.replace(co_consts=(*step.__code__.co_consts, {}))
    (inner,) = [f for f in count(step, step) if "abs" in f["function"]]
    assert (inner["calls"], inner["caller"]["file"]) == (2, "torchrl/loss.py")


def test_equal_code_in_two_files_is_counted_under_each():
    one, other = step_in("torchrl/utils.py"), step_in("tensordict/utils.py")
    counted = {f["file"]: f["calls"] for f in count(one, other, other) if f["function"] == "step"}
    assert counted == {"torchrl/utils.py": 1, "tensordict/utils.py": 2}
