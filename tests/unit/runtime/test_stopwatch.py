import pytest

from torchrl_asv_runtime.stopwatch import without_waiting


@pytest.mark.parametrize(
    ("wall", "running", "waiting", "seconds"),
    [
        pytest.param(1, 1, 0, 1, id="one thread on a quiet machine"),
        pytest.param(3, 1, 2, 1, id="one thread beside two others"),
        pytest.param(4, 1, 2, 2, id="a sleep counts"),
        pytest.param(3, 2, 4, 1, id="two workers wait side by side"),
        pytest.param(2, 4, 4, 2, id="four workers spin on two cores"),
    ],
)
def test_the_time_is_what_a_quiet_machine_would_take(wall, running, waiting, seconds):
    assert without_waiting(wall, running, waiting, cores=2) == pytest.approx(seconds)
