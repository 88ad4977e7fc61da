"""A neighbour on a shared machine: it takes every core for a while, then rests."""

import os
import random
import time


def load_in_bursts(channel: int, seed: int) -> None:
    """A job for a Host, which ends it."""
    for _ in range(len(os.sched_getaffinity(0)) - 1):
        if os.fork() == 0:
            break
    rng = random.Random(seed)
    while True:
        busy_until = time.monotonic() + rng.uniform(0.2, 2)
        while time.monotonic() < busy_until:
            pass
        time.sleep(rng.uniform(0.5, 4))
