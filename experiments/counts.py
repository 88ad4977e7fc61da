"""The calls of the training loop over the releases, for docs/findings.md and docs/calls.csv.

.venv/bin/python -m experiments.counts
"""

import csv
import itertools
import math
from collections import defaultdict

from packaging.version import Version

from experiments.planted import ROOT, open_resolver
from torchrl_asv.report.markdown import code, table
from torchrl_asv.store.runs import Run, case_name, result_files

BARS, LARGEST = "▁▂▃▄▅▆▇█", 25


def stored_calls() -> dict[str, dict[str, float]]:
    """Returns each case's calls by release, both in order."""
    repository = open_resolver("pypi").history.repository
    runs = {
        repository.label(r.commit): r for r in map(Run.read, result_files(ROOT / "results/pypi"))
    }
    calls: dict[str, dict[str, float]] = defaultdict(dict)
    for tag in sorted(runs.keys() & repository.release_tags, key=Version):
        for name in (name for name in runs[tag].names if name.endswith("_calls")):
            short = name.replace("track_", "").removesuffix("_calls")
            for params, reading in runs[tag].readings(name, runs[tag].row(name).version).items():
                if reading.value is not None:
                    calls[case_name(short, params).replace("'", "")][tag[1:]] = reading.value
    return dict(sorted(calls.items()))


def row(case: str, calls: dict[str, float], releases: list[str]) -> list[str]:
    most, (first, *_, last) = max(calls.values()), (*calls, *calls)
    bars = (BARS[math.ceil(8 * calls[r] / most) - 1] if r in calls else "·" for r in releases)
    figures = (
        f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        for value in (calls[first], most, calls[last])
    )
    return [code(case), f"`{''.join(bars)}`", first, *figures]


def main() -> None:
    calls = stored_calls()
    releases = sorted({release for own in calls.values() for release in own}, key=Version)
    with (ROOT / "docs" / "calls.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["case", *releases], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"case": c} | {r: f"{v:.6g}" for r, v in calls[c].items()} for c in calls)
    header = ("Case", f"{releases[0]} to {releases[-1]}", "From", "Then", "Most", "Newest")
    print(table(header, (row(case, own, releases) for case, own in calls.items())), end="\n\n")
    moves = [
        (own[new] / own[old], old, new, case)
        for case, own in calls.items()
        for old, new in itertools.pairwise(own)
    ]
    for ratio, old, new, case in sorted(moves, key=lambda m: -abs(math.log(m[0])))[:LARGEST]:
        print(f"{ratio:8.3f}  {old} to {new}  {case}")


if __name__ == "__main__":
    main()
