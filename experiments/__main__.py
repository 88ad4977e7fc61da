"""`python -m experiments PART` measures one figure of the manual. With no part it lists them."""

import sys
from collections.abc import Callable

import typer

from experiments import (
    calibration,
    costs,
    findings,
    nightlies,
    reach,
    reviews,
    searches,
    shipping,
    their_benchmarks,
    unreached,
    verdicts,
)
from experiments.calibration import repeated

PARTS: dict[str, tuple[Callable[..., None], str]] = {
    "every-commit": (costs.every_commit, "Counting every commit, beside building one with pip."),
    "build": (costs.build_speed, "Building a commit, with its C++ extension cached and without."),
    "site": (costs.site, "Publishing and loading the site of a long simulated history."),
    "reach": (reach.reach, "The functions that our suite runs, and those that TorchRL's own does."),
    "blame": (searches.blame, "Blame on 200 commits with three planted changes."),
    "blame-nothing": (searches.blame_nothing, "Blame on ten ranges with no change."),
    "blame-tensordict": (searches.blame_tensordict, "Blame on a slowdown planted in tensordict."),
    "backfill": (searches.backfill, "Backfill of 200 commits, whole and in two shards."),
    "backfill-plan": (searches.backfill_plan, "The builds that backfill takes, in simulations."),
    "detection": (searches.detection, "The rule for change, on simulated series."),
    "regression-list": (searches.regression_list, "The published list, for changes in waiting."),
    "stored": (repeated(10, calibration.stored), "How far one build's stored time scatters."),
    "agreement": (repeated(2, calibration.agreement), "Stored ratios beside those of compare."),
    "verdicts": (verdicts.verdicts, "compare on planted changes, and on none."),
    "core": (verdicts.core, "Each time of @core against itself."),
    "budget": (repeated(2, calibration.budget), "Whether compare keeps to its budget."),
    "transformed": (repeated(2, calibration.transformed), "compare on the slowdown of 0.7.0."),
    "counts": (repeated(20, calibration.counts), "Whether counts repeat exactly."),
    "reviews": (reviews.score_planted, "Reviews of 20 branches with a slowdown."),
    "reviews-harmless": (reviews.score_harmless, "Reviews of branches with none."),
    "unreached": (unreached.unreached, "Reviews of ten functions that only tests reach."),
    "nightlies": (nightlies.nightlies, "Reviews of 30 real nightlies."),
    "their-benchmarks": (their_benchmarks.their_benchmarks, "TorchRL's own, on two releases."),
    "shipped": (shipping.shipped, "Measures the releases that the package ships, and adds them."),
    "shipped-commits": (shipping.commits, "Counts the calls of the commits that it ships."),
    "changes": (
        findings.changes_table,
        "The table of TorchRL's changes, and the README's picture.",
    ),
    "calls": (findings.calls_table, "docs/calls.csv, and the largest moves in it."),
}

if __name__ == "__main__":
    app = typer.Typer(add_completion=False, help="Measures one figure of the manual.")
    for name, (part, about) in PARTS.items():
        app.command(name, short_help=about)(part)
    app(sys.argv[1:] or ["--help"], prog_name="python -m experiments")
