import os
import threading
import time

import pytest

from torchrl_asv_runtime import stopwatch
from torchrl_asv_runtime.stopwatch import Stopwatch, without_waiting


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


@pytest.mark.parametrize(("sleeps", "seconds"), [(0, 0.02), (1, 0.05)])
def test_what_a_hypervisor_takes_is_left_out_and_a_sleep_is_not(monkeypatch, sleeps, seconds):
    (watch := Stopwatch()).enable()
    # Of 60 ms, the thread has run for 20 and waited for 10.
    later = {file: (run + 0.02, wait + 0.01) for file, (run, wait) in watch._figures.items()}
    own = stopwatch._file(os.getpid(), threading.get_native_id())
    with monkeypatch.context() as patch:
        patch.setattr(stopwatch, "_read", lambda _: {own: later[own]})
        patch.setattr(stopwatch, "_sleeps", lambda: watch._sleeps + sleeps)
        patch.setattr(time, "perf_counter", lambda: watch._start + 0.06)
        watch.disable()
    assert watch.seconds == pytest.approx(seconds)


def test_a_real_sleep_counts():
    (watch := Stopwatch()).enable()
    time.sleep(0.05)
    watch.disable()
    assert watch.seconds > 0.02
