import itertools

from torchrl_asv_runtime.turns import take_turns


def test_the_order_is_a_b_b_a_so_that_a_steady_drift_cancels():
    clock = itertools.count()
    first, second = take_turns(clock.__next__, clock.__next__, lambda taken: taken == 4)
    assert (first, second) == ([0, 3, 4, 7], [1, 2, 5, 6])
