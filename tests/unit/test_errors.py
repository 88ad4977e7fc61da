import pytest

from torchrl_asv.errors import is_machines_fault


@pytest.mark.parametrize(
    "reason",
    [
        "timed out after 300 s",
        "OSError: [Errno 28] No space left on device",
        "OSError: [Errno 122] Disk quota exceeded",
        "c++: fatal error: Killed signal terminated program cc1plus",
        "c++: fatal error: Terminated signal terminated program cc1plus",
        "cc1plus: out of memory allocating 65536 bytes",
        "RuntimeError: DefaultCPUAllocator: can't allocate memory",
        "BlockingIOError: [Errno 11] Resource temporarily unavailable",
    ],
)
def test_a_trouble_of_the_machine_may_pass(reason):
    assert is_machines_fault(reason)


@pytest.mark.parametrize(
    "reason",
    [
        "SyntaxError: invalid syntax",
        "pybind.cpp:1:21: error: 'undeclared' was not declared in this scope",
        "TypeError: __init__() got an unexpected keyword argument 'timeout'",
        "torch finds no GPU",
    ],
)
def test_a_commits_own_fault_stays(reason):
    assert not is_machines_fault(reason)
