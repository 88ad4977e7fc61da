"""asv's step detection and Apache Otava on simulated paired series, alone and within our rule.

.venv/bin/pip install --no-deps apache-otava && .venv/bin/python -m experiments.detectors
"""

import math
import random
import time
from collections.abc import Callable, Sequence

from asv.step_detect import detect_steps
from otava.analysis import compute_change_points

from torchrl_asv.asv_bridge.step_detection import fit_levels
from torchrl_asv.judge.change_points import Fit, change_points

SERIES, SIZE, LEAST = 200, math.log(1.1), math.log(1.05)
# From logarithms and their errors to the points between which each change lies.
Detector = Callable[[list[float], list[float]], list[tuple[int, int]]]


def otava_ends(logs: Sequence[float], *_: object) -> list[int]:
    points, _weak = compute_change_points([math.exp(x) for x in logs], max_pvalue=0.001)
    return [*(point.index for point in points), len(logs)]


def asv_alone(logs: list[float], errors: list[float]) -> list[tuple[int, int]]:
    levels = detect_steps([math.exp(x) for x in logs], [1 / error for error in errors])
    return [(level[0] - 1, level[0]) for level in levels[1:]]


def ours(fit: Fit) -> Detector:
    return lambda logs, errors: [c[:2] for c in change_points(logs, errors, LEAST, fit)]


DETECTORS: dict[str, Detector] = {
    "asv alone": asv_alone,
    "Otava alone": lambda logs, _: [(end - 1, end) for end in otava_ends(logs)[:-1]],
    "ours on Otava": ours(otava_ends),
    "ours on asv": ours(fit_levels),
}


def main() -> None:
    print(f"{SERIES} series, each with one change of 10%: found / wrong entries")
    for points, last_only in ((4, False), (25, False), (25, True), (200, False)):
        print(f"{points} points{', the change at the last' if last_only else ''}")
        for name, detect in DETECTORS.items():
            rng, found, wrong, start = random.Random(0), 0, 0, time.perf_counter()
            for _ in range(SERIES):
                at = points - 1 if last_only else rng.randrange(1, points)
                # As measured: most times are within 1.5%, and one in five was disturbed.
                errors = [0.04 if rng.random() < 0.2 else 0.015 for _ in range(points)]
                logs = [rng.gauss(SIZE * (i >= at), error) for i, error in enumerate(errors)]
                hits = [before < at <= after for before, after in detect(logs, errors)]
                found, wrong = found + any(hits), wrong + hits.count(False)
            print(f"  {name:14} {found:4} / {wrong:<4} {time.perf_counter() - start:5.1f} s")


if __name__ == "__main__":
    main()
